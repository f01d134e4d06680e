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

from tests.support.server import Server

ROOT = Path(__file__).parents[1]
PACKAGES = ["config", "connectors", "notifications", "pipelines", "tdm"]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder, pip = tmp_path_factory.mktemp("installed"), [sys.executable, "-m", "pip", "--quiet"]
    if not (source := os.environ.get("INSTALL_FROM")):
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
        (source,) = folder.glob("*.whl")
    versions = folder / "versions.txt"
    versions.write_text("\n".join(re.findall(r"(?m)^(\w.*) \\$", (ROOT / "requirements.txt").read_text())))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
    install = ["--python", folder / "venv", "install", "--no-compile", "--constraint", versions, source]
    subprocess.run([*pip, *install], check=True)
    return folder / "venv"


@pytest.fixture(scope="module")
def server(environment, tmp_path_factory):
    """In a folder that holds another project's modules."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in [*PACKAGES, "celery", "gunicorn", "secrets"]:
        (folder / f"{name}.py").write_text("raise SystemExit('A module of the working folder was imported.')")
    # Without bytecode, each of its processes would compile everything again.
    settings = {"PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "", "HEADRACE_WORKERS": "1"}
    with Server(folder, [environment / "bin/headrace"], **settings) as running:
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
