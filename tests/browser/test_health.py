from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press
from tests.pipelines.health.conftest import COLUMNS, people


def test_staff_follow_the_home_page_to_a_cut_off_file_and_dismiss_its_alert(staff_page, server):
    page, api = staff_page, server.api
    pipeline = api.pipeline(COLUMNS, customerId=api.customer("Quayside Foods"))
    for rows in (40, 44, 38, 41, 42, 9):
        api.deliver(pipeline, people(rows))

    page.reload()
    page.get_by_role("searchbox").fill("quay")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=quay")
    assert_looks_right(page, "home")
    page.locator(".concerns").get_by_role("link").click()
    expect(page.get_by_role("heading", name="Quayside Foods")).to_be_visible()
    assert_looks_right(page, "customer-health")
    press(page, "View", "link")
    expect(page.locator(".alert")).to_contain_text("has 9 rows, where about 41 are usual")
    assert_looks_right(page, "alert")
    press(page, "Dismiss")
    expect(page.locator(".alert")).to_contain_text("Dismissed by admin")
