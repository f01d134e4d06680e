"""Each step of the engine by itself, between a read and a load. `read` is those two alone."""

from functools import partial

import polars as pl
import yaml

from pipelines.engine.schema import as_arrived
from pipelines.engine.steps.base import steps as registry
from tests.benchmarks.loads import TABLE, as_csv, count_in, good_orders, raw_copy, uploaded
from tests.benchmarks.matrix import Case, Figure, group, lacking
from tests.support.web_server import running_web_server

USUAL = 50_000
_NAME, _SAME_ID = {"column": "customer"}, [{"left": "id", "right": "id"}]
# By step: its options, and the rows that it gives for each that it takes. Two rows share a `pair`.
STEPS = {
    "read": (None, 1),
    "load": ({"tableName": "second"}, 1),
    "among": ({"negated": True}, 1),
    "api_pages": ({"key": "tags"}, 1),
    "as_read": ({"trimStart": True, "trimEnd": True, "fillWith": "none"}, 1),
    "ask_api": ({"request": {"endpoint": "/orders"}}, 1),
    "check": ({"checks": [_NAME | {"check": {"required": True, "pattern": r"^\S+ ", "maxLength": 40}}]}, 1),
    "completeness": (_NAME | {"leastPercent": 90}, 1),
    "compute": ({"columns": [{"name": "total", "expression": "round(amount * quantity / 3, 2)"}]}, 1),
    "constant": (_NAME | {"value": "Acme"}, 1),
    "convert": ({"conversions": [{"column": "amount", "type": "decimal"}, {"column": "id", "type": "integer"}]}, 1),
    "decode_json": ({"column": "response"}, 1),
    "deduplicate": ({"keys": ["pair"]}, 0.5),
    "default": (_NAME | {"value": "Unknown"}, 1),
    "distinct": ({"columns": ["pair"]}, 0.5),
    "expect": ({"rows": True}, 1),
    "extract": (_NAME | {"pattern": r"^(\S+)"}, 1),
    "filter": ({"filters": [{"column": "side", "operator": "equals", "value": "0"}]}, 0.5),
    "flatten": ({}, 4),
    "formula": ({"column": "amount", "expression": 'ROUND("amount" * "quantity" / 3, 2)'}, 1),
    "group": ({"keys": ["pair"], "aggregates": [{"name": "total", "function": "sum", "column": "amount"}]}, 0.5),
    "infer_types": ({}, 1),
    "join": (_NAME | {"columns": ["amount"]}, 1),
    "join_tables": ({"keys": _SAME_ID}, 1),
    "keep_best": ({"keys": ["pair"], "orderBy": ["amount"]}, 0.5),
    "keep_newest": ({"keys": ["pair"], "sortKeys": ["id"]}, 0.5),
    "letter_case": (_NAME | {"case": "title"}, 1),
    "look_up": ({"keys": _SAME_ID}, 1),
    "map": ({"mappings": [{"source": "Customer", "target": "name"}], "keepUnmapped": True}, 1),
    "outliers": ({"column": "amount"}, 1),
    "pad": ({"column": "id", "length": 12, "padChar": "0"}, 1),
    "reconcile": ({}, 1),
    "replace": (_NAME | {"find": "[aeiou]", "replaceWith": "_", "regex": True}, 1),
    "replace_values": ({"replacements": [_NAME | {"old": "Noor Berg", "new": "N. Berg"}]}, 1),
    "screens": ({"screens": {"Order": ["customer", "amount"]}}, 1),
    "select_columns": ({"exclude": ["side"], "cleanNames": True}, 1),
    "sort": ({"by": [{"column": "amount"}]}, 1),
    "split": (_NAME | {"part": -1}, 1),
    "trim": (_NAME, 1),
    "union": ({}, 2),
    "unique": ({"keys": ["id"]}, 1),
    "value_mapping": (_NAME | {"values": {"noor berg": "N. Berg"}}, 1),
    "where": ({"condition": "side = 0 AND amount > 0"}, 0.5),
    "window": ({"name": "total", "function": "sum", "column": "amount", "partitionBy": ["pair"]}, 1),
}
_AFTER_THE_LOAD = ("expect", "reconcile", "screens")
_KEPT = {name: name for name in ("customer", "amount")} | {as_arrived(name): name for name in ("amount", "quantity")}
_MAP = ("map", {"mappings": [{"source": source, "target": target} for target, source in _KEPT.items()]})
_PREPARED_BY = {"formula": _MAP, "join": _MAP} | {
    name: (earlier, STEPS[earlier][0]) for name, earlier in (("flatten", "decode_json"), ("outliers", "convert"))
}
_TIDY = {"mappings": [{"source": name, "target": name} for name in ("customer", "amount")]}
_USUAL_ROWS = {"ask_api": 100}
_JSON = {"response": pl.format('{{"order": {{"number": {}}}, "tags": ["a", "b"]}}', "id")}
_FURTHER_COLUMNS = {"ask_api": {"endpoint": "id"}} | dict.fromkeys(("api_pages", "decode_json", "flatten"), _JSON)


def _rows(name, rows):
    place = pl.int_range(rows)
    frame = good_orders(rows).select("customer", "quantity", "amount", id=place, pair=place // 2, side=place % 2)
    return frame.with_columns(**_FURTHER_COLUMNS.get(name, {}))


def _action(step, **options):
    return {"action": f"HEADRACE_{step.upper()}", "options": options}


def _pipeline(bench, name, frame, web):
    api, options = bench.api, STEPS[name][0]
    source = api.connector("input", "manual")
    chain = {"Read": _action("read", connector=source)}
    if 2 in registry[name].input_counts:
        other, labels = api.connector("input", "manual"), frame.select("id", label="customer")
        api.upload(other, as_csv((frame.with_columns(side=2) if name == "among" else labels).reverse()))
        chain["Other"] = _action("read", connector=other) | {"is_successor": False}
        options = options | {"other_inputs": ["((step:Other))"]}
    if name in ("load", "ask_api"):
        connector = bench.output if name == "load" else api.connector("input", "http", {"baseUrl": web.url})
        options = options | {"connector": connector}
    if earlier := _PREPARED_BY.get(name):
        chain["Prepare"] = _action(earlier[0], **earlier[1])
    own = {} if options is None else {"Step": _action(name, **options)}
    if "Other" in chain:
        own["Step"]["context"] = "Read"
    if earlier is _MAP:
        own["Tidy"] = _action("map", **_TIDY)
    load = {"Load": _action("load", connector=bench.output, tableName=TABLE)}
    chain |= load | own if name in _AFTER_THE_LOAD else own | load
    api.post("/v1/yaml-imports", yaml=yaml.safe_dump({"name": source, "steps": chain}, sort_keys=False))
    return {"inputConnectorId": source}


@group
def steps(bench, servers):
    web = servers.enter_context(running_web_server())
    web.answers({"paid": True})

    def run(name, rows):
        bench.database.run(f"drop table if exists {TABLE}, second")
        frame = _rows(name, rows)
        usage = uploaded(bench, _pipeline(bench, name, frame, web), as_csv(frame), rowsRejected=0)
        assert (count := count_in(bench.database)) == rows * STEPS[name][1], count
        return Figure(usage, raw_copy(bench, frame))

    yield from lacking(registry, STEPS)
    for name in STEPS:
        yield Case(name, _USUAL_ROWS.get(name, USUAL), partial(run, name))
