"""The docs keep up with the code."""

import json
import re
from pathlib import Path

import pytest
from drf_spectacular.generators import SchemaGenerator

from connectors.kinds.base import kinds
from pipelines.dialects.imported.parts import STEP_LABELS
from pipelines.dialects.imported.rules import QUALITY_RULES, TRANSFORM_RULES, VALIDATE_RULES
from pipelines.schedules import Schedule
from tdm.columns import Column

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}


def fields(model):
    return [field.alias for field in model.model_fields.values()]


def fields_of_kind(kind):
    models = (kind.config_model, kind.request_model, kind.output_model)
    return [name for model in models if model for name in fields(model)]


def example(page):
    return json.loads(re.search(r"```json(.*?)```", PAGES[page], re.S)[1])


def test_the_settings_page_lists_the_environment_variables():
    read = re.findall(r'environ\.get\("(\w+)"', "".join(map(Path.read_text, ROOT.glob("config/settings/*.py"))))
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", PAGES["settings.md"], re.M)) == set(read)


def test_each_path_of_the_api_is_mentioned():
    mentioned = set(re.findall(r"/v1/[\w/{}-]+", "\n".join(PAGES.values())))
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    # A collection stands for its objects.
    assert {path.removesuffix("/{id}") for path in paths} - mentioned == set()


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("connectors", [*kinds, *(name for kind in kinds.values() for name in fields_of_kind(kind))]),
        ("import-json.md", [*STEP_LABELS, *TRANSFORM_RULES, *VALIDATE_RULES, *QUALITY_RULES]),
        ("models.md", fields(Column)),
        ("schedules.md", fields(Schedule)),
    ],
)
def test_a_page_mentions_each_name_of_its_topic(page, names):
    text = "".join(text for name, text in PAGES.items() if name.startswith(page))
    assert [name for name in names if not re.search(f'[`"]{name}[`"]', text)] == []


def test_links_between_pages_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w-]+\.md)?(?:#([\w-]+))?\)", text):
            headings = re.findall(r"^#+ (.*)", PAGES[target or page], re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert anchor in ["", *anchors], (page, target)


def test_the_examples_of_a_model_a_schedule_and_an_import_are_accepted(api):
    model = api.post("/v1/tdms", **example("models.md"))
    assert api.pipeline(model["columns"], tdmId=model["id"], **example("schedules.md"))["nextRunAt"]

    payload = example("import-json.md")
    source = payload["source"]["connectionId"] = api.connector("input", "manual")
    payload["destination"]["connectionId"] = api.connector("output", "sqlite")
    api.post("/v1/sdk/import-pipeline", **payload)
    assert api.deliver({"inputConnectorId": source}, "Listing No,zip\n1,2134\n")["counts"]["rowsLoaded"] == 1


def test_the_grants_on_the_connectors_page_are_enough_to_upsert(api, postgres):
    user = f"user_{postgres.name}"
    postgres.run(f"create user {user} password 'its own'; create table contacts (email text)")
    postgres.run(
        re.search(r"```sql(.*?)```", PAGES["connectors-loading.md"], re.S)[1].replace("to headrace", f"to {user}")
    )
    output = api.connector("output", "postgresql", postgres.config | {"user": user, "password": "its own"})
    pipeline = api.pipeline([{"key": "email", "unique": True}], output, destination={"tableName": "contacts"})
    assert [api.deliver(pipeline, "email\nada@example.com\n")["status"] for _ in range(2)] == ["succeeded"] * 2
    assert postgres.run("select count(*) from contacts") == [(1,)]
