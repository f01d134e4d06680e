"""The wizard and the other pages in a page of another site."""

import http.server
import json
import threading
import time
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload

COLUMNS = [{"key": "email", "type": "email", "required": True, "unique": True}, {"key": "seats", "type": "integer"}]
CALLBACKS = ["onPipelineCreate", "onClose", "onConnectorCreate", "onTdmCreate", "onExecutionView", "onSuccessContinue"]
MOUNT = """([name, options, callbacks]) => {
    window.calls = [];
    for (const callback of callbacks) options[callback] = (event) => { calls.push([callback, event]) };
    options.onTokenExpire = () => window.nextToken;
    window.handle = Headrace[name](document.getElementById("here"), options);
}"""


def rows(count, bad=()):
    return "E-Mail,Seats\n" + "".join(f"p{n}@example.com,{'many' if n in bad else n}\n" for n in range(count))


@pytest.fixture(scope="module")
def origin(server):
    body = f'<!doctype html><h1>Host</h1><div id="here"></div><script src="{server.url}/embed.js"></script>'

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://localhost:{site.server_port}"
        site.shutdown()


class Host:
    def __init__(self, page, api, origin):
        self.page, self.api, self.origin, self.console = page, api, origin, []
        self.customer = api.customer("Acme")
        page.on("console", lambda message: self.console.append(message.text))

    def token(self, **more):
        return self.api.post("/v1/embed-tokens", **{"customerId": self.customer, "origin": self.origin} | more)[
            "accessToken"
        ]

    def everything(self, **more):
        return {
            "name": "Contacts",
            "inputConnectorId": self.api.connector("input", "manual", customerId=self.customer),
            "outputConnectorId": self.api.connector("output", "sqlite", customerId=self.customer),
            "tdmId": self.api.tdm(COLUMNS, customerId=self.customer),
            "errorConfig": {"errorThreshold": 0},
        } | more

    def pipeline(self, **more):
        mappings = [{"source": "E-Mail", "target": "email"}, {"source": "Seats", "target": "seats"}]
        return self.api.pipeline(COLUMNS, customerId=self.customer, mappings=mappings, **more)

    def mount(self, name="createPipeline", callbacks=(), **options):
        self.page.goto(self.origin)
        self.page.evaluate(MOUNT, [name, {"accessToken": self.token()} | options, list(callbacks)])
        return self.frame()

    def frame(self):
        frame = self.page.wait_for_selector("iframe").content_frame()
        frame.locator("h1, #notices p").first.wait_for()
        return frame

    def call(self, name):
        found = self.page.wait_for_function("(name) => calls.find((call) => call[0] === name)", arg=name)
        return json.loads(found.evaluate("(call) => JSON.stringify(call[1] ?? null)"))


@pytest.fixture
def host(page, server, origin):
    yield Host(page, server.api, origin)
    assert page.context.cookies() == []


def go_on(frame, title, button="Continue"):
    expect(frame.locator("h1")).to_contain_text(title)
    press(frame, button)


def test_with_everything_set_it_opens_at_the_upload_and_reports_each_event(host):
    starts = (datetime.now(UTC) + timedelta(days=1)).replace(microsecond=0)
    schedule = {"frequency": "WEEKLY", "interval": 2, "startsOn": starts.isoformat()}
    configuration = host.everything(errorConfig={"error_threshold": 30}, scheduleConfig=schedule)
    settings = {"runPipelineOnCreation": True}
    frame = host.mount(
        callbacks=CALLBACKS, configuration=configuration, settings=settings, accessToken=host.token(user="ada")
    )
    expect(host.page.locator("dialog")).to_be_visible()
    assert_looks_right(frame, "embed-upload")
    upload(frame, rows(3))
    go_on(frame, "right header")
    expect(frame.locator("h1")).to_contain_text("Match the columns")
    assert_looks_right(frame, "embed-mapping")
    press(frame, "Continue")
    expect(frame.locator("#next-runs time")).to_have_count(3)
    expect(frame.locator("input:visible, select:visible")).to_have_count(0)
    press(frame, "Create pipeline")

    pipeline = host.call("onPipelineCreate")["data"]
    assert (pipeline["name"], pipeline["errorConfig"]) == ("Contacts", {"errorThreshold": 30})
    assert datetime.fromisoformat(pipeline["nextRunAt"]) == starts
    press(frame, "View", "link")
    execution = host.call("onExecutionView")["data"]
    assert (execution["counts"]["rowsLoaded"], execution["createdBy"]) == (3, "embed ada")
    press(frame, "Continue", "link")
    assert host.call("onSuccessContinue")["data"]["id"] == pipeline["id"]
    press(host.page, "Close")
    assert [call[0] for call in host.page.evaluate("calls")] == [
        "onPipelineCreate",
        "onExecutionView",
        "onSuccessContinue",
        "onClose",
    ]
    expect(host.page.locator("iframe")).to_have_count(0)


