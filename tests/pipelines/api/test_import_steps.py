"""The import format's sources and steps, from the payload to the table."""

import pytest

from tests.pipelines.api.conftest import fault_paths

PATH = "/v1/sdk/import-pipeline"
LOAD = {"type": "load", "config": {"tableName": "homes"}}


@pytest.fixture
def imported(api, postgres):
    output = api.connector("output", "postgresql", postgres.config, alias="D2026A00002")

    def send(*steps, source=None, **more):
        source = source or {"connectionId": api.connector("input", "manual"), "type": "file"}
        payload = {"name": "Homes", "source": source, "destination": {"connectionId": "D2026A00002"}, "steps": steps}
        return api.get(f"/v1/pipelines/{api.post(PATH, **payload | more)['data']['pipelineId']}")

    send.output = output
    return send


def run(api, pipeline, **body):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions", **body))


def quality(rule, field, **params):
    return {"type": "quality", "config": {"rules": [{"field": field, "rule": rule, "params": params}]}}


@pytest.fixture
def homes_api(api, web):
    homes = [
        {"id": 1, "address": {"line1": "1 Elm St", "zip": "02134"}, "summary": {"built": 1950}},
        {"id": 2, "address": {"line1": "2 Elm St"}, "summary": {"built": 1960}},
        {"id": 3, "address": {}, "summary": {"built": 1970}},
    ]
    pages = {None: {"property": homes[:2], "pagetoken": "b"}, "b": {"property": homes[2:]}}
    others = {"/prices": [{"home": 2, "price": "9"}], "/more": [{"id": 4, "note": "late"}]}
    web.respond = lambda asked: others.get(asked.path) or pages[asked.query.get("pagetoken")]
    api.connector("input", "http", {"baseUrl": web.url}, alias="D2026A00003")
    paging = {"endpoint": "/homes", "paginated": True, "paginationKey": "pagetoken", "rootKey": "property"}
    return {"connectionId": "D2026A00003", "type": "api", "config": paging}


PAIRS = {"address.line1": "street", "address.zip": "zip", "summary.built": "built"}
MAPPING = {"type": "transform", "config": {"fieldMappings": [{"source": s, "target": t} for s, t in PAIRS.items()]}}


def test_a_paged_api_is_named_by_its_alias_and_its_screens_are_measured(api, imported, homes_api, postgres):
    pipeline = imported(MAPPING, LOAD, {"type": "reconcile"}, source=homes_api, category="Estates", tags=["mls"])
    execution = run(api, pipeline)
    assert (pipeline["category"], pipeline["tags"], execution["reconciled"]) == ("Estates", ["mls"], True)
    assert postgres.run("select id, zip from homes order by 1") == [("1", "02134"), ("2", None), ("3", None)]
    figures = ("name", "rowsComplete", "rowsPartial", "rowsEmpty", "completeness")
    assert [[screen[name] for name in figures] for screen in execution["screens"]] == [
        ["address", 1, 1, 1, 33.33],
        ["summary", 3, 0, 0, 100],
    ]


def test_a_custom_screen_map_comes_with_an_execution_and_holds_for_later_ones(api, imported, homes_api):
    pipeline = imported(MAPPING, LOAD, {"type": "reconcile", "config": {"mappingSource": "custom"}}, source=homes_api)
    assert run(api, pipeline)["code"] == "screen_map_missing"
    file = {"file": ("map.csv", b"Screen;Field\nPost;street\nPost;id\n")}
    given = api.wait(api.http.post(f"/v1/pipelines/{pipeline['id']}/executions", files=file).json())
    assert [(screen["name"], screen["rowsComplete"]) for screen in given["screens"]] == [("Post", 2)]
    api.http.delete(f"/v1/pipelines/{pipeline['id']}/marks")
    assert run(api, pipeline)["screens"] == given["screens"]
    api.http.delete(f"/v1/pipelines/{pipeline['id']}/marks")
    assert "no column" in run(api, pipeline, screenMap={"Post": ["stret"]})["message"]


