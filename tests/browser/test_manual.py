"""The embed as the manual sets it up: its template, its token and its page."""

from playwright.sync_api import expect

from tests.browser.looks import press, upload
from tests.docs.manual import example
from tests.support.web_server import Answer


def test_a_customer_loads_a_file_on_the_page_of_the_manual(page, server, web, tmp_path):
    api, origin = server.api, f"http://localhost:{web.server_port}"
    customer = api.customer("Acme", externalId="17")
    model, output = api.tdm([{"key": "name"}], shared=True), api.connector("output", "sqlite", shared=True)
    document = example("templates.md", "inputKind").filled({"tdm_...": model, "con_...": output})
    template = api.post("/v1/templates", **document.json)["id"]
    mint = example("embed.md", "/v1/embed-tokens").filled({"https://app.example.com": origin, "tpl_...": template})
    texts = example("embed.md", "i18nOverrides")
    html = example("embed.md", "<script").filled(
        {"https://import.example.com": server.url, "settings: {": f"settings: {{{texts},"}
    )
    answers = {
        "/": Answer(html, headers={"Content-Type": "text/html; charset=utf-8"}),
        "/embed-token": mint.run(tmp_path, KEY=api.key, HEADRACE_URL=server.url),
    }
    web.respond = lambda asked: answers.get(asked.path, "")

    page.goto(origin)
    frame = page.wait_for_selector("iframe").content_frame()
    expect(frame.locator("h1")).to_have_text("Datei hochladen")
    upload(frame, "Name\nAda\nLin\n")
    for title in ("right header", "Match the columns"):
        expect(frame.locator("h1")).to_contain_text(title)
        press(frame, "Continue")
    with page.expect_console_message(lambda message: message.text.startswith("pip_")) as logged:
        press(frame, "Create pipeline")
    expect(frame.get_by_text("2 Zeilen geladen.")).to_be_visible()
    pipeline = api.get(f"/v1/pipelines/{logged.value.text}")
    assert (pipeline["customerId"], pipeline["destination"]["tableName"]) == (customer, "employees")