def test_without_a_run_the_sample_is_used_throughout_and_nothing_loads(host):
    frame = host.mount(configuration=host.everything(), settings={"sampleSize": 5, "modal": False})
    upload(frame, rows(20, bad=[15]))
    for title in ("right header", "Match the columns"):
        expect(frame.get_by_text("a sample of the first 5 rows")).to_be_visible()
        go_on(frame, title)
    expect(frame.locator("#outlook")).to_contain_text("5 rows would load")
    press(frame, "Create pipeline")
    expect(frame.get_by_text("It runs when its first file is uploaded.")).to_be_visible()
    assert host.api.get("/v1/executions", customerId=host.customer)["results"] == []


def test_a_null_sample_size_turns_preview_mode_off(host):
    frame = host.mount(configuration=host.everything(), settings={"sampleSize": None})
    upload(frame, rows(10_050, bad=[10_040]))
    go_on(frame, "right header")
    expect(frame.get_by_text("1 of 10,050 rows would be rejected.")).to_be_visible()
    expect(frame.get_by_text("a sample of")).to_have_count(0)


def test_with_a_run_all_rows_are_checked_and_hand_edits_reach_the_first_execution_only(host):
    frame = host.mount(configuration=host.everything(), settings={"sampleSize": 5, "runPipelineOnCreation": True})
    upload(frame, rows(20, bad=[15]))
    expect(frame.get_by_text("p0@example.com")).to_be_visible()
    expect(frame.get_by_text("a sample of")).to_have_count(0)
    press(frame, "Continue")
    expect(frame.get_by_text("a sample of the first 5 rows")).to_be_visible()
    press(frame, "Apply to all rows")
    frame.get_by_label("Seats, row 17").fill("15")
    press(frame, "Continue")
    expect(frame.locator("#outlook")).to_contain_text("20 rows would load")
    press(frame, "Create pipeline")
    expect(frame.get_by_text("20 rows loaded.")).to_be_visible()

    (pipeline,) = host.api.get("/v1/pipelines", customerId=host.customer)["results"]
    assert host.api.deliver(pipeline, rows(20, bad=[15]))["status"] == "needs_review"


def test_cancel_calls_the_host_inline_too_and_a_reload_loses_nothing(host):
    options = {"callbacks": ["onClose"], "configuration": host.everything(), "settings": {"modal": False}}
    frame = host.mount(**options)
    short = host.page.locator("iframe").bounding_box()["height"]
    upload(frame, rows(30))
    go_on(frame, "right header")
    frame.get_by_label("seats", exact=True).select_option("")
    expect(frame.get_by_text("Left out:")).to_be_visible()

    frame = host.mount(**options)
    expect(frame.get_by_label("seats", exact=True)).to_have_value("")
    host.page.wait_for_function("(short) => document.querySelector('iframe').offsetHeight > short + 300", arg=short)
    press(frame, "Cancel")
    assert host.call("onClose") is None
    press(frame, "Start again")
    expect(frame.locator("h1")).to_have_text("Upload a file")


def test_creating_is_offered_only_where_allowed_and_goes_to_the_host_if_it_listens(host):
    frame = host.mount()
    expect(frame.get_by_role("button", name="Create connector")).to_have_count(0)

    allowed = dict.fromkeys(["allowTdmCreation", "allowInputConnectorCreation", "allowOutputConnectorCreation"], True)
    frame = host.mount(callbacks=CALLBACKS, settings=allowed)
    frame.get_by_label("Pipeline name").fill("Mine")
    frame.get_by_role("button", name="Create connector").last.click()
    assert host.call("onConnectorCreate") == {"connectorType": "output"}
    made = host.api.connector("output", "sqlite", customerId=host.customer, name="By the host")
    host.page.evaluate("calls[0][1].reload()")
    frame.get_by_label("The rows go to").select_option(made)
    expect(frame.get_by_label("Pipeline name")).to_have_value("Mine")
    press(frame, "Continue")
    press(frame, "Create target data model")
    host.call("onTdmCreate")
    host.api.tdm(COLUMNS, customerId=host.customer, name="Hosted model")
    host.page.evaluate("calls[1][1].reload()")
    expect(frame.get_by_label("Target data model")).to_contain_text("Hosted model")


