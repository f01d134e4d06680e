"""Follows docs/extending.md in a copy of the source. Registries fill once, so another process uses the examples."""

import shutil
import subprocess
import sys

from tests.docs.manual import ROOT, modules

COPIED = ("config", "connectors", "notifications", "pipelines", "static", "tdm", "templates", "tests")


def test_a_kind_a_type_and_a_step_take_one_file_each(tmp_path):
    for name in COPIED:
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("pyproject.toml", "README.md", "docs", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    for path, code in modules("extending.md").items():
        with (tmp_path / path).open("x") as file:
            file.write(code)

    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/tmp", "tests/extending/using_them.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
