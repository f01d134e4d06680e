import json
import os
import random
import subprocess
from pathlib import Path

from tests.benchmarks.bench import SEED, benchmark, show, timed
from tests.support.web_server import Answer, running_web_server

RECORDS, PAGE_SIZE = 200_000, 1_000
TYPES = {
    "id": "integer",
    "status": "string",
    "ordered_at": "datetime",
    "gift": "boolean",
    "note": "string",
    "total.amount": "decimal",
    "total.currency": "string",
    "customer.id": "integer",
    "customer.name": "string",
    "customer.email": "string",
    "customer.address.city": "string",
    "customer.address.postcode": "string",
    "lines": "string",
}
FACTS = """
    select count(*), sum(id), round(sum(total__amount)::numeric, 2), count(note), count(*) filter (where gift),
        max(ordered_at), count(distinct customer__address__postcode), sum(jsonb_array_length(lines::jsonb))
    from orders
"""


def nested_orders(count):
    chance = random.Random(SEED)
    for number in range(1, count + 1):
        customer = chance.randrange(50_000)
        address = {"city": chance.choice(["Köln", "Oslo", "São Paulo"]), "postcode": f"{chance.randrange(10**5):05}"}
        yield {
            "id": number,
            "status": chance.choice(["open", "paid", "shipped"]),
            "ordered_at": f"2026-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}T10:{number % 60:02}:00Z",
            "gift": chance.random() < 0.1,
            "note": chance.choice([None, None, 'Ring "twice", then wait']),
            "total": {"amount": chance.randrange(10**6) / 100, "currency": "EUR"},
            "customer": {
                "id": customer,
                "name": f"Kim {customer}",
                "email": f"{customer}@example.com",
                "address": address,
            },
            "lines": [{"sku": f"A-{chance.randrange(999)}", "quantity": 2} for _ in range(chance.randint(1, 3))],
        }


def _load(bench, url):
    api, database = bench.api, bench.postgres.fresh()
    keys = {path: path.replace(".", "__") for path in TYPES}
    pipeline = api.pipeline(
        [{"key": keys[path], "type": kind} for path, kind in TYPES.items()],
        api.connector("output", "postgresql", database.config),
        inputConnectorId=api.connector("input", "http", {"baseUrl": url}),
        source={"endpoint": "/orders", "paging": {"type": "token", "tokenPath": "next", "parameter": "cursor"}},
        mappings=[{"source": path, "target": key} for path, key in keys.items()],
        destination={"tableName": "orders"},
    )
    execution = {}
    seconds = timed(lambda: execution.update(api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"), 600)))
    assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", RECORDS), execution["message"]
    return seconds, database.run(FACTS)


@benchmark
def api(bench):
    records, pages, own, peer = list(nested_orders(RECORDS)), {}, [], []
    for start in range(0, RECORDS, PAGE_SIZE):
        end = start + PAGE_SIZE
        pages[str(start)] = json.dumps(
            {"data": records[start:end], "next": str(end) if end < RECORDS else None}
        ).encode()
    with running_web_server() as web:
        web.respond = lambda asked: Answer(
            pages[asked.query.get("cursor", "0")], 200, {"Content-Type": "application/json"}
        )
        for _ in range(3):
            seconds, facts = _load(bench, web.url)
            own.append(seconds)
            if python := os.environ.get("DLT_PYTHON"):
                database, script = bench.postgres.fresh(), Path(__file__).with_name("peer_dlt_api.py")
                peer.append(float(subprocess.check_output([python, script, web.url, database.url])))
                assert database.run(FACTS) == facts
        show("200,000 nested records from a paged API into PostgreSQL", own, ("dlt", peer) if peer else None)
        with bench.watching_memory():
            _load(bench, web.url)
