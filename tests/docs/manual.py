"""The manual's pages, and the examples and tables on them."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.programs import installed

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path.read_text() for path in sorted((ROOT / "docs").glob("*.md"))}
TEXTS = PAGES | {name: (ROOT / name).read_text() for name in ("README.md", "examples/README.md")}
FENCED = re.compile(r"^ *```\w*\n(.*?)^ *```", re.M | re.S)


class Example(str):
    def filled(self, values):
        """With a test's own values for the placeholders. Each must be there, lest a test call an example's host."""
        text = str(self)
        for placeholder, value in values.items():
            assert placeholder in text, f"The example no longer has {placeholder}."
            text = text.replace(placeholder, str(value))
        return Example(text)

    @property
    def json(self):
        return json.loads(self)

    def command(self, holding):
        """The words of the one line that holds this text."""
        (line,) = (line for line in self.splitlines() if holding in line)
        return shlex.split(line, comments=True)

    def run(self, folder, **variables):
        """As a script that must not fail. Gives what it prints."""
        for program in ("curl", "jq"):
            if program in self:
                installed(program)
        assert not re.search(r"https?://(?!localhost:|127.0.0.1:)|:8000\b", self), "It would call another's server."
        environment = {"PATH": os.environ["PATH"]} | variables
        done = subprocess.run(["sh", "-ec", self], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


def as_in_a_checkout(folder):
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / "manage.py").symlink_to(ROOT / "manage.py")


def example(page, holding):
    """The one fenced block of the page that holds this text. Write both out: test_pages.py looks for such calls."""
    found = [block for block in FENCED.findall(TEXTS[page]) if holding in block]
    assert len(found) == 1, f"{len(found)} blocks of {page} hold {holding}."
    return Example(found[0])


def modules(page):
    """The blocks of Python that stand under the path of their file."""
    return dict(re.findall(r"^`(\S+\.py)`\n\n```python\n(.*?)```", TEXTS[page], re.M | re.S))


def rows(page):
    """Of all its tables, each as cells by heading."""
    for table in re.findall(r"(?:^\|.*\n)+", TEXTS[page], re.M):
        headings, _, *lines = ([cell.strip() for cell in re.split(r"(?<!\\)\|", row)] for row in table.splitlines())
        yield from (dict(zip(headings, line, strict=True)) for line in lines)


def table(page, heading):
    """The rows of the page's tables that have this column."""
    return [row for row in rows(page) if heading in row]


def quoted(text):
    """What stands in backticks."""
    return re.findall(r"`([^`]+)`", text)
