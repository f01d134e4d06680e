import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import missing

_PATIENCE_MS = int(os.environ.get("PATIENCE", "30000"))
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-gpu", "--disable-quic"]
_LOG_INS = {}
"""The cookies for each server, since checking a password is slow by design."""


@pytest.fixture(scope="package")
def browser():
    """For this package only: while Playwright runs, Django refuses to use the database."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        missing("Chromium is not installed.")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 900}, locale="en-GB", timezone_id="UTC")
    context.set_default_timeout(_PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("response", lambda response: response.status >= 500 and faults.append(f"{response.status} {response.url}"))
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def staff_page(page, server):
    page.context.add_cookies(_LOG_INS.get(server, []))
    page.goto(server.url)
    if "/login" in page.url:  # The first time, or a test has logged in as someone else.
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(server.password)
        page.get_by_role("button", name="Log in").click()
        page.get_by_role("button", name="Try the sample").wait_for()
        _LOG_INS[server] = page.context.cookies()
    return page
