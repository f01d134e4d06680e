"""Staff set up a whole pipeline on each kind of input, and get a setting wrong first."""

import re
from contextlib import ExitStack
from email.message import EmailMessage
from types import SimpleNamespace

import httpx
import pytest
import trustme
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, upload
from tests.browser.test_sources import ORDERS, field
from tests.support import buckets
from tests.support.dovecot import dovecot, mailbox  # noqa: F401
from tests.support.file_servers import running_ftp, running_sftp

CSV = "id,buyer_email\n1,ada@example.com\n2,lin@example.com\n"
# By input: a wrong setting, what Test connection says to it, and a request that finds nothing, then one that does.
FILES = ("Files", "order/*.csv", "orders/*.csv")
INPUTS = {
    "email": ({"password": "guess"}, "refused the user", ("From", "shop.example", "example.com")),
    "sftp": ({"password": "guess"}, "refused the user", FILES),
    "ftp": ({"password": "guess"}, "refused the user", FILES),
    "ftps": ({"password": "guess"}, "refused the user", FILES),
    "s3": ({"bucket": "other"}, "no such bucket", FILES),  # The emulator takes any key.
    "azure": ({"accountKey": "Z3Vlc3M="}, "access was refused", FILES),
    "gcs": ({"serviceAccountKey": "guess"}, "cannot be read", FILES),
    "mysql": ({"password": "guess"}, "refused the user", ("Table", "order", "orders")),
}


@pytest.fixture
def source(name, request, tmp_path):
    """A kind, and the settings of a server that holds the orders."""
    with ExitStack() as stack:
        if name == "email":
            message, box = EmailMessage(), request.getfixturevalue("mailbox")
            message["From"], message["Subject"] = "reports@example.com", "Orders"
            message.add_attachment(CSV, subtype="csv", filename="orders.csv")
            box.receive(message)
            config = box.config
        elif name == "mysql":
            (database := request.getfixturevalue("mariadb")).run(
                "create table orders (id int, buyer_email text);"
                "insert into orders values (1, 'ada@example.com'), (2, 'lin@example.com')"
            )
            config = database.config
        elif "ftp" in name:
            root = tmp_path / "files"
            (root / "orders").mkdir(parents=True)
            (root / "orders/march.csv").write_text(CSV)
            running = running_sftp(root) if name == "sftp" else running_ftp(root, name == "ftps" and trustme.CA())
            config = stack.enter_context(running).config | {"settleSeconds": 0}
        else:
            kind = {"s3": buckets.S3Bucket, "azure": buckets.AzureContainer, "gcs": buckets.GcsBucket}[name]
            bucket = kind(stack.enter_context(getattr(buckets, f"running_{name}")()), "inbox")
            bucket.put("orders/march.csv", CSV.encode())
            config = bucket.config
        yield SimpleNamespace(kind=name.replace("ftps", "ftp"), config=config)


def begin(page, kind):
    press(page, "New pipeline")
    field(page, "The data comes from").select_option(f"new:{kind}")
    page.locator(f"[name=input-{kind}-shown]").wait_for(state="attached")
    field(page, "Pipeline name").fill(f"Orders by {kind}")


def enter(page, settings):
    for name, value in settings.items():
        control = page.locator(f"[name^=input-][name$='config.{name}']")
        if not control.is_visible():
            page.get_by_text("More settings").first.click()
        is_list = control.evaluate("control => control.matches('select')")
        (control.select_option if is_list else control.fill)(str(value))


def choose_model(page, server):
    tdm = server.api.tdm(ORDERS, name="Orders")
    press(page, "Continue")
    field(page, "Target data model").select_option(tdm)
    press(page, "Continue")


def finish(page):
    expect(field(page, "Buyer email")).to_have_value("buyer_email")
    press(page, "Continue")
    press(page, "Create pipeline")
    expect(page.get_by_text("2 rows loaded.")).to_be_visible()


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_that_is_fetched_from(staff_page, server, name, source):
    page, (wrong, refusal, (asked, missing, present)) = staff_page, INPUTS[name]
    host_key = source.config.pop("hostKey", None)
    begin(page, source.kind)
    enter(page, source.config | wrong)
    press(page, "Test connection")
    if host_key:
        expect(page.get_by_text(host_key)).to_be_visible()
        assert_looks_right(page, "sftp-host-key")
        press(page, "Accept this key")
        expect(field(page, "Host key")).to_have_value(host_key)
    expect(page.get_by_text(refusal)).to_be_visible()
    assert_looks_right(page, f"{name}-refused")
    enter(page, {setting: source.config.get(setting, "") for setting in wrong})
    expect(page.get_by_text(refusal)).to_be_hidden()
    press(page, "Test connection")
    expect(page.get_by_text("The connection works.")).to_be_visible()
    choose_model(page, server)

    field(page, asked).fill(missing)
    press(page, "Fetch a preview")
    expect(page.locator("#preview [role=alert]")).to_contain_text(re.compile("matches|doesn't exist"))
    field(page, asked).fill(present)
    press(page, "Fetch a preview")
    expect(page.locator("#preview")).to_contain_text("lin@example.com")
    assert_looks_right(page, f"{name}-preview")
    press(page, "Continue")
    finish(page)


@pytest.mark.parametrize("name", ["sftp"])
def test_a_preview_leads_back_to_settings_that_were_not_tested(staff_page, server, source):
    begin(page := staff_page, "sftp")
    enter(page, source.config | {"hostKey": ""})
    choose_model(page, server)
    press(page, "Fetch a preview")
    press(page, "Open the connector’s settings", "link")
    press(page, "Test connection")
    press(page, "Accept this key")
    expect(page.get_by_text("The connection works.")).to_be_visible()


def test_a_template_s_page_shows_the_request_of_the_chosen_kind(staff_page, server):
    (page := staff_page).goto(f"{server.url}/templates/new")
    field(page, "Name").fill("Weekly mail")
    field(page, "Input").select_option("email")
    field(page, "What is fetched").select_option("yes")
    field(page, "From").fill("{{sender}}")
    expect(field(page, "Files")).to_have_count(0)
    assert_looks_right(page, "template-request")
    press(page, "Save")
    expect(page.get_by_text("Weekly mail is saved.")).to_be_visible()
    expect(field(page, "From")).to_have_value("{{sender}}")


def test_an_input_that_is_pushed_to(staff_page, server):
    begin(page := staff_page, "push")
    field(page, "Secret").fill("short")
    press(page, "Continue")
    expect(field(page, "Secret")).to_have_accessible_description(re.compile("at least 20"))
    press(page, "Generate")
    expect(page.get_by_text("at least 20")).to_be_hidden()
    secret = field(page, "Secret").input_value()
    assert_looks_right(page, "push-secret")
    choose_model(page, server)
    expect(page.get_by_role("heading", name="Upload a sample")).to_be_visible()
    upload(page, CSV)
    expect(page.get_by_role("heading", name="Is this the right header?")).to_be_visible()
    press(page, "Continue")
    finish(page)
    assert_looks_right(page, "push-done")

    address, file = page.locator("pre").inner_text().split()[1], {"file": ("april.csv", CSV)}
    wrong, right = (
        httpx.post(address, files=file, headers={"Authorization": f"Bearer {sent}"}, trust_env=False)
        for sent in ("guess", secret)
    )
    assert wrong.status_code == 401
    assert server.api.wait(right.json()["executions"][0])["status"] == "succeeded"
