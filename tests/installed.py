"""Headrace as pip installs it, without extras and far from the checkout. Only `make test-install` runs this."""

import html
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import openpyxl
import pytest

from tests.docs.manual import ROOT, example
from tests.support.server import Server

PACKAGES = ["config", "connectors", "notifications", "pipelines", "tdm"]
MANUAL = example("deploying.md", "pip install")


def install(environment, command):
    """With the versions of the lock file."""
    versions = environment.with_name("versions.txt")
    versions.write_text("\n".join(re.findall(r"(?m)^(\w.*) \\$", (ROOT / "requirements.txt").read_text())))
    subprocess.run([*command, "--quiet", "--no-compile", "--constraint", versions], check=True)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    if not (source := os.environ.get("INSTALL_FROM")):
        wheel = ["pip", "--quiet", "wheel", "--no-deps", "--wheel-dir", folder, ROOT]
        subprocess.run([sys.executable, "-m", *wheel], check=True)
        (source,) = folder.glob("*.whl")
    made = folder / "headrace"
    subprocess.run(MANUAL.filled({"python3": sys.executable, "/opt/headrace": made}).command("-m venv"), check=True)
    install(made, [made / "bin/pip", "install", source])
    return made


@pytest.fixture(scope="module")
def server(environment, tmp_path_factory):
    """In a folder that holds another project's modules."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in [*PACKAGES, "celery", "gunicorn", "secrets"]:
        (folder / f"{name}.py").write_text("raise SystemExit('A module of the working folder was imported.')")
    # Without bytecode, each of its processes would compile everything again.
    settings = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", "HEADRACE_WORKERS": "1"}

    def serve(port):
        own = {"/opt/headrace": environment, "/var/lib/headrace": folder / "data", "--port 8000": f"--port {port}"}
        return ["env", *MANUAL.filled(own).command(" serve ")]

    with Server(folder, [environment / "bin/headrace"], serve, **settings) as running:
        yield running
    assert not re.search("Traceback|ERROR|ended with status", running.log.read_text())


@pytest.fixture(scope="module")
def staff(server):
    with httpx.Client(base_url=server.url, follow_redirects=True, timeout=60, trust_env=False) as client:
        send(client, client.get("/").url, username="admin", password=server.password)
        yield client


def send(client, address, **fields):
    response = client.post(address, data=fields | {"csrfmiddlewaretoken": client.cookies["headrace_csrf"]})
    return response.raise_for_status()


def test_every_file_is_there_and_every_module_imports(environment, server):
    (site,) = environment.glob("lib/*/site-packages")
    tracked = subprocess.check_output(["git", "ls-files", *PACKAGES, "templates", "static"], cwd=ROOT, text=True)
    files = [Path("" if name.startswith(tuple(PACKAGES)) else "config", name) for name in tracked.splitlines()]
    assert [file for file in files if not (site / file).is_file()] == []
    modules = [".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files if file.suffix == ".py"]
    modules.remove("config.server.bucket")  # Only the extra "s3" uses it.
    server.manage("shell", "--command", f"import importlib; [*map(importlib.import_module, {modules})]")


def test_a_text_file_and_a_workbook_are_cleaned_checked_and_loaded(server):
    api, book = server.api, openpyxl.Workbook()
    columns = [{"key": kind, "type": kind} for kind in ("email", "phone", "date")]
    pipeline = api.pipeline(columns, errorConfig={"errorThreshold": 50})
    rows = [
        ["email", "phone", "date"],
        ["ada@example.com", "+49 30 901820", "2031-03-01"],
        ["lin", "+44 20 7946 0958", "2031-03-02"],
    ]
    for row in rows:
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    for name, content in {"people.csv": "\n".join(map(",".join, rows)), "people.xlsx": workbook.getvalue()}.items():
        execution = api.deliver(pipeline, content, name)
        assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", 1)
        assert api.errors(execution) == [(3, "email", "lin")]


def test_pages_have_their_static_files_and_the_sample_is_mapped(staff):
    home = staff.get("/").text
    sample = send(staff, re.search(r'action="([^"]*sample[^"]*)"', home)[1])
    assert "contacts.csv" in sample.text
    pages = home + sample.text + staff.get("/admin/").text + staff.get("/docs").text
    files = set(re.findall(r'(?:src|href)="(/static/[^"]+)"', pages))
    assert {Path(file).suffix for file in files} >= {".css", ".js"}
    assert [file for file in files if not staff.get(file).is_success] == []


@pytest.mark.parametrize("kind", ["azure", "gcs", "s3", "sftp"])
def test_a_kind_whose_extra_is_missing_says_what_to_install(server, staff, kind):
    advice = f'pip install "headrace[{kind}]"'
    refused = server.api.http.post("/v1/connectors", json={"name": "In", "direction": "input", "kind": kind})
    assert (refused.status_code, advice in refused.json()["detail"]) == (400, True)
    assert advice in html.unescape(staff.get(f"/connectors/new/input/{kind}").text)
    chosen = send(staff, send(staff, "/wizard").url, inputConnectorId=f"new:{kind}", refresh="1")
    assert advice in html.unescape(chosen.text)


def test_the_line_of_the_manual_installs_a_checkout_with_its_extras(environment, server):
    """Last, since the others need the extras to be missing."""
    server.kill()
    own = {"/opt/headrace": environment, "/path/to/checkout": ROOT}
    install(environment, MANUAL.filled(own).command("pip install"))
    server.start()
    server.manage("shell", "--command", "import config.server.bucket")
    assert server.api.connector("input", "sftp", {"host": "127.0.0.1", "user": "acme", "password": "its own"})
