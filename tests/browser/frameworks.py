"""The pages of examples/, started as their README says. Only `make test-install` runs this, since npm downloads."""

import contextlib
import os
import shutil
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from tests.browser.looks import press, settled, upload
from tests.docs.manual import ROOT, as_in_a_checkout, example
from tests.support.programs import eventually, free_port, is_up, missing

FRAMEWORKS = sorted(path.parent.name for path in ROOT.glob("examples/*/index.html"))


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    version = subprocess.check_output(["node", "--version"], text=True) if shutil.which("npm") else "v0"
    if [*map(int, version[1:].split(".")[:2])] < [20, 19]:
        missing("npm is not installed, or Node.js is older than 20.19.")
    as_in_a_checkout(folder := tmp_path_factory.mktemp("checkout"))
    shutil.copytree(ROOT / "examples", folder / "examples", ignore=shutil.ignore_patterns("node_modules"))
    (folder / "static").symlink_to(ROOT / "static")
    return folder


@pytest.fixture(scope="module")
def site(checkout, server):
    port, settings = free_port(), checkout / "examples/vite.config.js"
    settings.write_text(settings.read_text().replace("PORT = 5173", f"PORT = {port}"))
    own = {"HEADRACE_URL": server.url, "HEADRACE_DATA_DIR": server.data, "DJANGO_SETTINGS_MODULE": "config.settings"}
    command = ["sh", "-ec", example("examples/README.md", "npm start")]
    process = subprocess.Popen(command, cwd=checkout, env=os.environ | own, stdin=subprocess.DEVNULL, process_group=0)

    def answers():
        assert process.poll() is None
        return is_up(f"http://localhost:{port}/plain/")

    try:
        eventually(answers, 300)
        yield f"http://localhost:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def press_once_sized(frame, name):
    """The page gives the frame its height a moment after each change, which moves the buttons."""
    frame.get_by_role("button", name=name, exact=True).first.wait_for()
    settled(frame)
    frame.wait_for_function("() => Math.abs(innerHeight - document.body.getBoundingClientRect().height) <= 1")
    press(frame, name)


def test_the_typescript_ones_fit_the_declarations(checkout, site):
    assert subprocess.run(["npm", "run", "check"], cwd=checkout / "examples").returncode == 0


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_a_pipeline_is_created_and_the_page_hears_of_it(page, site, framework):
    page.goto(f"{site}/{framework}/")
    frame = page.wait_for_selector("iframe").content_frame()
    frame.get_by_label("Pipeline name").fill(framework)
    frame.get_by_label("The data comes from").select_option("new:manual")
    frame.get_by_label("The rows go to").select_option("new:sqlite")
    press_once_sized(frame, "Continue")
    press_once_sized(frame, "Create target data model")
    frame.get_by_role("textbox", name="Columns").fill("City")
    press_once_sized(frame, "Continue")
    expect(frame.locator("h1")).to_have_text("Upload a file")
    upload(frame, "City\nOslo\n")
    for title in ("right header", "Match the columns"):
        expect(frame.locator("h1")).to_contain_text(title)
        press_once_sized(frame, "Continue")
    expect(frame.locator("#table-outlook")).not_to_be_empty()
    press_once_sized(frame, "Create pipeline")
    expect(page.locator("#status")).to_have_text(f"Created {framework}")
    expect(frame.get_by_text("1 row loaded.")).to_be_visible()
