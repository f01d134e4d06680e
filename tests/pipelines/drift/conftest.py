import pytest


@pytest.fixture
def output(api, postgres):
    return api.connector("output", "postgresql", postgres.config, name="warehouse")


@pytest.fixture
def accept(api):
    """Gives the replays, once they have ended."""

    def accepted(execution, **body):
        return [api.wait(each) for each in api.post(f"/v1/executions/{execution['id']}/repair", **body)["executions"]]

    return accepted


def people(header, *ids):
    return header + "\n" + "".join(f"{id},user{id}@example.com\n" for id in ids)


def proposals(execution):
    return {each["column"]: each["proposed"] for each in execution["repair"]["columns"]}


def now(api, pipeline):
    return api.get(f"/v1/pipelines/{pipeline['id']}")
