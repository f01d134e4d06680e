"""Each input into PostgreSQL, an upload into each output, and each load mode in each database."""

import io
import secrets
import sqlite3
from contextlib import closing, contextmanager
from email.message import EmailMessage
from functools import cache, partial
from types import SimpleNamespace
from typing import get_args

import polars as pl
from python_calamine import CalamineWorkbook

from config.core.destinations import Mode
from connectors.kinds.base import kinds
from tests.benchmarks.loads import (
    TABLE,
    as_csv,
    awaited,
    count_in,
    fetched,
    good_orders,
    into_postgres,
    loaded,
    raw_copy,
    uploaded,
)
from tests.benchmarks.matrix import Case, Figure, group, lacking
from tests.benchmarks.orders import COLUMNS
from tests.support import buckets, dovecot, file_servers, mariadb, smtp
from tests.support.web_server import Answer, running_web_server

USUAL, USUAL_FOR_SLOW_SERVERS = 30_000, 10_000
_SLOW_SERVERS = ("email", "smtp", "http", "mysql")
_PAGE_ROWS = 1_000
_BUCKETS = {
    "s3": (buckets.running_s3, buckets.S3Bucket),
    "azure": (buckets.running_azure, buckets.AzureContainer),
    "gcs": (buckets.running_gcs, buckets.GcsBucket),
}
_FILE_SERVERS = {"sftp": file_servers.running_sftp, "ftp": file_servers.running_ftp}
_STORES = ("folder", *_FILE_SERVERS, *_BUCKETS)
_DATABASES = ("postgresql", "mysql", "sqlite")
_ROWS_IN = {
    "csv": lambda file: pl.read_csv(file, infer_schema=False).height,
    "jsonl": lambda file: file.getvalue().count(b"\n"),
    "parquet": lambda file: pl.read_parquet(file).height,
    "xlsx": lambda file: CalamineWorkbook.from_filelike(file).get_sheet_by_index(0).height - 1,
}


class Places:
    """Starts a server when a case first needs it."""

    def __init__(self, bench, servers):
        self.bench, self.api = bench, bench.api
        self.running = cache(lambda start, *arguments: servers.enter_context(start(*arguments)))
        self.fixture = cache(lambda fixture, *arguments: self.running(contextmanager(fixture.__wrapped__), *arguments))

    def store(self, kind):
        """An empty one."""
        name = f"bench-{secrets.token_hex(4)}"
        if kind in _BUCKETS:
            return _BUCKETS[kind][1](self.running(_BUCKETS[kind][0]), name)
        (folder := self.bench.folder / name).mkdir()
        config = self.running(_FILE_SERVERS[kind], folder).config if kind in _FILE_SERVERS else {"root": str(folder)}
        return SimpleNamespace(
            config=config | {"settleSeconds": 0},
            put=lambda path, content: (folder / path).write_bytes(content),
            files=lambda: {path.name: path.read_bytes() for path in folder.iterdir()},
        )

    def database(self, kind):
        """An empty one, and its output connector."""
        if kind != "sqlite":
            database = (self.fixture(mariadb.mariadb_server) if kind == "mysql" else self.bench.postgres).fresh()
            return database, self.api.connector("output", kind, database.config)
        output = self.api.connector("output", kind)

        def run(statement):
            (path,) = self.bench.server.data.glob(f"**/{output}/*.sqlite3")
            with closing(sqlite3.connect(path)) as connection:
                return connection.execute(statement).fetchall()

        return SimpleNamespace(run=run), output


def _from_store(places, kind, frame):
    (store := places.store(kind)).put("orders.csv", as_csv(frame))
    return store.config, {}


def _from_database(places, kind, frame):
    database, output = places.database(kind)
    filling = places.api.pipeline(COLUMNS, output, destination={"tableName": TABLE})
    uploaded(places.bench, filling, as_csv(frame), rowsLoaded=frame.height)
    return database.config, {"tableName": TABLE}


def _from_mailbox(places, kind, frame):
    mailbox, message = dovecot.mailbox.__wrapped__(places.fixture(dovecot.dovecot)), EmailMessage()
    message["From"] = "shop@example.com"
    message.add_attachment(as_csv(frame), "text", "csv", filename="orders.csv")
    mailbox.receive(message)
    return mailbox.config, {"sender": "shop@example.com"}


def _from_api(places, kind, frame):
    web = places.running(running_web_server)
    pages = {str(number): page.write_json() for number, page in enumerate(frame.iter_slices(_PAGE_ROWS), 1)}
    web.respond = lambda asked: Answer(pages.get(asked.query["page"], "[]"), 200, {"Content-Type": "application/json"})
    return {"baseUrl": web.url}, {"endpoint": "/orders", "paging": {"type": "page"}}


# Each puts the rows where its kind takes them from, and gives the connector's config and the pipeline's source.
FETCHED = dict.fromkeys(_STORES, _from_store) | dict.fromkeys(_DATABASES[:2], _from_database)
FETCHED |= {"email": _from_mailbox, "http": _from_api}


def _usual(kind):
    return USUAL_FOR_SLOW_SERVERS if kind in _SLOW_SERVERS else USUAL


