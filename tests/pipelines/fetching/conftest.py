import pytest

from pipelines.models import Execution

ID = [{"key": "id"}]


class Feeds:
    """Pipelines on one input connector, each into a table of its own."""

    def __init__(self, api, postgres, kind, config):
        self.api, self.postgres = api, postgres
        self.input, self.output = (
            api.connector("input", kind, config),
            api.connector("output", "postgresql", postgres.config),
        )

    def add(self, table, **more):
        more = {"inputConnectorId": self.input, "destination": {"tableName": table}} | more
        return self.api.pipeline(ID, self.output, **more)["id"]

    def run(self, pipeline):
        return self.api.wait(self.api.post(f"/v1/pipelines/{pipeline}/executions"))

    def rows(self, table):
        is_there = table in self.postgres.tables()
        return [id for (id,) in self.postgres.run(f"select id from {table} order by ctid")] if is_there else []

    def history(self, pipeline):
        return [(each.trigger, each.status) for each in Execution.unscoped.filter(pipeline=pipeline).order_by("number")]


@pytest.fixture
def files(api, postgres, tmp_path):
    return Feeds(api, postgres, "folder", {"root": str(tmp_path), "settleSeconds": 0})


@pytest.fixture
def feeds(api, postgres, web):
    web.answers([{"id": "1"}])
    return Feeds(api, postgres, "http", {"baseUrl": web.url})
