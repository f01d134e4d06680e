"""The docs keep up with the code."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest
from django.core.management import get_commands
from drf_spectacular.generators import SchemaGenerator

from config.core.destinations import Mode
from config.web.api.problems import Problem
from connectors.formats.base import ReadOptions
from connectors.kinds.base import kinds
from connectors.saving import ConnectorDocument
from notifications.news import EVENTS
from pipelines.corrections.api import NewRule
from pipelines.dialects.import_json import ImportPayload
from pipelines.dialects.imported.parts import STEP_LABELS
from pipelines.dialects.imported.rules import QUALITY_RULES, TRANSFORM_RULES, VALIDATE_RULES
from pipelines.dialects.mapped import Destination, MappedPipeline
from pipelines.dialects.transformations import TRANSFORMATIONS
from pipelines.dialects.yaml.actions.base import actions
from pipelines.dialects.yaml.outline import Outline, StepOutline
from pipelines.embed.options import Configuration
from pipelines.engine.report import Repair
from pipelines.engine.steps.filter import Operator
from pipelines.executions.reviewing import Retry
from pipelines.provisioning.documents import DatasetRequest
from pipelines.schedules import Schedule
from pipelines.templating.enforcing import PipelineParts, TemplateDocument
from tdm.columns import Column
from tdm.saving import TdmDocument
from tdm.types.base import column_types

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text() for path in (ROOT / "docs").glob("*.md")}
README = (ROOT / "README.md").read_text()
STORES = ["sftp", "ftp", "s3", "azure", "gcs", "folder"]
KINDS_BY_PAGE = {"databases": ["postgresql", "mysql"], "email": ["email", "smtp"], "files": STORES, "http": ["http"]}


def fields(*models):
    return {field.alias or name for model in models if model for name, field in model.model_fields.items()}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.S)


def example(page):
    return json.loads(blocks(page, "json")[0])


def column(page, heading):
    """For each row of the tables that have this column, the names in backticks there, but not in brackets."""
    for table in re.findall(r"(?:^\|.*\n)+", PAGES[page], re.M):
        headings, _, *rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", row)] for row in table.splitlines())
        for row in rows if heading in headings else ():
            yield set(re.findall(r"`([\w-]+)`", re.sub(r"\(.*?\)", "", row[headings.index(heading)])))


def listed(page, heading):
    return set().union(*column(page, heading))


def test_the_settings_page_lists_the_environment_variables():
    read = re.findall(r'environ\.get\("(\w+)"', "".join(map(Path.read_text, ROOT.glob("config/settings/*.py"))))
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", PAGES["settings.md"], re.M)) == set(read)


def test_each_path_of_the_api_is_mentioned():
    mentioned = set(re.findall(r"/v1/[\w/{}-]+", "\n".join(PAGES.values())))
    paths = SchemaGenerator().get_schema(public=True)["paths"]
    # A collection stands for its objects.
    assert {path.removesuffix("/{id}") for path in paths} - mentioned == set()


def test_the_settings_page_lists_the_commands():
    own = {name for name, app in get_commands().items() if (ROOT / app.partition(".")[0]).is_dir()}
    assert set(re.findall(r"^\| `manage.py (\w+)", PAGES["settings.md"], re.M)) == own | {"changepassword"}


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("column-types.md", "Type", column_types),
        ("connectors.md", "Kind", kinds),
        ("connectors-loading.md", "`mode`", get_args(Mode)),
        ("embed.md", "In `configuration`", fields(Configuration)),
        ("files.md", "Option", fields(ReadOptions) - {"stack"}),  # Only the translation of YAML sets that one.
        ("import-json.md", "Type", STEP_LABELS),
        ("import-json.md", "Rule", TRANSFORM_RULES | VALIDATE_RULES | QUALITY_RULES),
        ("notifications.md", "Event", EVENTS),
        ("schedules.md", "Field", fields(Schedule)),
        ("templates.md", "Field", fields(TemplateDocument)),
        ("transformations.md", "`type`", TRANSFORMATIONS),
        ("transformations.md", "`operator`", get_args(Operator)),
        ("yaml.md", "Action", [name for name in actions if not name.startswith("HEADRACE_")]),
        ("yaml.md", "Key", fields(Outline)),
        ("yaml.md", "Key of a step", fields(StepOutline) - {"name"}),
        *(
            (f"connectors-{topic}.md", heading, fields(*(getattr(kinds[name], model) for name in names)))
            for topic, names in KINDS_BY_PAGE.items()
            for heading, model in [
                ("`config`", "config_model"),
                ("`source`", "request_model"),
                ("`destination.options`", "output_model"),
            ]
        ),
    ],
)
def test_a_table_lists_what_the_code_has_and_no_more(page, heading, names):
    assert listed(page, heading) == set(names)


@pytest.mark.parametrize(
    ("page", "heading", "beside", "model_of"),
    [
        ("column-types.md", "Type", "Options", lambda name: column_types[name].options_model),
        ("connectors-files.md", "Kind", "`config`", lambda name: kinds[name].config_model),
        ("transformations.md", "`type`", "Options (default)", lambda name: TRANSFORMATIONS[name].options_model),
    ],
)
def test_each_row_lists_its_options_and_no_more(page, heading, beside, model_of):
    rows = zip(column(page, heading), column(page, beside), strict=True)
    shown = {name: options for names, options in rows for name in names}
    assert shown and shown == {name: fields(model_of(name)) for name in shown}


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("connectors", fields(*(m for k in kinds.values() for m in (k.config_model, k.request_model, k.output_model)))),
        ("models.md", fields(Column)),
    ],
)
def test_a_page_mentions_each_name_of_its_topic(page, names):
    text = "".join(text for name, text in PAGES.items() if name.startswith(page))
    assert [name for name in names if not re.search(f'[`"]{name}[`"]', text)] == []


def connector(document):
    kinds[ConnectorDocument.parse(document).kind].config_model.parse(document["config"])


def pipeline_with(kind):
    def check(document):
        parts = PipelineParts.parse(document)
        kinds[kind].request_model.parse(parts.source)
        if parts.destination:
            kinds[kind].output_model.parse(parts.destination.options)

    return check


def part_of_pipeline(document):
    MappedPipeline.parse(json.loads(blocks("api.md", "json")[1]) | document)


def parsed_only(document):
    """For what has no model: Headrace writes it, or reads it from another's server."""


