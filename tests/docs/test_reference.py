"""The manual's lists keep up with the code."""

import re
from pathlib import Path
from typing import get_args

import pytest
from django.core.management import get_commands
from drf_spectacular.generators import SchemaGenerator

from config.core.destinations import Mode
from connectors.formats.base import ReadOptions
from connectors.kinds.base import kinds
from notifications.news import EVENTS
from pipelines.dialects.imported.parts import STEP_LABELS
from pipelines.dialects.imported.rules import QUALITY_RULES, TRANSFORM_RULES, VALIDATE_RULES
from pipelines.dialects.transformations import TRANSFORMATIONS
from pipelines.dialects.yaml.actions.base import actions
from pipelines.dialects.yaml.outline import Outline, StepOutline
from pipelines.embed.options import Configuration
from pipelines.engine.steps.filter import Operator
from pipelines.schedules import Schedule
from pipelines.templating.enforcing import TemplateDocument
from tdm.columns import Column
from tdm.types.base import column_types
from tests.docs.manual import PAGES, ROOT, quoted, table

STORES = ["sftp", "ftp", "s3", "azure", "gcs", "folder"]
KINDS_BY_PAGE = {"databases": ["postgresql", "mysql"], "email": ["email", "smtp"], "files": STORES, "http": ["http"]}


def fields(*models):
    return {field.alias or name for model in models if model for name, field in model.model_fields.items()}


def column(page, heading):
    """For each row of the tables that have this column, the names in backticks there, but not in brackets."""
    return [set(re.findall(r"`([\w-]+)`", re.sub(r"\(.*?\)", "", row[heading]))) for row in table(page, heading)]


def listed(page, heading):
    return set().union(*column(page, heading))


def test_the_settings_page_lists_the_environment_variables():
    read = re.findall(r'environ\.get\("(\w+)"', "".join(map(Path.read_text, ROOT.glob("config/settings/*.py"))))
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", PAGES["settings.md"], re.M)) == set(read)


def test_the_kinds_have_the_names_that_the_pages_give_them():
    for row in table("connectors.md", "On the pages"):
        assert row["On the pages"] == ", ".join(kinds[name].label for name in quoted(row["Kind"]))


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