def test_a_second_source_is_joined_by_its_keys_or_else_appended(api, imported, homes_api, postgres):
    plain = {"paginated": False, "rootKey": None}
    joined = {"type": "source", "config": {"endpoint": "/prices", "joinOn": {"id": "home"}} | plain}
    appended = {"type": "source", "config": {"endpoint": "/more"} | plain}
    assert run(api, imported(MAPPING, joined, appended, LOAD, source=homes_api))["counts"]["rowsLoaded"] == 4
    assert postgres.run("select id, price, note from homes order by 1") == [
        ("1", None, None),
        ("2", "9", None),
        ("3", None, None),
        ("4", None, "late"),
    ]


def test_a_payload_may_name_only_the_types_of_its_connections(api, imported, homes_api, postgres):
    source = {"type": "source", "config": {"connType": "API"} | homes_api["config"]}
    load = {"type": "load", "config": {"vendor": "POSTGRESQL", "schemaName": "mls", "tableName": "homes"}}
    payload = {"name": "Homes", "domain": "MLS", "steps": [source, load]}
    run(api, {"id": api.post(PATH, **payload)["data"]["pipelineId"]})
    assert postgres.run("select count(*) from mls.homes") == [(3,)]
    api.connector("output", "postgresql", postgres.config)
    assert fault_paths(api.http.post(PATH, json=payload)) == ["steps[1].config.connectionId"]


def test_a_table_is_copied_with_its_types(api, imported, postgres):
    postgres.run("create table old as select 7::bigint id, 1.25::numeric price, date '2031-01-02' sold")
    reader = api.connector("input", "postgresql", postgres.config)
    run(api, imported(LOAD, source={"connectionId": reader, "type": "database", "config": {"tableName": "old"}}))
    assert postgres.run("select * from homes") == postgres.run("select * from old")


def test_a_look_up_adds_fields_and_never_rows(api, imported, postgres):
    postgres.run("create table towns as values (1, 'Ayr', 'x'), (2, 'Bath', 'x'), (2, 'Bude', 'x')")
    names = {"tableName": "towns", "sourceField": "town", "lookupField": "column1", "selectFields": "column2"}
    lookup = {"type": "db_lookup", "config": {"connectionId": imported.output} | names}
    execution = api.deliver(imported(lookup, LOAD, errorConfig={"errorThreshold": 50}), "town\n1\n2\n3\n")
    assert (execution["counts"]["rowsRead"], api.errors(execution)) == (3, [(3, "town", "2")])
    assert postgres.run("select * from homes order by 1") == [("1", "Ayr"), ("3", None)]

    postgres.run("drop table towns")  # Rows that are fixed later meet the table as it was.
    fixes = {"cells": [{"row": 3, "column": "town", "value": "1"}]}
    api.wait(api.post(f"/v1/executions/{execution['id']}/children", fixes=fixes))
    assert postgres.run("select count(*) from homes where column2 = 'Ayr'") == [(2,)]


def test_nobody_looks_up_in_a_shared_connector(api, imported, postgres):
    shared = api.connector("output", "postgresql", postgres.config, shared=True)
    lookup = {"connectionId": shared, "tableName": "homes", "sourceField": "a", "lookupField": "a"}
    with pytest.raises(AssertionError, match="no pipeline reads from it"):
        imported({"type": "db_lookup", "config": lookup}, LOAD)


def test_an_alias_does_not_let_a_customer_choose_a_shared_table(api, new_key, postgres):
    api.connector("output", "postgresql", postgres.config, shared=True, alias="main")
    acme = api.using(new_key(api.customer("Acme")))
    source = {"connectionId": acme.connector("input", "manual"), "type": "file"}
    payload = {"name": "Homes", "source": source, "destination": {"connectionId": "main"}, "steps": [LOAD]}
    assert fault_paths(acme.http.post(PATH, json=payload)) == ["steps[0].config.tableName"]


