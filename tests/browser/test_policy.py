"""The content security policy forbids nothing that a page needs."""

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled
from tests.browser.test_embed import Host, origin  # noqa: F401

ADMIN = ["", "auth/user/", "auth/user/add/", "access/apikey/add/", "connectors/connector/add/", "pipelines/execution/"]


@pytest.fixture
def violations(page):
    found = []
    page.expose_function("violated", found.append)
    page.add_init_script(
        "addEventListener('securitypolicyviolation', (e) => violated(`${e.effectiveDirective} ${e.documentURI}`))"
    )
    return found


def test_the_pages_the_admin_and_the_api_s_docs(violations, staff_page, server):
    page = staff_page
    press(page, "Try the sample")
    expect(page.get_by_label("Row 3 is the header")).to_be_checked()
    press(page, "Continue")
    expect(page.get_by_role("region", name="Result")).to_be_visible()
    for name in ("Pipelines", "Executions", "Connectors", "Data models", "Templates", "Customers", "Audit log"):
        press(page, name, "link")
        expect(page.locator("h1")).to_contain_text(name[1:])
    assert_looks_right(page, "audit")
    for path in ADMIN:
        assert page.goto(f"{server.url}/admin/{path}").ok
    page.goto(f"{server.url}/docs")
    page.get_by_text("List audit entries").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("API key required")
    assert violations == []

    # Otherwise the silence above would prove nothing.
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("document.body.insertAdjacentHTML('beforeend', '<style>a { color: red }</style>')")
    page.wait_for_timeout(200)
    assert violations


def test_the_embed_with_a_theme(violations, page, server, origin):  # noqa: F811
    host = Host(page, server.api, origin)
    frame = host.mount(configuration=host.everything(), settings={"theme": {"accent": "rgb(1, 2, 3)"}})
    settled(frame)
    assert frame.evaluate("getComputedStyle(document.documentElement).getPropertyValue('--accent')") == "rgb(1, 2, 3)"
    assert violations == []


def test_a_viewer_is_not_offered_what_they_cannot_do(violations, staff_page, server):
    page, password = staff_page, "a long and odd one"
    page.goto(f"{server.url}/admin/auth/user/add/")
    for field, text in {"username": "vera", "password1": password, "password2": password}.items():
        page.locator(f"#id_{field}").fill(text)
    page.get_by_label("viewer").check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_text("was added successfully")).to_be_visible()
    page.goto(f"{server.url}/login")
    page.get_by_label("Username").fill("vera")
    page.get_by_label("Password").fill(password)
    press(page, "Log in")
    expect(page.get_by_role("navigation", name="More")).to_contain_text("Viewer")
    expect(page.get_by_role("button", name="New pipeline")).to_be_hidden()
    press(page, "Connectors", "link")
    expect(page.locator("h1")).to_have_text("Connectors")
    expect(page.get_by_role("heading", name="Add an input")).to_be_hidden()
    assert_looks_right(page, "viewer")
    assert violations == []
