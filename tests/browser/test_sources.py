"""Pipelines whose data is fetched or pushed."""

import json
import re
from datetime import UTC, datetime, timedelta

import httpx
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload
from tests.browser.test_embed import host, origin  # noqa: F401
from tests.connectors.openapi.documents import SHOP, shop
from tests.support.web_server import web  # noqa: F401

ORDERS = [{"key": "id", "label": "Id", "unique": True}, {"key": "buyer_email", "label": "Buyer email", "type": "email"}]


def field(page, label):
    return page.get_by_label(label, exact=True).filter(visible=True)


def test_staff_choose_an_operation_of_a_described_api_and_load_all_its_pages(staff_page, server, web):  # noqa: F811
    page, web.respond = staff_page, shop
    tdm = server.api.tdm(ORDERS, name="Orders")
    press(page, "New pipeline")
    held = []
    page.route("**/connectors", lambda route: held.append(route), times=1)
    field(page, "The data comes from").select_option("new:http")
    field(page, "Pipeline name").press_sequentially("Shop ")
    held[0].continue_()
    expect(field(page, "Base address")).to_be_visible()
    page.keyboard.type("orders")
    expect(field(page, "Pipeline name")).to_have_value("Shop orders")

    field(page, "Base address").fill("shop")
    field(page, "Sign in with").select_option("bearer")
    field(page, "Token").fill("the token")
    press(page, "Continue")
    expect(field(page, "Base address")).to_have_accessible_description(re.compile("Write a whole address"))
    field(page, "Base address").fill(web.url)
    press(page, "Test connection")
    expect(page.get_by_text("The connection works.")).to_be_visible()
    assert_looks_right(page, "http-connector")
    press(page, "Continue")
    field(page, "Target data model").select_option(tdm)
    press(page, "Continue")

    expect(field(page, "Path")).to_be_visible()
    assert_looks_right(page, "source-by-hand")
    upload(page, json.dumps(SHOP), "shop.json")
    page.get_by_role("radio", name="GET /refunds").check()
    expect(page.get_by_text("does not say how to reach the next page")).to_be_visible()
    press(page, "Fetch a preview")
    expect(page.get_by_text("No would load only the first page")).to_be_visible()
    page.get_by_label("Search the operations").fill("list shop")
    expect(page.get_by_role("radio", name="GET /refunds")).to_be_hidden()
    page.get_by_role("radio", name="listOrders").check()
    expect(page.locator("#operation")).to_contain_text("The order's number.")
    expect(field(page, "Field with the next token")).to_have_value("meta.next_cursor")

    press(page, "Yesterday")
    yesterday = f"{datetime.now(UTC) - timedelta(days=1):%m/%d/%Y}"
    expect(page.locator(".variable")).to_contain_text(yesterday)
    press(page, "Add a variable")
    field(page, "Variable value").nth(1).fill("open('secrets')")
    expect(page.locator(".variable").nth(1)).to_contain_text("can use only datetime")
    page.get_by_label("Remove the variable").nth(1).click()
    field(page, "shop *").fill("main")
    field(page, "status").fill("open\npaid")
    field(page, "created.since *").fill("{{yesterdy}}")
    settled(page)
    page.reload()
    press(page, "Fetch a preview")
    expect(page.locator(".field", has=field(page, "created.since *"))).to_contain_text('"yesterday"')
    field(page, "created.since *").fill("{{yesterday}}")
    press(page, "Fetch a preview")
    expect(page.locator("#preview")).to_contain_text("b2@example.com")
    assert_looks_right(page, "source-operation")
    asked = web.requests[-1]
    assert (asked.path, asked.headers["Authorization"]) == ("/api/v2/shops/main/orders", "Bearer the token")
    assert (asked.query["created.since"], "status=open&status=paid" in asked.target) == (yesterday, True)

    press(page, "Continue")
    expect(field(page, "Buyer email")).to_have_value("buyer.email")
    press(page, "Continue")
    field(page, "Frequency").select_option("CRON")
    field(page, "Cron expression").fill("30 6 * * 1-5")
    expect(page.locator("#next-runs time").first).to_contain_text("06:30")
    assert_looks_right(page, "source-finish")
    press(page, "Create pipeline")
    expect(page.get_by_text("2 rows loaded.")).to_be_visible()


def test_a_customer_makes_the_push_address_that_a_template_asks_for(host, server):  # noqa: F811
    output, tdm = server.api.connector("output", "sqlite", shared=True), server.api.tdm(ORDERS, shared=True)
    fixed = {"inputKind": "push", "outputConnectorId": output, "tdmId": tdm, "errorConfig": {"errorThreshold": 0}}
    template = server.api.post("/v1/templates", name="Pushed orders", shared=True, **fixed)["id"]
    frame = host.mount(templateId=template, settings={"modal": False})
    press(frame, "Generate")
    secret = field(frame, "Secret").input_value()
    assert_looks_right(frame, "embed-push")
    press(frame, "Continue")
    expect(frame.get_by_role("heading", name="Upload a sample")).to_be_visible()
    upload(frame, "id,buyer_email\n1,ada@example.com\n")
    for _ in ("file", "mapping"):
        press(frame, "Continue")
    press(frame, "Create pipeline")
    address = frame.locator("pre").inner_text().split()[1]
    assert_looks_right(frame, "embed-push-done")

    record = [{"id": "7", "buyer_email": "lin@example.com"}]
    pushed = httpx.post(address, json=record, headers={"Authorization": f"Bearer {secret}"}, trust_env=False)
    assert server.api.wait(pushed.json()["executions"][0])["counts"]["rowsLoaded"] == 1