def test_a_stage_is_replaced_each_time_and_counts_for_nothing(api, imported, postgres):
    stage = {"type": "stage", "config": {"schemaName": "staging", "tableName": "raw"}}
    whole = {"type": "transform", "config": {"rules": [{"field": "id", "rule": "to_integer"}]}}
    pipeline = imported(stage, whole, quality("deduplicate", "id"), LOAD, errorConfig={"errorThreshold": 50})
    api.deliver(pipeline, "id\n9\n")
    counts = api.deliver(pipeline, "id\n1\n1\nx\n")["counts"]
    assert [counts[name] for name in ("rowsLoaded", "rowsInserted", "rowsDeduplicated", "rowsRejected")] == [1] * 4
    assert postgres.run("select (select count(*) from staging.raw), count(*) from homes") == [(3, 2)]

    stage["config"] = {"schemaName": "public", "tableName": "homes"}
    assert api.deliver(imported(stage, LOAD), "id\n1\n")["code"] == "table_written_twice"


PRICES = "price\n" + "".join(f"{price}\n" for price in [*range(100, 120), 9000])


@pytest.mark.parametrize("method", ["iqr", "zscore"])
def test_an_outlier_is_a_warning_unless_it_is_to_be_rejected(api, imported, method):
    for params, loaded in [({}, 21), ({"action": "reject"}, 20)]:
        rule = quality("outlier_detection", "price", method=method, threshold=3, **params)
        execution = api.deliver(imported(rule, LOAD, errorConfig={"errorThreshold": 10}), PRICES)
        assert (execution["counts"]["rowsLoaded"], api.errors(execution)) == (loaded, [(22, "price", "9000")])


def test_a_delivery_that_is_too_empty_waits_for_a_person(api, imported):
    content = "id,zip\n1,a\n2, \n3,c\n4,d\n"
    enough, too_few = (imported(quality("completeness_check", "zip", threshold=least), LOAD) for least in (0.75, 80))
    assert api.deliver(enough, content)["status"] == "succeeded"
    held = api.deliver(too_few, content)
    assert (held["status"], "3 of 4" in held["message"]) == ("needs_review", True)
    loaded = api.wait(api.post(f"/v1/executions/{held['id']}/retry", goodRowsOnly=True))
    assert (loaded["counts"]["rowsLoaded"], len(loaded["warnings"])) == (4, 1)


def test_every_fault_is_named_with_the_nearest_valid_name(api, imported, homes_api):
    rules = [{"field": "a", "rule": "not_nul"}, {"field": "a"}]
    steps = [{"type": "validate", "config": {"rules": rules}}, quality("outlier_detection", "a", method="iq"), LOAD]
    source = homes_api | {"config": {"endpiont": "/homes"}}
    payload = {"name": "x", "catgory": "y", "source": source, "destination": {"connectionId": "gone"}, "steps": steps}
    faults = {fault["path"]: fault["message"] for fault in api.http.post(PATH, json=payload).json()["errors"]}
    assert {path: message.partition("Did you mean ")[2] for path, message in faults.items()} == {
        "catgory": '"category"?',
        "destination.connectionId": "",
        "source.config.endpiont": '"endpoint"?',
        "steps[0].config.rules[0].rule": '"not_null"?',
        "steps[0].config.rules[1].rule": "",
        "steps[1].config.rules[0].params.method": '"iqr"?',
    }


