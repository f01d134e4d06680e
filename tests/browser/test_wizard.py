"""Staff set up pipelines, in a real browser against a real worker."""

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload

PEOPLE = [
    {"key": "first_name", "label": "First name", "type": "string", "required": True},
    {"key": "email", "label": "Email", "type": "email", "unique": True},
    {"key": "born", "label": "Born", "type": "date"},
    {"key": "total", "label": "Total", "type": "decimal"},
    {"key": "origin", "label": "Origin", "type": "string"},
]


def heading(page, text):
    expect(page.get_by_role("heading", level=1)).to_contain_text(text)


def open_wizard(page, server, name, columns):
    """As far as the file screen."""
    tdm = server.api.tdm(columns, name=name)
    press(page, "New pipeline")
    page.get_by_label("Pipeline name").fill(name)
    press(page, "Continue")
    page.get_by_label("Target data model").select_option(tdm)
    expect(page.get_by_role("region", name="Columns")).to_contain_text(columns[-1]["key"])
    press(page, "Continue")
    heading(page, "Upload a file")


def result(page):
    return page.get_by_role("region", name="Result")


def test_a_newcomer_maps_the_sample_and_sees_the_loaded_and_the_rejected_rows(staff_page):
    page = staff_page
    assert_looks_right(page, "home")
    press(page, "Try the sample")
    expect(page.get_by_label("Row 3 is the header")).to_be_checked()
    assert_looks_right(page, "file")
    press(page, "Continue")
    expect(page.get_by_label("Seats", exact=True)).to_have_value("No. of Seats")
    expect(result(page)).to_contain_text("This is not a number.")
    assert_looks_right(page, "mapping")
    press(page, "Continue")
    heading(page, "6 of 19 rows need attention")
    assert_looks_right(page, "review")
    press(page, "Continue")
    page.get_by_label("Frequency").select_option("WEEKLY")
    expect(page.locator("#next-runs time")).to_have_count(3)
    expect(page.locator("#outlook")).to_contain_text("13 rows would load")
    assert_looks_right(page, "schedule")
    press(page, "Create pipeline")
    expect(page.get_by_text("13 rows loaded, 6 rejected.")).to_be_visible()
    assert_looks_right(page, "done")

    press(page, "View", "link")
    expect(page.get_by_role("region", name="Bad cells")).to_contain_text("31/02/2023")
    assert_looks_right(page, "execution")
    press(page, "View the loaded rows", "link")
    expect(page.get_by_role("row", name="Mei-Ling Chou")).to_contain_text("24000")
    assert_looks_right(page, "rows")
    with page.expect_download() as download:
        press(page, "Download CSV", "link")
    assert len(download.value.path().read_text().splitlines()) == 14

    press(page, "Sample contacts", "link")
    expect(page.get_by_text("Every week")).to_be_visible()
    assert_looks_right(page, "pipeline")
    for name in ("Pipelines", "Executions", "Connectors", "Templates", "Customers"):
        press(page, name, "link")
        heading(page, name)
        assert_looks_right(page, name.lower())


def test_a_file_becomes_a_model_and_a_postgresql_table(staff_page, postgres):
    page = staff_page
    press(page, "New pipeline")
    page.get_by_label("Pipeline name").fill("Stock")
    page.get_by_label("The rows go to").select_option("new:postgresql")
    for label, value in postgres.config.items():
        page.get_by_label(label.title(), exact=True).fill("wrong" if label == "password" else str(value))
    press(page, "Test connection")
    expect(page.get_by_text('refused the user "postgres" or its password')).to_be_visible()
    assert_looks_right(page, "new-connectors")
    page.get_by_label("Password").fill(postgres.config["password"])
    press(page, "Continue")
    press(page, "Create target data model")
    expect(page.get_by_label("Model name")).to_have_value("Stock")
    assert_looks_right(page, "model")
    press(page, "Continue")
    heading(page, "Upload a file")
    assert_looks_right(page, "upload")

    upload(page, "", "nothing.csv")
    expect(page.get_by_text('"nothing.csv" is empty.')).to_be_visible()
    upload(page, "Code;<b>Name</b>;Price\n007;<img src=x onerror=alert(1)>;1.234,50\n012;Bolt;0,25\n", "<i>stock.csv")
    expect(page.get_by_text("<i>stock.csv")).to_be_visible()
    press(page, "Continue")
    expect(result(page)).to_contain_text("<img src=x onerror=alert(1)>")
    press(page, "Continue")
    press(page, "Create pipeline")
    expect(page.get_by_text("2 rows loaded.")).to_be_visible()
    assert postgres.run("select code, b_name_b, price::text from stock") == [
        ("007", "<img src=x onerror=alert(1)>", "1234.5"),
        ("012", "Bolt", "0.25"),
    ]


