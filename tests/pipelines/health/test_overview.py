from django.db import connection
from django.test.utils import CaptureQueriesContext

from pipelines.health.tasks import forget_expired_rows
from pipelines.retention.expiring import expire
from tests.pipelines.health.conftest import BAD, COLUMNS, people
from tests.support.visitor import Visitor
from tests.support.web_server import Answer

LENIENT = {"errorConfig": {"errorThreshold": 50}}


def waiting(api):
    return [(each["id"], each["reason"]) for each in reversed(api.get("/v1/waiting")["results"])]


def states(api, **query):
    return [(each["name"], each["state"]) for each in api.get("/v1/customer-health", **query)["results"]]


def test_each_stopped_delivery_waits_until_it_is_run_again_or_discarded(api):
    pipeline = api.pipeline(COLUMNS)
    api.pipeline(COLUMNS, inputConnectorId=pipeline["inputConnectorId"], name="Twin")
    first, twin = api.upload(pipeline["inputConnectorId"], BAD)
    api.upload(pipeline["inputConnectorId"], people(3))
    assert waiting(api) == [(first["id"], "needs_review"), (twin["id"], "needs_review")]

    again = api.post(f"/v1/executions/{first['id']}/retry")
    assert waiting(api) == [(twin["id"], "needs_review"), (again["id"], "needs_review")]
    assert 'headrace_executions_waiting{reason="needs_review"} 2.0' in api.http.get("/metrics").text
    for each in (again, twin):
        api.post(f"/v1/executions/{each['id']}/discard")
    assert waiting(api) == []


def test_of_fetches_that_fail_the_last_waits_until_one_works(api, web):
    web.answers(Answer("gone", 404), Answer("gone", 404), [])
    source = api.connector("input", "http", {"baseUrl": web.url})
    run = f"/v1/pipelines/{api.pipeline(COLUMNS, inputConnectorId=source, source={'endpoint': '/p'})['id']}/executions"
    api.post(run)
    last = api.post(run)
    assert waiting(api) == [(last["id"], "failed")]
    api.post(run)
    assert waiting(api) == []


def test_rejected_rows_wait_until_they_are_fixed_dismissed_or_expired(clock, api):
    pipeline = api.pipeline(COLUMNS, **LENIENT)
    fixed, dismissed, expired = (api.deliver(pipeline, BAD + f"{n},,\n")["id"] for n in range(3))
    assert waiting(api) == [(id, "rejected_rows") for id in (fixed, dismissed, expired)]

    api.post(f"/v1/executions/{fixed}/children", fixes={"cells": [{"row": 3, "column": "id", "value": "2"}]})
    api.http.post(f"/v1/waiting/{dismissed}/dismiss").raise_for_status()
    assert waiting(api) == [(expired, "rejected_rows")]
    clock.go(days=400)
    expire()
    forget_expired_rows()
    assert waiting(api) == []


def test_customers_come_worst_first_and_each_sees_only_itself(api, staff, new_key):
    assert "From a customer’s file to clean rows" in Visitor(staff).open("/").text
    ids = {name: api.customer(name) for name in ("Acme", "<b>Birch", "Cedar", "Dune")}
    api.deliver(api.pipeline(COLUMNS, customerId=ids["Acme"]), people(6))
    api.deliver(api.pipeline(COLUMNS, customerId=ids["<b>Birch"], **LENIENT), BAD)
    stopped = api.deliver(api.pipeline(COLUMNS, customerId=ids["Cedar"]), BAD)
    assert states(api, limit=3) == [("Cedar", "needs_review"), ("<b>Birch", "rejected_rows"), ("Acme", "healthy")]
    rest = api.get(api.get("/v1/customer-health", limit=3)["next"])
    assert ({each["state"] for each in rest["results"]}, rest["next"]) == ({"no_pipelines"}, None)
    assert states(api, q="BIR") == states(api, state="rejected_rows") == [("<b>Birch", "rejected_rows")]
    assert api.http.get("/v1/customer-health?limit=many").status_code == 400

    cedar = api.using(new_key(customer=ids["Cedar"]))
    (own,) = cedar.get("/v1/customer-health")["results"]
    assert (own["days"][-1]["rows"], round(own["days"][-1]["errorRate"], 1)) == (2, 16.7)
    assert states(cedar, customerId=ids["Acme"]) == []
    assert waiting(cedar) == [(stopped["id"], "needs_review")]

    sam = Visitor(staff).open("/")
    assert sam.page.xpath("//*[@aria-label='Customers']//td[1]/a/text()") == ["Cedar", "<b>Birch", "Acme", "Dune"]
    assert "2 of 3 customers need attention." in sam.text
    assert sam.page.xpath("//*[@class='concerns']/a/@href")[0] == f"/executions/{stopped['id']}"
    assert "Cedar" not in sam.open(f"/health?customer={ids['<b>Birch']}").text
    (dismiss,) = sam.page.xpath("//form[contains(@action, '/dismiss')]/@action")
    assert "Nothing here needs attention." in sam.post(dismiss, {"show": "rejected_rows"}).text


def test_a_pipeline_that_could_not_follow_its_model_is_listed(api, staff):
    pipeline = api.pipeline(COLUMNS)
    api.patch(f"/v1/tdms/{pipeline['tdmId']}", columns=[*COLUMNS, {"key": "plan", "required": True}])
    assert [state for _, state in states(api)] == ["outdated"]
    assert "It could not follow" in Visitor(staff).open("/health").text


def test_the_home_page_asks_no_more_for_more_customers(api, staff):
    asked = []
    for name in "ABC":
        api.deliver(api.pipeline(COLUMNS, customerId=api.customer(name)), BAD)
        with CaptureQueriesContext(connection) as queries:
            assert staff.get("/").status_code == 200
        asked.append(len(queries))
    assert asked[0] == asked[-1]