EXAMPLES = {
    "api.md": [Problem.parse, MappedPipeline.parse],
    "column-types.md": [Column.parse],
    "connectors.md": [connector],
    "connectors-databases.md": [pipeline_with("postgresql")],
    "connectors-email.md": [kinds["email"].config_model.parse],
    "connectors-files.md": [pipeline_with("sftp")],
    "connectors-http.md": [connector, kinds["http"].request_model.parse, parsed_only],
    "connectors-loading.md": [Destination.parse],
    "corrections.md": [NewRule.parse],
    "datasets.md": [DatasetRequest.parse],
    "deploying.md": [parsed_only],
    "drift.md": [Repair.parse, part_of_pipeline],
    "executions.md": [part_of_pipeline, Retry.parse],
    "fetching.md": [pipeline_with("http")],
    "git.md": [part_of_pipeline, ImportPayload.parse],
    "import-json.md": [ImportPayload.parse],
    "models.md": [TdmDocument.parse, lambda columns: [Column.parse(one) for one in columns]],
    "notifications.md": [parsed_only],
    "schedules.md": [part_of_pipeline],
    "templates.md": [TemplateDocument.parse],
    "transformations.md": [part_of_pipeline],
}


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "json")))
def test_each_json_example_fits_its_model(page):
    for text, check in zip(blocks(page, "json"), EXAMPLES[page], strict=True):
        check(json.loads(text))


def test_the_readme_leads_to_each_page():
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", README)) == set(PAGES)


def test_links_between_pages_lead_somewhere():
    for page, text in (PAGES | {"README.md": README.replace("](docs/", "](")}).items():
        for target, anchor in re.findall(r"\]\(([\w-]+\.md)?(?:#([\w-]+))?\)", text):
            headings = re.findall(r"^#+ (.*)", PAGES[target] if target else text, re.M)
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
    postgres.run(blocks("connectors-loading.md", "sql")[0].replace("to headrace", f"to {user}"))
    output = api.connector("output", "postgresql", postgres.config | {"user": user, "password": "its own"})
    pipeline = api.pipeline([{"key": "email", "unique": True}], output, destination={"tableName": "contacts"})
    assert [api.deliver(pipeline, "email\nada@example.com\n")["status"] for _ in range(2)] == ["succeeded"] * 2
    assert postgres.run("select count(*) from contacts") == [(1,)]
