"""Through the REST API: an API as a pipeline's input, and as its output."""

import hmac
from base64 import b64encode

import pytest

from connectors.models import Connector, Note
from connectors.saving import ConnectorDocument, save_connector
from tests.connectors.kinds.http.conftest import records
from tests.support.web_server import Answer

ID = [{"key": "id", "type": "integer"}]
FIVE = "id\n1\n2\n3\n4\n5\n"


def run(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


def test_all_pages_load_or_none_and_each_refresh_token_is_used_once(api, postgres, web, other_web):
    other_web.respond = lambda asked: {"access_token": "t", "refresh_token": f"fresh-{len(other_web.requests)}"}
    auth = {"type": "refreshToken", "tokenUrl": other_web.url, "clientId": "app", "refreshToken": "fresh-0"}
    source = api.connector("input", "http", {"baseUrl": web.url, "auth": auth})
    pipeline = api.pipeline(
        ID,
        api.connector("output", "postgresql", postgres.config),
        inputConnectorId=source,
        source={"endpoint": "/orders", "paging": {"type": "nextLink"}},
        destination={"tableName": "orders", "mode": "replace"},
    )
    first = {"data": records(1), "next": "/2"}
    for answers, status in [
        ([first, {"data": records(2)}], "succeeded"),
        ([first, Answer(status=403)], "failed"),
        ([{"data": []}], "succeeded"),
    ]:
        web.answers(*answers)
        assert run(api, pipeline)["status"] == status
        assert postgres.run("select id from orders order by 1") == [(1,), (2,)]
        api.patch(f"/v1/connectors/{source}", config={"auth": auth})  # As a deployment does.
    for token in ("another", "another"):
        api.patch(f"/v1/connectors/{source}", config={"auth": auth | {"refreshToken": token}})
        run(api, pipeline)
    used = [asked.form["refresh_token"] for asked in other_web.requests]
    assert used == ["fresh-0", "fresh-1", "fresh-2", "another", "fresh-4"]
    assert "fresh-" not in str(api.get(f"/v1/connectors/{source}"))


def test_a_row_of_a_page_with_surplus_fields_is_rejected_alone(api, postgres, web):
    web.answers("id,name\n1,Ann\n", "id,name\n2,Bob\n3,Cy,surplus\n4,Di\n", "")
    pipeline = api.pipeline(
        ID,
        api.connector("output", "postgresql", postgres.config),
        inputConnectorId=api.connector("input", "http", {"baseUrl": web.url}),
        source={"paging": {"type": "page"}},
        errorConfig={"errorThreshold": 50},
    )
    execution = run(api, pipeline)
    assert (execution["counts"]["rowsLoaded"], api.errors(execution)) == (3, [(3, None, "surplus")])


@pytest.mark.parametrize("is_saved_first", [True, False])
def test_renaming_a_connector_while_its_token_is_renewed_keeps_the_new_one(api, web, is_saved_first):
    auth = {"type": "refreshToken", "tokenUrl": web.url, "clientId": "app", "refreshToken": "old"}
    id = api.connector("input", "http", {"baseUrl": web.url, "auth": auth})
    read_earlier = Connector.unscoped.get(pk=id)
    with Connector.unscoped.get(pk=id).site.renewing() as secrets:
        secrets["auth.refreshToken"] = "new"
        if is_saved_first:
            api.patch(f"/v1/connectors/{id}", name="Shop", config={"signingSecret": "other"})
    if not is_saved_first:
        document = ConnectorDocument(name="Shop", direction="input", kind="http", config=read_earlier.config)
        save_connector(read_earlier.customer.as_actor, document, read_earlier)
    connector = Connector.unscoped.get(pk=id)
    assert (connector.name, connector.open().config.auth.refresh_token.get_secret_value()) == ("Shop", "new")


@pytest.mark.parametrize(
    "config",
    [
        {"baseUrl": "api.example.com"},
        {"baseUrl": "http://ann:hunter2@127.0.0.1"},
        {"baseUrl": "http://127.0.0.1:99999"},
        {"baseUrl": "http://127.0.0.1", "headers": {"X-Api-Key": "hunter2"}},
        {"baseUrl": "http://127.0.0.1", "headers": {"Authorization": "hunter2"}},
        {"baseUrl": "http://127.0.0.1", "headers": {"X-A": "hunter2\r\nX-B: c"}},
    ],
)
def test_a_config_that_is_unsound_or_would_show_a_secret_is_refused(api, config):
    body = {"name": "Shop", "direction": "input", "kind": "http", "config": config}
    response = api.http.post("/v1/connectors", json=body)
    assert (response.status_code, "hunter2" in response.text) == (400, False)


@pytest.fixture
def posting(api, web, pull):
    def make(columns=ID, **more):
        output = api.connector("output", "http", {"baseUrl": web.url, "signingSecret": "hunter2"})
        destination = {"tableName": "people", "options": {"endpoint": "/in/{{table}}", "batchSize": 2}}
        return api.pipeline(columns, output, destination=destination, **more)

    web.answers({})
    return make


def batches(web):
    return [[row["id"] for row in asked.json["rows"]] for asked in web.requests]


def keys(web):
    return [asked.headers["Idempotency-Key"] for asked in web.requests]


def retry(api, execution):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/retry"))


def test_rows_are_posted_signed_and_unchanged(api, web, posting):
    types = {"id": "integer", '^n"ame$': "string", "pay": "decimal", "on": "date", "ok": "boolean"}
    pipeline = posting([{"key": key, "type": kind} for key, kind in types.items()])
    text = 'id,"^n""ame$",pay,on,ok\n1,"Zoë ""Z""\n}",12345678901234567890.12,2030-01-31,true\n2,,,,\n'
    assert api.deliver(pipeline, text)["counts"]["rowsLoaded"] == 2
    (asked,) = web.requests
    assert (asked.path, asked.json["table"], asked.json["batch"]) == ("/in/people", "people", 1)
    assert [list(row.values()) for row in asked.json["rows"]] == [
        [1, 'Zoë "Z"\n}', "12345678901234567890.12", "2030-01-31", True],
        [2, None, None, None, None],
    ]
    signed = f"{asked.headers['webhook-id']}.{asked.headers['webhook-timestamp']}.".encode() + asked.body
    assert asked.headers["webhook-signature"] == f"v1,{b64encode(hmac.digest(b'hunter2', signed, 'sha256')).decode()}"


def test_nothing_is_posted_before_the_gate(api, web, posting):
    assert (api.deliver(posting(), FIVE + "x\n")["status"], web.requests) == ("needs_review", [])


def test_a_retry_sends_the_unanswered_batch_under_its_key_and_no_acknowledged_one(api, web, posting):
    web.answers({}, Answer(status=0))
    failed = api.deliver(pipeline := posting(), "id\n1\n1\n1\n4\n5\n")
    assert (failed["status"], "has taken 2 rows" in failed["message"]) == ("failed", True)
    web.answers({})
    assert retry(api, failed)["counts"]["rowsLoaded"] == 5
    assert batches(web) == [[1, 1], *[[1, 4]] * 7, [5]]
    assert len(set(keys(web))) == 3
    assert Note.objects.count() == 1  # Only the receipt is left.
    api.deliver(pipeline, "id\n1\n1\n")
    assert len(set(keys(web))) == 4


def test_a_retry_whose_batches_have_shifted_repeats_no_row(api, web, posting):
    web.answers({}, Answer(status=403))
    pipeline = posting([ID[0] | {"min": 2}], errorConfig={"errorThreshold": 50})
    failed = api.deliver(pipeline, FIVE)
    api.patch(f"/v1/tdms/{pipeline['tdmId']}", columns=ID)
    web.answers({})
    assert retry(api, failed)["counts"]["rowsLoaded"] == 5
    assert batches(web) == [[2, 3], [4, 5], [4, 5], [1]]
    assert keys(web)[1] == keys(web)[2]


@pytest.mark.parametrize(("status", "sent"), [(200, [[1, 2], [3, 4], [5]]), (422, [[1, 2], [3, 4], [3], [5]])])
def test_the_receivers_errors_are_bad_cells_that_can_be_fixed(api, staff, web, posting, status, sent):
    web.answers({}, Answer({"errors": [{"row": 1, "column": "id", "message": "4 is taken."}]}, status), "OK")
    execution = api.deliver(posting(), FIVE)
    assert (execution["status"], execution["counts"]["rowsLoaded"], batches(web)) == ("succeeded", 4, sent)
    assert api.errors(execution) == [(5, "id", "4")]
    grid = f"/executions/{execution['id']}/fix"
    assert "4 is taken." in staff.get(grid).text
    staff.post(grid, {"row": 5, "cell-0": "6"})
    staff.post(f"/executions/{execution['id']}/load-fixed")
    assert batches(web) == [*sent, [6]]


def test_rows_that_were_all_refused_can_be_sent_again(api, web, posting):
    web.answers([{"row": 0, "message": "Closed today."}], {})
    held = api.deliver(posting(), "id\n1\n")
    assert (held["status"], retry(api, held)["status"], len(set(keys(web)))) == ("needs_review", "succeeded", 2)


@pytest.mark.parametrize(
    "answer",
    [
        Answer(status=302, headers={"Location": "/login"}),
        "<html>Log in</html>",
        {"ok": False},
        {"errors": ["Something is wrong"]},
        {"errors": [{"row": 7, "message": "No"}]},
        '{"errors": [{"row": 0',
        Answer({"errors": []}, 422),
    ],
)
def test_what_is_no_acknowledgement_fails(api, web, posting, answer):
    web.answers(answer)
    assert (api.deliver(posting(), FIVE)["status"], len(web.requests)) == ("failed", 1)
