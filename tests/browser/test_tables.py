"""Loading into a table that an application already has."""

from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, upload
from tests.browser.test_sources import field

STAFF = [{"key": "email", "label": "Email", "type": "email", "unique": True}, {"key": "name", "label": "Name"}]
TABLE = """
    create table employee (
        id bigint generated always as identity primary key, email text not null unique, name varchar(8),
        token uuid not null, source text, changed_at timestamptz, active boolean not null
    );
    insert into employee (email, name, token, active)
    select lower(name) || '@example.com', name, gen_random_uuid(), true from unnest(array['Ada', 'Lin', 'Tom']) name
"""
ROSTER = "email,name\nada@example.com,Ada\nlin@example.com,Lin Wu\nmia@example.com,Mia\nmax@example.com,Maximiliane\n"


def test_staff_see_what_a_roster_would_do_to_the_table_before_it_does(staff_page, server, postgres):
    page = staff_page
    postgres.run(TABLE)
    output, tdm = server.api.connector("output", "postgresql", postgres.config), server.api.tdm(STAFF, name="Roster")
    press(page, "New pipeline")
    field(page, "Pipeline name").fill("Roster")
    field(page, "The rows go to").select_option(output)
    press(page, "Continue")
    field(page, "Target data model").select_option(tdm)
    press(page, "Continue")
    page.get_by_role("heading", name="Upload a file").wait_for()
    upload(page, ROSTER)
    press(page, "Continue")
    page.get_by_role("heading", name="Result").wait_for()
    press(page, "Continue")

    outlook = page.locator("#table-outlook")
    expect(outlook).to_contain_text("will be created")
    field(page, "Table").fill("employee")
    page.get_by_role("radio", name="Keep in step").check()
    field(page, "Mark column").fill("active")
    field(page, "Value when absent").fill("false")
    field(page, "Error threshold (%)").fill("20")
    expect(outlook).to_contain_text('"token"')
    press(page, "Create pipeline")
    expect(page.locator("#schedule-errors")).to_contain_text('"token"')

    field(page, "token gets").select_option("uuid")
    field(page, "source gets").select_option("constant")
    field(page, "Constant for source").fill("roster")
    field(page, "changed_at gets").select_option("now")
    field(page, "When changed_at is set").select_option("write")
    expect(outlook.locator("dt")).to_have_text(["Inserted", "Updated", "Unchanged", "Removed", "Rejected"])
    expect(outlook.locator("dd")).to_have_text(["1"] * 5)
    expect(page.locator("#outlook")).to_contain_text("3 rows would load, and 1 would be kept aside")
    assert_looks_right(page, "existing-table")
    assert postgres.run("select count(*) from employee where active and changed_at is null") == [(3,)]

    press(page, "Create pipeline")
    expect(page.locator("#first-execution")).to_contain_text("3 rows loaded")
    assert postgres.run("select name, active, source, changed_at is not null from employee order by id") == [
        ("Ada", True, None, False),
        ("Lin Wu", True, None, True),
        ("Tom", False, None, True),
        ("Mia", True, "roster", True),
    ]