def test_without_callbacks_the_forms_open_in_place(host):
    host.everything()
    frame = host.mount(settings={"allowTdmCreation": True, "allowOutputConnectorCreation": True})
    frame.get_by_label("Pipeline name").fill("Mine")
    press(frame, "Create connector")
    expect(frame.get_by_label("The rows go to")).to_have_value("new:sqlite")
    settled(frame)
    frame.get_by_label("The rows go to").select_option("new:postgresql")
    expect(frame.get_by_label("Host")).to_be_visible()
    assert_looks_right(frame, "embed-connectors")
    frame.get_by_label("The rows go to").select_option("new:sqlite")
    expect(frame.get_by_label("Host")).to_have_count(0)
    press(frame, "Continue")
    press(frame, "Create target data model")
    frame.get_by_role("textbox", name="Columns").fill("City\nCountry")
    press(frame, "Continue")
    expect(frame.locator("h1")).to_have_text("Upload a file")
    assert host.api.get("/v1/tdms", customerId=host.customer)["results"][0]["columns"][1]["key"] == "country"


def test_a_template_leaves_only_the_file_and_developer_mode_loads_a_hundred_rows(host):
    shared = {
        "outputConnectorId": host.api.connector("output", "sqlite", shared=True),
        "tdmId": host.api.tdm(COLUMNS, shared=True),
    }
    mappings = [{"source": "E-Mail", "target": "email"}]
    template = host.api.post(
        "/v1/templates", name="Roster", shared=True, inputKind="manual", mappings=mappings, **shared
    )
    frame = host.mount(
        templateId=template["id"], configuration={"developerMode": True}, settings={"runPipelineOnCreation": True}
    )
    expect(frame.locator(".steps li")).to_have_text(["File", "Review", "Finish"])
    upload(frame, "Address\na@example.com\n")
    expect(frame.get_by_text('has no column "E-Mail"')).to_be_visible()
    upload(frame, rows(130))
    expect(frame.get_by_text("130 rows")).to_be_visible()
    for title, button in [("right header", "Continue"), ("How and when", "Create pipeline")]:
        expect(frame.get_by_text("Developer mode.")).to_be_visible()
        go_on(frame, title, button)
    expect(frame.get_by_text("100 rows loaded, 30 filtered out.")).to_be_visible()
    expect(frame.get_by_text("Developer mode.")).to_be_visible()


def test_overrides_reach_every_text_but_not_the_data_and_the_theme_applies(host):
    texts = {"Upload a file": "Datei hochladen", "Continue": "Weiter", "{n} rows": "{n} Zeilen", "Close": "Schließen"}
    texts |= {'"{file}" is empty. {rest}': "{file} ist leer.", "Steps": "Schritte"}
    theme = {"accent": "rgb(120, 20, 140)", "font": "Georgia, serif"}
    frame = host.mount(
        configuration=host.everything(), settings={"i18nOverrides": texts, "theme": theme, "language": "en"}
    )
    expect(frame.locator("h1")).to_have_text("Datei hochladen")
    expect(frame.locator("body")).to_have_css("font-family", "Georgia, serif")
    expect(frame.get_by_role("navigation", name="Schritte")).to_be_visible()
    expect(host.page.get_by_role("button", name="Schließen")).to_be_visible()
    upload(frame, "")
    expect(frame.get_by_text("people.csv ist leer.")).to_be_visible()
    upload(frame, "Word\nContinue\nOther\n")
    expect(frame.get_by_text("2 Zeilen")).to_be_visible()
    expect(frame.get_by_role("cell", name="Continue")).to_be_visible()
    expect(frame.get_by_role("button", name="Weiter")).to_have_css("background-color", theme["accent"])


