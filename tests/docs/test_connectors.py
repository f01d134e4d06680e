"""The manual's requests and outputs, against real servers."""

from datetime import datetime, timedelta
from email.message import EmailMessage

import polars as pl

from tests.docs.manual import example
from tests.docs.test_curl import SECRET, is_genuine
from tests.support.dovecot import PASSWORD, dovecot, mailbox  # noqa: F401

COLUMNS = [{"key": "id", "type": "integer"}]


def fetch(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


def shop(api, web):
    connector = example("connectors-http.md", '"Shop"').filled({"https://api.example.com": web.url, "...": "its-token"})
    return api.post("/v1/connectors", **connector.json)["id"]


def test_the_shop_is_asked_for_each_page(api, web):
    web.answers({"data": [{"id": 1}], "meta": {"next": "b"}}, {"data": [{"id": 2}], "meta": {}})
    source = example("connectors-http.md", "pathParameters").json
    pipeline = api.pipeline(COLUMNS, inputConnectorId=shop(api, web), source=source)
    assert fetch(api, pipeline)["counts"]["rowsLoaded"] == 2
    first = {"since": "1970-01-01T00:00:00Z"}
    assert [(asked.path, asked.query, asked.headers["Authorization"]) for asked in web.requests] == [
        ("/v1/shops/7/orders", query, "Bearer its-token") for query in (first, first | {"cursor": "b"})
    ]


def test_variables_reach_the_request(api, web):
    web.answers([{"id": 1}])
    fields = example("fetching.md", "yesterday").json
    execution = fetch(api, api.pipeline(COLUMNS, inputConnectorId=shop(api, web), **fields))
    yesterday = datetime.fromisoformat(execution["createdAt"]) - timedelta(days=1)
    assert [asked.target for asked in web.requests] == [f"/v1/orders?day={yesterday:%Y-%m-%d}&shop=berlin"]


def test_a_batch_is_posted_as_shown_and_the_answer_rejects_its_row(api, web):
    head, body = example("connectors-http.md", "idempotency-key").split("\n\n")
    request, *headers = head.splitlines()
    method, path = request.split()
    owner = {"customerId": api.customer("Acme", externalId="acme")}
    output = api.connector("output", "http", {"baseUrl": web.url, "signingSecret": SECRET}, **owner)
    columns = [{"key": "email"}, {"key": "pay", "type": "decimal"}]
    pipeline = api.pipeline(columns, output, destination={"options": {"endpoint": path}}, **owner)
    web.answers(answer := example("connectors-http.md", '"errors"').json)
    execution = api.deliver(pipeline, "email,pay\nada@example.com,10.5\n")

    (asked,) = web.requests
    assert (asked.method, asked.path, is_genuine(asked)) == (method, path, True)
    assert all(header.partition(":")[0] in asked.headers for header in headers)
    assert asked.body.decode() == body.strip().replace("8d1e0c6b2a47", asked.json["load"])
    assert api.errors(execution) == [(2, answer["errors"][0]["column"], "ada@example.com")]


def test_files_are_taken_and_written_by_their_paths(api, tmp_path):
    for region in ("north", "south"):
        (tmp_path / "incoming" / region).mkdir(parents=True)
        (tmp_path / "incoming" / region / "orders.csv").write_text(f"region\n{region}\n")
    source = api.connector("input", "folder", {"root": str(tmp_path), "settleSeconds": 0})
    output = api.connector("output", "folder", {"root": str(tmp_path)})
    fields = example("connectors-files.md", "incoming/").json
    fetch(api, api.pipeline([{"key": "region"}], output, inputConnectorId=source, **fields))
    assert [pl.read_parquet(path).rows() for path in tmp_path.glob("clean/people-*.parquet")] == [[("north",)]]


def test_the_mailbox_is_opened_with_a_refresh_token(api, mailbox, web):  # noqa: F811
    web.answers({"access_token": PASSWORD})
    message = EmailMessage()
    message["From"] = "ada@example.com"
    message.add_attachment(b"id\n1\n", "text", "csv", filename="orders.csv")
    mailbox.receive(message)
    own = {"imap.example.com": "127.0.0.1", "data@example.com": mailbox.user, "https://login.example.com": web.url}
    config = example("connectors-email.md", "refreshToken").filled(own).json
    source = api.connector("input", "email", config | {"port": mailbox.port, "caCertificate": mailbox.authority})
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source, source={"sender": "example.com"})
    assert fetch(api, pipeline)["counts"]["rowsLoaded"] == 1


def test_the_cursor_takes_only_new_rows(api, postgres):
    postgres.run("create schema shop; create table shop.orders (id int, updated_at timestamptz default now())")
    source = api.connector("input", "postgresql", postgres.config)
    pipeline = api.pipeline(COLUMNS, inputConnectorId=source, **example("connectors-databases.md", "cursorColumn").json)
    for number in (1, 2):
        postgres.run(f"insert into shop.orders values ({number})")
        assert fetch(api, pipeline)["counts"]["rowsLoaded"] == 1


def test_the_query_takes_its_variables_as_values(api, postgres):
    postgres.run("""create table orders (reference text, ordered_on date);
        insert into orders values ('2031-1', '2031-03-01'), ('2031-2', '2031-03-02'), ('2030-3', '2031-03-02')""")
    preview = api.post(
        "/v1/source-previews",
        connectorId=api.connector("input", "postgresql", postgres.config),
        source={"query": example("connectors-databases.md", "select * from orders")},
        variables=[{"name": "yesterday", "value": "2031-03-02"}, {"name": "year", "value": "2031"}],
    )
    assert preview["rows"] == [["2031-2", "2031-03-02"]]


def test_a_target_table_is_created_like_its_source(api, postgres, postgres_server):
    warehouse = postgres_server.fresh()
    postgres.run("create table orders (id int primary key)")
    pipeline = api.pipeline(
        COLUMNS,
        api.connector("output", "postgresql", warehouse.config),
        inputConnectorId=api.connector("input", "postgresql", postgres.config),
        source={"tableName": "orders"},
    )
    body = example("datasets.md", "datasetDetails").filled({"shop": postgres.name, "warehouse": warehouse.name}).json
    path = f"/v1/integration/continuous/projects/default/pipelines/{pipeline['id']}/datasets"
    status = api.get(api.http.post(path, json=body).headers["Location"])
    assert (status["status"], [table["status"] for table in status["tables"]]) == ("COMPLETED", ["CREATED"])
    assert warehouse.run("insert into copy.orders values (1) on conflict (id) do nothing returning id") == [(1,)]
