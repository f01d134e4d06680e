"""Makes this version's data folder: `python -m tests.stored.make`. That of a released version is never made again."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from tests.stored.installation import (
    API_KEY,
    PASSWORD,
    PUSH_SECRET,
    ROOT,
    log_in,
    open_folder,
    push,
    this_version_s_folder,
)

_KEY = "TEST-ONLY-KEY-TEST-ONLY-KEY-TEST-ONLY-KEY-0="
_COLUMNS = [
    {"key": "email", "type": "email", "required": True, "unique": True},
    {"key": "seats", "type": "integer"},
    {"key": "joined", "type": "date"},
]
_YAML = """\
name: Totals
steps:
  Read: {action: HEADRACE_READ, options: {connector: orders}}
  Paid: {action: TRANSFORM_FILTER, options: {condition: amount > 0}}
  Sum: {action: TRANSFORM_GROUP_AGGREGATE, options: {grouping_columns: [shop], aggregations: {amount: sum}}}
  Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.totals, mode: overwrite}}
"""


def _let_people_in():
    from django.contrib.auth.models import User

    from config.access import keys
    from config.access.actors import SCOPES
    from config.access.models import ApiKey

    User.objects.create_superuser("sam", password=PASSWORD)
    with patch("secrets.token_hex", return_value=API_KEY.removeprefix("hr_")):
        keys.issue(ApiKey(id="key_test", name="test only", scopes=list(SCOPES)))


def _a_customer_s_pipeline_from_a_template(api):
    customer, tdm = api.customer("Acme", externalId="acme"), api.tdm(_COLUMNS, shared=True)
    output = api.connector("output", "sqlite", name="product", shared=True)
    template = api.post("/v1/templates", name="People", shared=True, tdmId=tdm, outputConnectorId=output)
    pipeline = api.pipeline(_COLUMNS, output, tdmId=tdm, customerId=customer, templateId=template["id"])
    api.post("/v1/rules", pipelineId=pipeline["id"], column="seats", old="ten", new="10")
    loaded = api.deliver(pipeline, "email,seats,joined\nada@example.com,ten,25/03/2024\n")
    waiting = api.deliver(pipeline, "email,seats,joined\nbo@example.com,many,26/03/2024\n")
    assert (loaded["status"], waiting["status"]) == ("succeeded", "needs_review")


def _an_imported_pipeline_with_a_secret_and_a_schedule(api, output):
    source = api.connector("input", "push", {"secret": PUSH_SECRET}, name="listings")
    rule = {"field": "zip", "rule": "pad_trim", "params": {"length": 5, "padChar": "0"}}
    api.post(
        "/v1/sdk/import-pipeline",
        name="Listings",
        source={"connectionId": source, "type": "file"},
        destination={"connectionId": output},
        steps=[
            {"type": "transform", "config": {"rules": [rule]}},
            {"type": "load", "config": {"tableName": "listings", "keyFields": ["id"]}},
        ],
        schedule={"isEnabled": True, "frequency": "daily", "startTime": "02:00"},
    )
    assert push(api, source, [{"id": "a", "zip": "2134"}])["status"] == "succeeded"


def _a_yaml_pipeline(api):
    source = api.connector("input", "manual", name="orders")
    api.post("/v1/yaml-imports", yaml=_YAML)
    assert api.deliver({"inputConnectorId": source}, "shop,amount\nnorth,1\nnorth,2\n")["status"] == "succeeded"


def _a_draft(api, output):
    tdm, source = api.tdm([{"key": "team"}], name="Teams"), api.connector("input", "manual", name="teams")
    visitor = log_in().post("/wizard").send(name="Teams", inputConnectorId=source, outputConnectorId=output)
    assert visitor.send(tdmId=tdm).upload("team\nred\n", "teams.csv").send().screen == "mapping"


def _shrink(database):
    with closing(sqlite3.connect(database, isolation_level=None)) as link:
        # Most tables and indexes fill a small part of one page.
        link.executescript("pragma journal_mode = delete; pragma page_size = 512; vacuum")


def _turn_the_clock_back():
    """The folder is then old on every machine, and what arrives there is newer than all that it holds."""
    lead = datetime.now(UTC) - datetime(2025, 1, 6, 9, tzinfo=UTC)
    patch("django.utils.timezone.now", lambda: datetime.now(UTC) - lead).start()


def main():
    _turn_the_clock_back()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("secret.key", "encryption.key"):
            (folder / name).write_text(_KEY)
        api = open_folder(folder)
        _let_people_in()
        warehouse = api.connector("output", "sqlite", name="warehouse")
        _a_customer_s_pipeline_from_a_template(api)
        _an_imported_pipeline_with_a_secret_and_a_schedule(api, warehouse)
        _a_yaml_pipeline(api)
        _a_draft(api, warehouse)

        from django.db import connections

        connections.close_all()
        for database in folder.rglob("*.sqlite3"):
            _shrink(database)
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert not [path for path in files if any(str(own).encode() in path.read_bytes() for own in (folder, ROOT))]
        shutil.rmtree(this_version_s_folder(), ignore_errors=True)
        shutil.copytree(folder, this_version_s_folder(), ignore=shutil.ignore_patterns("tmp"))


if __name__ == "__main__":
    main()