def test_transformations_filters_and_a_question_show_in_the_result_at_once(staff_page, server):
    page = staff_page
    open_wizard(page, server, "Shaped", PEOPLE)
    upload(page, "Name,Email,Born,Qty,Price\nada lovelace,ada@example.com,01/02/1990,3,1.10\nNobody,,,3,\n")
    press(page, "Continue")
    page.get_by_label("First name", exact=True).select_option("Name")
    press(page, "Continue")
    expect(page.get_by_text('Say how "Born" is written.')).to_be_visible()
    page.get_by_label("Format of Born").select_option("DMY")
    expect(result(page)).to_contain_text("1990-02-01")

    def add_step(column, kind):
        if page.get_by_label(f"Transform {column}").get_attribute("aria-expanded") == "false":
            press(page, f"Transform {column}")
        row = page.locator(".mapping", has=page.get_by_label(f"Transform {column}"))
        steps = row.locator(".step-form").count()
        row.get_by_label("Kind of step").select_option(kind)
        row.get_by_role("button", name="Add step").click()
        expect(row.locator(".step-form")).to_have_count(steps + 1)
        settled(page)
        return row.locator(".step-form").last

    add_step("First name", "split").locator("[name=separator]").fill(" ")
    expect(result(page)).not_to_contain_text("lovelace")
    add_step("First name", "letter_case").locator("[name=case]").select_option("upper")
    expect(result(page)).to_contain_text("ADA")
    add_step("Origin", "constant").locator("[name=value]").fill("crm")
    expect(result(page)).to_contain_text("crm")
    formula = add_step("Total", "formula").locator("[name=expression]")
    formula.fill('"Qty" * "Prize"')
    expect(page.get_by_text('Did you mean "Price"?')).to_be_visible()
    formula.fill('"Qty" * "Price"')
    expect(result(page)).to_contain_text("3.3")
    press(page, "Add a row filter")
    page.locator("#filters [name=column]").select_option("Email")
    page.locator("#filters [name=operator]").select_option("is_not_empty")
    expect(page.get_by_text("1 row filtered out.")).to_be_visible()
    assert_looks_right(page, "transformations")

    page.reload()
    press(page, "Back", "link")
    heading(page, "Is this the right header?")
    press(page, "Continue")
    expect(page.get_by_label("Transform First name")).to_have_text("2 steps")
    press(page, "Continue")
    press(page, "Create pipeline")
    press(page, "View", "link")
    press(page, "View the loaded rows", "link")
    expect(page.locator("tbody td")).to_have_text(["ADA", "ada@example.com", "1990-02-01", "3.3", "crm"])


def test_the_same_screens_repair_a_pipeline_whose_column_was_renamed(staff_page, server):
    page, columns = staff_page, [{"key": "id", "type": "integer"}, {"key": "colour", "type": "string"}]
    pipeline = server.api.pipeline(columns, name="Renamed")
    page.goto(f"{server.url}/pipelines/{pipeline['id']}")
    upload(page, "id,xq7\n1,red\n")
    expect(page.get_by_text('The delivery has no column "colour".')).to_be_visible()
    press(page, "Edit the pipeline on this file")
    expect(page.get_by_text("The file has no such column.")).to_be_visible()
    page.get_by_label("colour", exact=True).select_option("xq7")
    expect(result(page)).to_contain_text("red")
    press(page, "Continue")
    press(page, "Save changes")
    expect(page.get_by_text("1 row loaded.")).to_be_visible()
    assert server.api.get(f"/v1/pipelines/{pipeline['id']}")["version"] == 2


def test_a_chosen_header_row_survives_a_longer_title(staff_page, server):
    page = staff_page
    open_wizard(page, server, "Titled", [{"key": "city", "type": "string"}, {"key": "country", "type": "string"}])
    upload(page, "Region,North\ncity,country\nOslo,Norway\n")
    page.get_by_label("Row 1 is the header").check()
    expect(page.get_by_text("2 rows", exact=True)).to_be_visible()
    settled(page)
    page.get_by_label("Row 2 is the header").check()
    expect(page.get_by_text("1 row", exact=True)).to_be_visible()
    for button in ("Continue", "Continue", "Create pipeline"):
        press(page, button)
    press(page, "Continue", "link")
    upload(page, "Region,North\nMonth,May\ncity,country\nBergen,Norway\nTurku,Finland\n")
    expect(page.get_by_text("2 rows loaded.")).to_be_visible()


def test_the_whole_flow_works_by_keyboard(staff_page):
    page = staff_page

    def use(name):
        settled(page)
        for _ in range(300):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent.trim()") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}.")

    use("Try the sample")
    for title in ("right header", "Match the columns", "need attention"):
        heading(page, title)
        use("Continue")
    heading(page, "How and when")
    use("Create pipeline")
    expect(page.get_by_text("13 rows loaded")).to_be_visible()


def test_two_hundred_columns_with_long_names_stay_in_the_page(staff_page, server):
    page = staff_page
    names = [f"Quarterly_reconciled_amount_for_the_regional_cost_centre_number_{number}" for number in range(200)]
    columns = [{"key": f"amount_{number}", "label": name, "type": "integer"} for number, name in enumerate(names)]
    open_wizard(page, server, "W" * 150, columns)
    upload(page, f"{','.join(names)}\n{','.join(['1'] * 200)}\n{','.join(['x' * 300] * 200)}\n", f"{'n' * 150}.csv")
    for title, name in [("right header", "file"), ("Match", "mapping"), ("need attention", "review")]:
        heading(page, title)
        assert_looks_right(page, f"wide-{name}")
        press(page, "Continue")
    heading(page, "How and when")
    assert_looks_right(page, "wide-schedule")


def test_a_guessed_code_page_is_shown_and_its_correction_holds_until_the_file_is_unicode(staff_page, server):
    page = staff_page
    open_wizard(page, server, "Coded", [{"key": "name", "type": "string"}])
    upload(page, "name\nHélène\n", encoding="cp1252")
    expect(page.locator(".notice .chip")).to_have_text("Hélène")
    page.get_by_label("Encoding").select_option("cp1250")
    expect(page.locator(".notice .chip")).to_have_text("Hélčne")
    for button in ("Continue", "Continue", "Create pipeline"):
        press(page, button)
    expect(page.get_by_text("1 row loaded.")).to_be_visible()
    pipeline = next(found for found in server.api.get("/v1/pipelines")["results"] if found["name"] == "Coded")
    server.api.deliver(pipeline, "name\nKočí\n".encode("cp1250"))
    server.api.deliver(pipeline, "name\nZoë\n")
    page.goto(f"{server.url}/pipelines/{pipeline['id']}/rows")
    expect(page.locator("tbody td")).to_have_text(["Hélčne", "Kočí", "Zoë"])