def test_an_expired_token_is_renewed_without_losing_the_upload(host):
    frame = host.mount(configuration=host.everything())
    expired = host.token(expiresIn=1)
    time.sleep(1.1)
    host.page.evaluate("(token) => handle.setAccessToken(token)", expired)
    with host.page.expect_console_message(lambda message: "token_expired" in message.text):
        upload(frame, rows(3))
    expect(frame.get_by_text("Your session has expired.")).to_be_visible()
    host.page.evaluate("(token) => { window.nextToken = token }", host.token())
    upload(frame, rows(3))
    expect(frame.get_by_text("p2@example.com")).to_be_visible()


def test_a_dropped_upload_can_be_repeated(host):
    frame = host.mount(configuration=host.everything())
    host.page.route("**/file", lambda route: route.abort(), times=1)
    upload(frame, rows(3))
    expect(frame.get_by_text("The server could not be reached.")).to_be_visible()
    upload(frame, rows(3))
    expect(frame.get_by_text("p2@example.com")).to_be_visible()


@pytest.mark.parametrize(
    ("options", "detail"),
    [
        ({"configuration": {"tdmId": "tdm_none"}}, "configuration.tdmId"),
        ({"templateId": "tpl_none"}, 'no template "tpl_none"'),
        (
            {"configuration": {"scheduleConfig": {"frequency": "DAILY", "startsOn": "2020-01-01T00:00:00Z"}}},
            "in the past",
        ),
        ({"settings": {"sampelSize": 5}}, "settings.sampelSize"),
        ({"accessToken": "nonsense"}, "token_invalid"),
    ],
)
def test_a_host_s_mistake_is_plain_in_the_frame_and_precise_in_the_console(host, options, detail):
    frame = host.mount(**options)
    expect(frame.get_by_text("This importer is not set up correctly.")).to_be_visible()
    assert any(detail in line for line in host.console)


def test_a_token_works_only_on_its_own_site_and_other_pages_refuse_frames(host, server):
    host.mount(accessToken=host.token(origin="https://app.example.com"))
    assert any("token_origin" in line for line in host.console)
    for path in ("/login", "/embed?origin=https://app.example.com"):
        with host.page.expect_console_message(lambda message: "frame" in message.text.lower()):
            host.page.evaluate(
                "(src) => document.body.append(Object.assign(document.createElement('iframe'), {src}))",
                server.url + path,
            )
    host.page.context.clear_cookies()


def test_a_customer_uploads_the_next_file_fixes_it_and_loads_it(host):
    pipeline = host.pipeline()
    frame = host.mount("upload", pipelineId=pipeline["id"])
    upload(frame, rows(6, bad=[1, 2, 3]) + "nobody,1\np0@example.com,7\n")
    press(frame, "Fix the rejected rows", "link")
    expect(frame.locator("tbody tr")).to_have_count(5)
    frame.get_by_role("link", name="This is not a number.").click()
    expect(frame.locator("tbody tr")).to_have_count(3)
    frame.get_by_label("Seats, row 3").fill("lots")
    frame.get_by_label("Seats, row 3").press("Tab")
    expect(frame.locator("#note-3-1")).to_contain_text("Was many")
    expect(frame.locator("#note-3-1")).to_contain_text("This is not a number.")
    frame.get_by_label("Seats, row 3").fill("10")
    frame.get_by_label("Seats, row 3").press("Enter")
    expect(frame.locator("#state-3")).to_contain_text("Fixed")
    press(frame, "Replace all alike")
    expect(frame.get_by_label("Seats, row 5")).to_have_value("10")
    frame.get_by_role("link", name="All problem rows").click()
    press(frame, "Drop row 9")
    expect(frame.locator("#state-9")).to_contain_text("Dropped")
    assert_looks_right(frame, "embed-fix")
    press(frame, "Load the good rows only")
    expect(frame.get_by_text("6 rows loaded, 1 rejected, 1 filtered out.")).to_be_visible()

    with host.page.expect_download() as download:
        press(frame, "Download CSV", "link")
    assert download.value.path().read_text().splitlines()[1].startswith("nobody,1,8,")
    press(frame, "Fix the rejected rows", "link")
    frame.get_by_label("E-Mail, row 8").fill("somebody@example.com")
    press(frame, "Load the fixed rows")
    expect(frame.get_by_text("1 row loaded.")).to_be_visible()
    press(frame, "View the loaded rows", "link")
    expect(frame.get_by_text("7 rows in the built-in database")).to_be_visible()


