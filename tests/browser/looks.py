import os
from pathlib import Path

from axe_playwright_python.base import AXE_SCRIPT


def settled(frame):
    frame.wait_for_function("() => !document.querySelector('#saving, .htmx-request, .htmx-settling, .htmx-swapping')")


def assert_looks_right(frame, name):
    """On a phone and on a desk: nothing sticks out, and axe finds nothing serious. SCREENSHOTS names a folder."""
    page = getattr(frame, "page", frame)
    settled(frame)
    for width in (400, 1280):
        page.set_viewport_size({"width": width, "height": 900})
        frame.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth", timeout=3000)
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(200)
            # Another site's frame is painted only where it is in sight.
            page.set_viewport_size({"width": width, "height": page.evaluate("document.documentElement.scrollHeight")})
            page.wait_for_timeout(300)
            page.screenshot(path=Path(folder, f"{name}-{width}.png"), full_page=True)
            page.set_viewport_size({"width": width, "height": 900})
    if not frame.evaluate("'axe' in window"):
        frame.evaluate(AXE_SCRIPT)
    violations = frame.evaluate("axe.run(document, {resultTypes: ['violations']})")["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    assert [(found["id"], found["nodes"][0]["html"]) for found in serious] == []


def press(frame, name, role="button"):
    settled(frame)
    frame.get_by_role(role, name=name, exact=True).first.click()


def upload(frame, content, name="people.csv", encoding="utf-8"):
    settled(frame)
    frame.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/csv", "buffer": content.encode(encoding)}
    )