def _kinds(direction):
    return [name for name, kind in kinds.items() if direction in kind.directions]


@group
def inputs(bench, servers):
    places, api = Places(bench, servers), bench.api

    def fetch(kind, rows):
        config, source = FETCHED[kind](places, kind, frame := good_orders(rows))
        pipeline = into_postgres(bench, inputConnectorId=api.connector("input", kind, config), source=source)
        usage = fetched(bench, pipeline, rowsLoaded=rows)
        assert count_in(bench.database) == rows
        return Figure(usage, raw_copy(bench, frame))

    def push(rows):
        secret, content = secrets.token_hex(16), as_csv(frame := good_orders(rows))
        into_postgres(bench, inputConnectorId=(source := api.connector("input", "push", {"secret": secret})))
        send = partial(api.using(secret).http.post, f"/v1/connectors/{source}/pushes", content=content)
        usage = awaited(bench, lambda: send().raise_for_status().json()["executions"][0], rowsLoaded=rows)
        assert count_in(bench.database) == rows
        return Figure(usage, raw_copy(bench, frame))

    yield from lacking(_kinds("input"), ["manual", "push", *FETCHED])
    yield Case("manual", USUAL, lambda rows: loaded(bench, good_orders(rows)))
    yield Case("push", USUAL, push)
    for kind in FETCHED:
        yield Case(kind, _usual(kind), partial(fetch, kind))


def _to_store(places, kind, ending="csv"):
    store, name = places.store(kind), f"orders.{ending}"
    output = places.api.connector("output", kind, store.config)
    return output, {"options": {"path": name}}, lambda: _ROWS_IN[ending](io.BytesIO(store.files()[name]))


def _to_database(places, kind):
    database, output = places.database(kind)
    return output, {"tableName": TABLE}, lambda: count_in(database)


def _to_mail(places, kind):
    office = places.fixture(smtp.smtp, None)

    def count():
        (attachment,) = office.received.pop()[1].iter_attachments()
        return _ROWS_IN["csv"](io.BytesIO(attachment.get_payload(decode=True)))

    return places.api.connector("output", kind, office.config), {"options": {"to": ["shop@example.com"]}}, count


def _to_api(places, kind):
    (web := places.running(running_web_server)).answers({})
    web.requests.clear()
    output = places.api.connector("output", kind, {"baseUrl": web.url, "signingSecret": secrets.token_hex(16)})
    return output, {"options": {"endpoint": "/orders"}}, lambda: sum(len(asked.json["rows"]) for asked in web.requests)


# Each gives a connector, the pipeline's destination, and a way to count the rows that arrived.
OUTPUTS = dict.fromkeys(_DATABASES, _to_database) | dict.fromkeys(_STORES, _to_store)
OUTPUTS |= {"smtp": _to_mail, "http": _to_api}
OUTPUTS |= {f"folder, as {ending}": partial(_to_store, ending=ending) for ending in _ROWS_IN if ending != "csv"}


@group
def outputs(bench, servers):
    places = Places(bench, servers)

    def run(name, rows):
        (output, destination, count), frame = OUTPUTS[name](places, name.partition(",")[0]), good_orders(rows)
        pipeline = bench.api.pipeline(COLUMNS, output, destination=destination)
        usage = uploaded(bench, pipeline, as_csv(frame), rowsLoaded=rows)
        assert count() == rows
        return Figure(usage, raw_copy(bench, frame))

    yield from lacking(_kinds("output"), OUTPUTS)
    for name in OUTPUTS:
        yield Case(name, _usual(name), partial(run, name))


_KEY = {"keyFields": ["order_id"]}
# By mode: its settings, and the table's rows after the second delivery, in tenths of a delivery.
MODES = {
    "append": ({}, 20),
    "upsert": (_KEY, 11),
    "replace": ({}, 10),
    "replace_window": ({"windowColumn": "order_id"}, 11),
    "sync": (_KEY | {"absentRows": "delete"}, 10),
}


@group
def modes(bench, servers):
    """The second delivery into a table. A tenth of its rows are new, a tenth have changed, and a tenth have gone."""
    places = Places(bench, servers)

    def run(kind, mode, rows):
        (database, output), (settings, tenths) = places.database(kind), MODES[mode]
        pipeline = bench.api.pipeline(COLUMNS, output, destination={"tableName": TABLE, "mode": mode} | settings)
        both = good_orders(rows + rows // 10)
        uploaded(bench, pipeline, as_csv(both.head(rows)), rowsLoaded=rows)
        second = both.tail(rows).with_columns(pl.col("quantity") + (pl.col("order_id") % 10 == 0))
        usage = uploaded(bench, pipeline, as_csv(second), rowsLoaded=rows)
        assert count_in(database) == rows * tenths // 10
        return Figure(usage, raw_copy(bench, second))

    yield from lacking(get_args(Mode), MODES)
    for kind in _DATABASES:
        for mode in MODES:
            yield Case(f"{kind}, {mode}", 5_000 if kind == "mysql" else 20_000, partial(run, kind, mode))
