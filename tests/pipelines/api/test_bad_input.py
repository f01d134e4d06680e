"""Each names the cause and the remedy, leaves the destination untouched and keeps the delivery."""

import pytest

from tests.pipelines.api.conftest import PEOPLE, refusal
from tests.support.programs import free_port

GOOD = b"email,age\nada@example.com,36\n"
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


@pytest.fixture
def pipeline(api, postgres):
    return api.pipeline(PEOPLE, api.connector("output", "postgresql", postgres.config))


def stopped(api, pipeline, content):
    execution = api.deliver(pipeline, content)
    assert execution["status"] in ("failed", "needs_review")
    assert execution["counts"]["rowsLoaded"] == 0
    assert api.http.get(f"/v1/deliveries/{execution['deliveryId']}/file").content == content
    return execution


def retried(api, execution):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/retry"))["status"]


@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b" \n\n", "is empty"), (PICTURE, "holds no table")])
def test_a_file_that_is_no_table(api, pipeline, postgres, content, cause):
    message = stopped(api, pipeline, content)["message"]
    assert '"people.csv"' in message
    assert cause in message
    assert postgres.tables() == []
    assert api.deliver(pipeline, GOOD)["status"] == "succeeded"


def test_a_file_that_lacks_a_mapped_column(api, pipeline, postgres):
    execution = stopped(api, pipeline, b"mail,age\nada@example.com,36\n")
    assert execution["status"] == "needs_review"
    assert '"email"' in execution["message"]
    assert '"mail"' in execution["message"]
    assert postgres.tables() == []

    api.patch(f"/v1/pipelines/{pipeline['id']}", mappings=[{"source": "mail", "target": "email"}])
    assert retried(api, execution) == "succeeded"
    assert refusal(api.http.post(f"/v1/executions/{execution['id']}/retry")) == (409, "already_loaded")
    assert postgres.run("select email from people") == [("ada@example.com",)]


@pytest.mark.parametrize(
    ("setting", "cause"), [("password", "or its password"), ("port", "Could not connect"), ("database", "no database")]
)
def test_a_database_that_cannot_be_used(api, pipeline, postgres, setting, cause):
    connector = f"/v1/connectors/{pipeline['outputConnectorId']}"
    api.patch(connector, config={setting: free_port() if setting == "port" else "wrong"})
    message = (execution := stopped(api, pipeline, GOOD))["message"]
    assert cause in message
    assert "connector" in message
    assert cause in api.http.post(f"{connector}/tests").json()["detail"]
    assert postgres.tables() == []

    api.patch(connector, config=postgres.config)
    assert api.http.post(f"{connector}/tests").status_code == 204
    assert retried(api, execution) == "succeeded"
    assert postgres.run("select age from people") == [(36,)]


def test_a_value_that_is_too_long_for_an_existing_column(api, pipeline, postgres):
    postgres.run("create table people (email varchar(13), age int); insert into people values ('a@example.com', 1)")
    execution = stopped(api, pipeline, GOOD + b"a@example.com,2\n")
    assert api.errors(execution) == [(2, "email", "ada@example.com")]
    assert "13 characters" in execution["problems"][0]["message"]
    assert postgres.run("select * from people") == [("a@example.com", 1)]

    postgres.run("alter table people alter email type text")
    assert retried(api, execution) == "succeeded"
    assert postgres.run("select age from people order by 1") == [(2,), (36,)]


def test_a_header_without_rows_succeeds_and_changes_nothing(api, pipeline, postgres):
    assert api.deliver(pipeline, "email,age\n")["status"] == "succeeded"
    assert postgres.tables() == []


def test_a_doubtful_date_is_asked_about_once(api):
    pipeline = api.pipeline([{"key": "born", "type": "date"}])
    execution = stopped(api, pipeline, b"born\n01/02/2024\n")
    (question,) = execution["questions"]
    answer = next(iter(question["choices"]))
    assert api.wait(api.post(f"/v1/executions/{execution['id']}/retry", answers={"born": answer}))["counts"][
        "rowsLoaded"
    ]
    assert api.get(f"/v1/pipelines/{pipeline['id']}")["pinnedFormats"] == {"born": answer}
    assert api.deliver(pipeline, "born\n03/04/2024\n")["status"] == "succeeded"