def test_a_dry_run_stores_nothing(api, imported, homes_api):
    payload = {"name": "Homes", "source": homes_api, "destination": {"connectionId": imported.output}, "steps": [LOAD]}
    answer = api.http.post(PATH, params={"dryRun": "true"}, json=payload)
    assert (answer.status_code, [step["type"] for step in answer.json()["data"]["steps"]]) == (200, ["source", "load"])
    assert api.get("/v1/pipelines")["results"] == []


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ({"frequency": "once", "startDate": "2041-07-01", "startTime": "02:00"}, "2041-06-30T17:00:00Z"),
        ({"frequency": "monthly", "startDate": "2041-07-01T00:00:00Z"}, "2041-07-01T00:00:00Z"),
        ({"frequency": "cron", "cronExpression": "30 9 * * *", "startDate": "2041-07-01"}, "2041-07-01T00:30:00Z"),
        ({"frequency": "daily", "startTime": "02:00"}, "T17:00:00Z"),
        ({"frequency": "once", "startTime": "00:00"}, "T15:00:00Z"),
    ],
)
def test_a_schedule_is_in_the_customers_time_zone_and_off_unless_enabled(api, imported, schedule, first):
    api.patch("/v1/customers/default", timezone="Asia/Tokyo")
    assert imported(LOAD, schedule=schedule)["nextRunAt"] is None
    assert imported(LOAD, schedule=schedule | {"isEnabled": True})["nextRunAt"].endswith(first)


def test_rules_take_the_names_and_formats_that_people_would_guess(api, imported, postgres):
    days = {
        "YYYY-MM-DD": "2024-03-05",
        "MM/dd/yyyy": "03/05/2024",
        "dd.mm.yy": "05.03.24",
        "DD-MON-YYYY": "05-MAR-2024",
        "YYYYMMDD": "20240305",
        "MMMM D, YYYY": "March 5, 2024",
        "yyyy-MM-dd'T'HH:mm:ss": "2024-03-05T00:00:00",
        "ISO": "2024-03-05",
    }
    rules = [(f"d{place}", "to_date", {"inputFormat": format}) for place, format in enumerate(days)]
    rules += [("price", "to_decimal", {"precision": 9, "scale": 2}), ("price", "to_decimal", {"precision": 2})]
    rules += [("zip", "pad_trim", {"length": 5, "padChar": 0, "direction": "LEFT"})]
    checks = [("code", "regex", {"pattern": "^ab$", "flags": "i"}), ("price", "range", {"minValue": 1, "max": None})]
    steps = [
        {"type": type, "name": None, "config": {"rules": [{"field": f, "rule": r, "params": p} for f, r, p in listed]}}
        for type, listed in [("transform", rules), ("validate", checks)]
    ]
    schedule = {"isEnabled": True, "frequency": "daily", "startTime": "2:00", "startDate": "", "timezone": "Asia/Tokyo"}
    pipeline = imported(*steps, LOAD, tags=None, schedule=schedule | {"cronExpression": "0 0 * * *"})
    header = [f"d{place}" for place in range(len(days))]
    content = "\n".join(map(";".join, [[*header, "price", "zip", "code"], [*days.values(), "1.25", "213", "AB"]]))
    assert api.deliver(pipeline, content)["message"] == "1 row loaded."
    assert pipeline["nextRunAt"].endswith("T17:00:00Z")
    assert postgres.run(f"select concat_ws(' ', {', '.join(header)}), zip from homes") == [
        (" ".join(["2024-03-05"] * len(days)), "00213")
    ]


def test_after_the_last_load_a_rule_may_only_observe(api, imported):
    check = {"type": "validate", "config": {"rules": [{"field": "n", "rule": "range", "params": {"max": 6}}]}}
    with pytest.raises(AssertionError, match="After the last load"):
        imported(LOAD, check)
    pipeline = imported(LOAD, quality("outlier_detection", "n", method="IQR"), quality("completeness_check", "n"))
    assert api.deliver(pipeline, "n\n5\n7\n")["message"] == "2 rows loaded."


def test_a_row_that_only_the_first_of_two_loads_takes_is_counted_once(api, imported):
    whole = {"type": "transform", "config": {"rules": [{"field": "id", "rule": "to_integer"}]}}
    pipeline = imported(
        {"type": "load", "config": {"tableName": "raw"}}, whole, LOAD, errorConfig={"errorThreshold": 60}
    )
    counts = api.deliver(pipeline, "id\n1\nx\n")["counts"]
    assert [counts[name] for name in ("rowsRead", "rowsLoaded", "rowsRejected")] == [2, 1, 1]
