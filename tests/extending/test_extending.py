"""Follows docs/extending.md in a copy of the source. Registries fill once, so another process uses the examples."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
COPIED = ("config", "connectors", "notifications", "pipelines", "static", "tdm", "templates", "tests")


def test_a_kind_a_type_and_a_step_take_one_file_each(tmp_path):
    for name in COPIED:
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    examples = re.findall(r"^`(\S+\.py)`\n\n```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.M | re.S)
    for path, code in examples:
        with (tmp_path / path).open("x") as file:
            file.write(code)

    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/tmp", "tests/extending/using_them.py"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (len(examples), result.returncode) == (4, 0), result.stdout + result.stderr
