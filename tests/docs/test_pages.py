"""The manual hangs together, and no example on it goes untried."""

import ast
import json
import re
from pathlib import Path

import pytest
import yaml

from tests.docs.manual import FENCED, PAGES, ROOT, TEXTS, example, modules, rows

NOT_RUN = {
    example("architecture.md", "wizard ─"): "A diagram.",
    example("architecture.md", "read ─>"): "A diagram.",
    example("deploying.md", "docker compose"): "It needs Docker. Its services run the commands that tests/faults runs.",
}
HEADINGS_OF_EXAMPLES = {"Example", "Examples", "Example line", "Expression", "How it is used"}


@pytest.fixture(scope="module")
def calls():
    """Each call in the tests that has only constants, as the function's name and its arguments."""
    sources = (path.read_text() for path in (ROOT / "tests").rglob("*.py") if path != Path(__file__))
    nodes = (node for source in sources if "tests.docs.manual" in source for node in ast.walk(ast.parse(source)))
    return {
        (node.func.id, *(argument.value for argument in node.args))
        for node in nodes
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
        if all(isinstance(argument, ast.Constant) for argument in node.args)
    }


def test_each_fenced_block_is_taken_by_a_test(calls):
    taken = {example(*arguments) for name, *arguments in calls if name == "example"} | set(NOT_RUN)
    taken |= {code for name, *arguments in calls if name == "modules" for code in modules(*arguments).values()}
    left = [(page, block) for page, text in TEXTS.items() for block in FENCED.findall(text) if block not in taken]
    assert left == [], "Run each in a test, which gets it by example(its page, some text that only it holds)."


def test_each_table_of_examples_is_taken_by_a_test(calls):
    shown = {("table", page, name) for page in TEXTS for row in rows(page) for name in HEADINGS_OF_EXAMPLES & set(row)}
    assert shown - calls == set()


def test_compose_starts_the_processes_as_the_manual_does():
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    commands = {name: services[name]["command"].split() for name in ("worker", "chores", "beat")}
    commands["web"] = json.loads((ROOT / "Dockerfile").read_text().rpartition("CMD")[2])
    manual = example("deploying.md", "gunicorn --config")
    assert [*commands.values()] == [*map(manual.command, ["executions", "chores", "beat", "gunicorn"])]


def test_the_readme_leads_to_each_page():
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", TEXTS["README.md"])) == set(PAGES)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", text), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_links_lead_somewhere():
    for page, text in TEXTS.items():
        path = ROOT / "docs" / page if page in PAGES else ROOT / page
        for link, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", FENCED.sub("", text)):
            target = path.parent / link if link else path
            assert target.exists() and (not anchor or anchor in anchors(target.read_text())), (page, link, anchor)
