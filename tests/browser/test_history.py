"""An edit is tried, saved and undone, and a record is looked for."""

from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press
from tests.browser.test_embed import COLUMNS, Host, origin, rows  # noqa: F401

MAPPINGS = [{"source": "E-Mail", "target": "email"}, {"source": "Seats", "target": "seats"}]
LENIENT = {"errorConfig": {"errorThreshold": 20}}


def test_an_end_customer_finds_a_record_and_backtests_an_edit(page, server, origin):  # noqa: F811
    host = Host(page, server.api, origin)
    pipeline = host.pipeline(**LENIENT)
    server.api.deliver(pipeline, rows(30, bad=[3]))
    frame = host.mount("pipelineDetails", pipelineId=pipeline["id"])

    frame.get_by_role("searchbox").fill("@EXAMPLE.com ")
    press(frame, "Find")
    expect(frame.locator(".match")).to_have_count(20)
    press(frame, "Search on")
    expect(frame.get_by_text("30 rows found in 1 kept delivery.")).to_be_visible()
    frame.get_by_role("searchbox").fill("p3@")
    press(frame, "Find")
    expect(frame.get_by_role("heading", name="people.csv, row 5 Rejected")).to_be_visible()
    assert_looks_right(frame, "search")

    press(frame, "People", "link")
    press(frame, "Edit")
    press(frame, "Finish", "link")
    frame.get_by_label("Error threshold").fill("0")
    press(frame, "Backtest")
    expect(frame.get_by_text("A delivery that loads now would stop.")).to_be_visible()
    assert_looks_right(frame, "backtest-wizard")
    press(frame, "Save changes")

    press(frame, "History", "link")
    expect(frame.get_by_text("Errors > error threshold")).to_be_visible()
    assert_looks_right(frame, "versions")
    press(frame, "Version 1", "link")
    press(frame, "Backtest")
    expect(frame.get_by_text("Some deliveries would come out differently.")).to_be_visible()
    assert_looks_right(frame, "version")
    press(frame, "Restore as a new version")
    expect(frame.get_by_role("cell", name="Version 3 Current")).to_be_visible()


def test_staff_backtest_a_column_of_a_shared_model_and_a_document(staff_page, server):
    page, api = staff_page, server.api
    model = api.tdm(COLUMNS, shared=True)
    for name, count, mappings in [("Birch", 8, MAPPINGS), ("Cedar", 3, MAPPINGS), ("Elm", 3, MAPPINGS[:1])]:
        pipeline = api.pipeline(COLUMNS, tdmId=model, customerId=api.customer(name), mappings=mappings, **LENIENT)
        api.deliver(pipeline, rows(count))

    page.goto(f"{server.url}/models/{model}/column?key=seats")
    page.locator("[name=max]").fill("5")
    page.locator("[name=required]").check()
    press(page, "Backtest")
    expect(page.get_by_text("It would break 1 pipeline.")).to_be_visible()
    expect(page.locator("[name=max]")).to_have_value("5")
    assert_looks_right(page, "backtest-model")

    for editor in ("document", "yaml"):
        page.goto(f"{server.url}/pipelines/{pipeline['id']}/{editor}")
        box = page.locator("textarea").first
        box.fill(box.input_value().replace("E-Mail", "Mail"))
        press(page, "Backtest")
        expect(page.get_by_text("A delivery that loads now would stop.")).to_be_visible()
