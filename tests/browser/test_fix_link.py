import time

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press
from tests.support.relay import running_relay, text_of
from tests.support.server import Server

COLUMNS = [{"key": "name"}, {"key": "seats", "type": "integer"}]


@pytest.fixture(scope="module")
def relay():
    with running_relay() as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory, relay):
    own = Server(tmp_path_factory.mktemp("server"), HEADRACE_SMTP_URL=relay[0])
    own._environment["HEADRACE_URL"] = own.url
    with own:
        yield own


def test_staff_name_a_contact_who_fixes_the_rows_from_the_mail(staff_page, server, relay):
    page, api, (_, inbox) = staff_page, server.api, relay
    pipeline = api.pipeline(COLUMNS, customerId=api.customer("Acme"))
    page.goto(f"{server.url}/notifications")
    press(page, "New subscription", "link")
    page.get_by_label("Send by").select_option("webhook")
    press(page, "Generate")
    assert_looks_right(page, "subscription")
    page.get_by_label("Send by").select_option("email")
    page.get_by_label("Email address").fill("ops@example.com")
    press(page, "Save")
    press(page, "Send a test")
    expect(page.get_by_role("alert").first).to_contain_text("A test was sent")
    assert_looks_right(page, "subscriptions")
    press(page, "Customers’ contacts", "link")
    press(page, "New contact", "link")
    page.get_by_label("Customer").select_option(label="Acme")
    page.get_by_label("Email address").fill("ada@example.com")
    press(page, "Save")
    expect(page.get_by_role("cell", name="ada@example.com")).to_be_visible()
    assert_looks_right(page, "contacts")

    api.deliver(pipeline, "name,seats\nAda,10\nLin,many\n")
    deadline = time.monotonic() + 30
    while len(inbox) < 3:
        assert time.monotonic() < deadline, server.log.read_text()
        time.sleep(0.1)
    press(page, "Outbox", "link")
    expect(page.get_by_role("cell", name="People: 1 row needs fixing")).to_be_visible()
    assert_looks_right(page, "outbox")

    page.context.clear_cookies()
    page.goto("about:blank")
    page.set_content(text_of(next(each for each in inbox if each["To"] == "ada@example.com"), "html"))
    assert_looks_right(page, "mail")
    page.get_by_role("link", name="Review and fix").click()
    cell = page.get_by_label("seats, row 3")
    cell.wait_for()
    assert_looks_right(page, "link-grid")
    cell.fill("20")
    cell.blur()
    press(page, "Load")
    expect(page.get_by_text("2 rows loaded")).to_be_visible()
    page.reload()
    expect(page.get_by_text("2 rows loaded")).to_be_visible()
    expect(page.get_by_role("link")).to_have_count(0)
    assert_looks_right(page, "link-done")

    page.goto(page.url[:-3])
    expect(page.get_by_text("This link is not complete")).to_be_visible()
    assert_looks_right(page, "link-broken")