def test_the_lists_and_details_show_only_what_the_token_may_do(host):
    pipeline = host.pipeline(name="Own roster")
    execution = host.api.deliver(pipeline, rows(2, bad=[1]))
    viewer = {"accessToken": host.token(permissions=["view"])}
    frame = host.mount("pipelineList", **viewer)
    expect(frame.locator("tbody tr")).to_have_count(1)
    press(frame, "Own roster", "link")
    expect(frame.get_by_text("Error threshold")).to_be_visible()
    expect(frame.locator("button, input[type=file]")).to_have_text(["Find"])
    frame = host.mount("executionDetails", executionId=execution["id"], **viewer)
    expect(frame.get_by_role("link", name="Fix the rejected rows")).to_have_count(0)

    frame = host.mount("pipelineDetails", pipelineId=pipeline["id"])
    assert_looks_right(frame, "embed-pipeline")
    frame = host.mount("executionList", pipelineId=pipeline["id"])
    press(frame, "Fix", "link")
    host.page.once("dialog", lambda dialog: dialog.accept())
    press(frame, "Discard")
    expect(frame.locator("h1")).to_contain_text("Cancelled")


def test_it_is_also_a_custom_element(host):
    host.page.goto(host.origin)
    host.page.evaluate(
        """([token, configuration]) => {
            const element = document.createElement("headrace-embed");
            element.setAttribute("access-token", token);
            Object.assign(element, {configuration, settings: {modal: false}, onClose: () => element.remove()});
            document.body.append(element);
        }""",
        [host.token(), host.everything()],
    )
    frame = host.frame()
    upload(frame, rows(1))
    expect(frame.get_by_text("p0@example.com")).to_be_visible()
    host.page.evaluate("document.querySelector('headrace-embed').settings = {modal: false}")
    settled(frame)
    press(frame, "Cancel")
    expect(host.page.locator("iframe")).to_have_count(0)


def test_a_customer_goes_through_the_whole_wizard_into_a_shared_table(host):
    host.api.patch(f"/v1/customers/{host.customer}", externalId=host.customer)
    output = host.api.connector("output", "sqlite", shared=True)
    tdm = host.api.tdm(COLUMNS, shared=True, name="Shared seats")
    frame = host.mount(settings={"runPipelineOnCreation": True, "allowInputConnectorCreation": True})
    frame.get_by_label("Pipeline name").fill("Mine")
    frame.get_by_label("The rows go to").select_option(output)
    press(frame, "Continue")
    frame.get_by_label("Target data model").select_option(tdm)
    press(frame, "Continue")
    expect(frame.locator("h1")).to_have_text("Upload a file")
    upload(frame, rows(40, bad=range(30)))
    go_on(frame, "right header")
    go_on(frame, "Match the columns")
    frame.get_by_label("Seats, row 2", exact=True).fill("0")
    press(frame, "Next", "link")
    expect(frame.get_by_text("26–30 of 30")).to_be_visible()
    press(frame, "Previous", "link")
    expect(frame.get_by_label("Seats, row 2", exact=True)).to_have_value("0")
    assert_looks_right(frame, "embed-review")
    press(frame, "Continue")
    frame.get_by_label("Error threshold").fill("50")
    assert_looks_right(frame, "embed-schedule")
    press(frame, "Create pipeline")
    expect(frame.get_by_text("11 rows loaded, 29 rejected.")).to_be_visible()


def test_edits_made_with_a_revoked_token_are_kept_in_order(host):
    execution = host.api.deliver(host.pipeline(), rows(3, bad=[1, 2]))
    frame = host.mount("executionDetails", executionId=execution["id"])
    press(frame, "Fix the rejected rows", "link")
    expect(frame.locator("tbody tr")).to_have_count(2)
    assert host.api.post("/v1/embed-tokens/revoke", customerId=execution["customerId"])["revoked"]
    host.page.evaluate("() => { window.nextToken = new Promise((resolve) => { window.renew = resolve }) }")
    for number in (3, 4):
        frame.get_by_label(f"Seats, row {number}").fill("1")
    frame.get_by_role("button", name="Load", exact=True).click()
    host.page.evaluate("(token) => renew(token)", host.token())
    expect(frame.get_by_text("3 rows loaded.")).to_be_visible()


def test_searching_stays_in_the_frame(host):
    for name in ("Roster", "Stock"):
        host.pipeline(name=name)
    frame = host.mount("pipelineList")
    frame.get_by_label("Search").fill("rost")
    frame.get_by_label("Search").press("Enter")
    expect(frame.locator("tbody tr")).to_have_count(1)
