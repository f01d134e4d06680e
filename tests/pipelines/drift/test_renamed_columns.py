"""A feed changes its header."""

import pytest
from celery.canvas import Signature
from django.utils import timezone

from pipelines.models import Delivery
from tests.pipelines.drift.conftest import now, people, proposals
from tests.support.visitor import Visitor

COLUMNS = [{"key": "id", "type": "integer"}, {"key": "email", "type": "email"}]
MAPPINGS = [{"source": "Person ID", "target": "id"}, {"source": "Email", "target": "email"}]
OLD, NEW = "Person ID,Email", "Person ID,Contact"


@pytest.fixture
def working(api, output):
    def build(mode="append", **more):
        pipeline = api.pipeline(COLUMNS, output, **{"mappings": MAPPINGS, "destination": {"mode": mode}} | more)
        assert api.deliver(pipeline, people(OLD, 1))["status"] == "succeeded"
        return pipeline

    return build


@pytest.fixture
def ids(postgres):
    return lambda: [id for (id,) in postgres.run("select id from people where email is not null order by ctid")]


def test_order_case_and_spacing_just_work_and_a_new_column_is_noted_once(api, output, ids):
    pipeline = api.pipeline(COLUMNS, output, mappings=MAPPINGS)
    assert api.deliver(pipeline, "Person ID,Email,Fax\n1,a@example.com,\n")["warnings"] == []
    moved = api.deliver(pipeline, "\ufeffEMAIL ,Note,fax,person\u00a0id\nb@example.com,x,,2\n")
    assert moved["warnings"] == ['New in this delivery, and not loaded: "Note".']
    assert api.deliver(pipeline, "e-mail,Note,Fax,person_id\nc@example.com,x,,3\n")["warnings"] == []
    bad = api.deliver(pipeline, "e-mail,Note,Fax,person_id\nnone,x,,4\n")
    assert (bad["problems"][0]["source"], api.errors(bad)) == ("e-mail", [(2, "email", "none")])
    assert (ids(), now(api, pipeline)["version"]) == ([1, 2, 3], 1)


@pytest.mark.parametrize(("mode", "left"), [("append", [1, 2, 3, 4]), ("replace", [4])])
def test_one_acceptance_makes_a_version_and_replays_all_in_order(api, working, accept, ids, mode, left):
    pipeline = working(mode)
    waiting = [api.deliver(pipeline, people(NEW, id)) for id in (2, 3, 4)]
    assert '"Email" seems to be called "Contact"' in waiting[0]["message"]
    assert waiting[0]["repair"]["columns"][0]["examples"] == ["user1@example.com"]
    assert waiting[0]["repair"]["candidates"] == [{"header": "Contact", "examples": ["user2@example.com"]}]

    replays = accept(waiting[1])
    assert [(each["deliveryId"], each["status"]) for each in replays] == [
        (each["deliveryId"], "succeeded") for each in waiting
    ]
    assert replays[0]["warnings"] == []
    assert [each["source"] for each in now(api, pipeline)["mappings"]] == ["Person ID", "Contact"]
    for each in waiting:
        assert api.wait(each)["repair"] is None
        assert api.http.post(f"/v1/executions/{each['id']}/repair", json={}).json()["code"] == "taken_over"
    assert (ids(), now(api, pipeline)["version"]) == (left, 2)


def test_earlier_headers_still_load_until_the_mapping_takes_one_back(api, working, accept, ids):
    pipeline = working()
    accept(api.deliver(pipeline, people(NEW, 2)))
    accept(api.deliver(pipeline, people("Person ID,Mail address", 3)))
    for id, header in enumerate([OLD, NEW], 4):
        assert api.deliver(pipeline, people(header, id))["warnings"] == []
    api.patch(f"/v1/pipelines/{pipeline['id']}", mappings=MAPPINGS)
    api.deliver(pipeline, people(OLD, 6))
    assert ids() == [1, 2, 3, 4, 5, 6]


def test_the_wizard_knows_a_column_by_its_earlier_header(api, staff, working, accept):
    pipeline = working()
    accept(api.deliver(pipeline, people(NEW, 2)))
    api.deliver(pipeline, people("person_id,Email", 3))
    visitor = Visitor(staff).post(f"/pipelines/{pipeline['id']}/edit")
    visitor.open(visitor.path.rpartition("/")[0] + "/mapping")
    assert {"person_id", "Email"} <= set(visitor.page.xpath("//option[@selected]/@value"))
    assert "has no column" not in visitor.text


def test_discarded_superseded_and_otherwise_waiting_deliveries_stay_out(api, working, accept, ids):
    pipeline = working()
    superseded = api.deliver(pipeline, people(NEW, 2))
    api.deliver(pipeline, people(OLD, 2))
    api.post(f"/v1/executions/{api.deliver(pipeline, people(NEW, 3))['id']}/discard")
    api.deliver(pipeline, people(OLD, 4, "five"))
    api.deliver(pipeline, people("Number,Email", 6))
    assert len(accept(api.deliver(pipeline, people(NEW, 7)))) == 1
    assert (ids(), api.wait(superseded)["status"]) == ([1, 2, 7], "needs_review")


def test_an_older_delivery_that_is_accepted_still_needs_its_confirmation(api, working, accept, ids):
    pipeline = working("replace")
    older = api.deliver(pipeline, people(NEW, 2))
    api.deliver(pipeline, people(OLD, 3))
    assert ([each["code"] for each in accept(older)], ids()) == (["older_delivery"], [3])


@pytest.mark.parametrize(("header", "version"), [("Contact", 2), ("Mail", 3)])
def test_a_repair_from_before_another_one_still_works(api, working, accept, ids, header, version):
    pipeline = working()
    left_waiting = api.deliver(pipeline, people(f"Person ID,{header}", 2))
    api.deliver(pipeline, people(OLD, 3))
    accept(api.deliver(pipeline, people(NEW, 4)))
    accept(left_waiting)
    api.deliver(pipeline, people(OLD, 5))
    assert (ids(), now(api, pipeline)["version"]) == ([1, 3, 4, 2, 5], version)


def test_a_delivery_in_the_queue_gets_the_repair_and_keeps_its_turn(api, working, accept, ids):
    pipeline = working()
    waiting = api.deliver(pipeline, people(NEW, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Signature, "apply_async", lambda *_, **__: None)
        (queued,) = api.upload(pipeline["inputConnectorId"], people(NEW, 3))
    accept(waiting)
    assert (api.wait(queued, 5)["status"], ids()) == ("succeeded", [1, 2, 3])


def test_a_dropped_column_gets_no_proposal_and_a_person_may_choose(api, working, accept, ids):
    pipeline = working()
    waiting = api.deliver(pipeline, "Person ID,Town,Manager phone\n2,Oslo,555\n")
    assert proposals(waiting) == {"Email": None}
    assert '("Town" and "Manager phone") is clearly "Email"' in waiting["message"]
    for columns in ({}, {"Email": "Person ID"}, {"Email": "Fax"}, {"Fax": "Town"}):
        assert api.http.post(f"/v1/executions/{waiting['id']}/repair", json={"columns": columns}).status_code == 400
    assert now(api, pipeline)["version"] == 1
    (replay,) = accept(waiting, columns={"Email": "Town"})
    assert (replay["code"], now(api, pipeline)["mappings"][1]["source"]) == ("all_rows_rejected", "Town")


def test_names_and_types_must_do_once_the_last_delivery_has_expired(api, working):
    pipeline = working()
    Delivery.unscoped.update(expired_at=timezone.now())
    waiting = api.deliver(pipeline, people("Person number,Courriel", 2, 3))
    assert proposals(waiting) == {"Person ID": "Person number", "Email": "Courriel"}
    assert waiting["repair"]["columns"][0]["examples"] == []


def test_formulas_filters_and_pinned_spellings_follow_the_rename(api, output, accept, postgres):
    columns = [{"key": "day", "type": "date"}, {"key": "due", "type": "date"}, {"key": "label"}]
    mappings = [
        {"source": "Day", "target": "day"},
        {"target": "due", "transformations": [{"type": "formula", "expression": "DATE(day)  + 1"}]},
        {"source": "Name", "target": "label", "transformations": [{"type": "join", "columns": ["Day"]}]},
    ]
    filters = [{"column": "Day", "operator": "is_not_empty"}, {"operator": "formula", "value": "\"Day\" <> 'Day'"}]
    pipeline = api.pipeline(columns, output, mappings=mappings, filters=filters)
    api.deliver(pipeline, "Name,Day\nAda,31/12/2024\n")
    new = 'The "day"'
    (replay,) = accept(api.deliver(pipeline, 'Name,"The ""day"""\nLin,01/02/2025\n'), columns={"Day": new})
    assert replay["status"] == "succeeded"
    assert postgres.run("select day::text, due::text, label from people order by 1")[1] == (
        "2025-02-01",
        "2025-02-02",
        "Lin 01/02/2025",
    )
    stored = now(api, pipeline)
    assert stored["mappings"][1]["transformations"][0]["expression"] == 'DATE("The ""day""")  + 1'
    assert (stored["filters"][0]["column"], stored["filters"][1]["value"]) == (new, '"The ""day""" <> \'Day\'')


def test_kept_fixes_follow_the_rename_and_still_serve_the_old_header(api, working, accept, ids):
    pipeline = working()
    api.post("/v1/rules", pipelineId=pipeline["id"], column="Email", old="none", new="nobody@example.com")
    accept(api.deliver(pipeline, people(NEW, 2) + "3,none\n"))
    assert [rule["column"] for rule in api.get("/v1/rules")["results"]] == ["Contact"]
    api.deliver(pipeline, f"{OLD}\n4,none\n")
    assert ids() == [1, 2, 3, 4]


def test_only_staff_repair_what_a_template_fixes(api, new_key, accept):
    customer = api.customer("Acme")
    acme, tdm = api.using(new_key(customer=customer)), api.tdm(COLUMNS, shared=True)
    template = api.post("/v1/templates", name="People", shared=True, tdmId=tdm, mappings=MAPPINGS)
    pipeline = api.pipeline([], customerId=customer, tdmId=tdm, mappings=MAPPINGS, templateId=template["id"])
    waiting = acme.deliver(pipeline, people(NEW, 1, 2))
    refusal = acme.http.post(f"/v1/executions/{waiting['id']}/repair", json={})
    assert (refusal.status_code, 'The template "People" fixes' in refusal.json()["detail"]) == (400, True)
    assert accept(waiting)[0]["status"] == "succeeded"
    assert acme.patch(f"/v1/pipelines/{pipeline['id']}", name="Ours")["mappings"] == MAPPINGS
    assert acme.deliver(pipeline, people(NEW, 3))["status"] == "succeeded"


@pytest.mark.parametrize(("permissions", "status"), [(["fix"], 403), (["edit"], 403), (["fix", "edit"], 302)])
def test_the_embed_offers_it_to_those_who_may_edit_and_fix(api, permissions, status):
    origin = "https://app.example.com"
    pipeline = api.pipeline(COLUMNS, mappings=MAPPINGS, customerId=api.customer("Acme", externalId="17"))
    path = f"/executions/{api.deliver(pipeline, people(NEW, 1, 2))['id']}"
    token = api.post("/v1/embed-tokens", externalId="17", origin=origin, permissions=permissions)["accessToken"]
    frame, headers = api.using(token).http, {"X-Host-Origin": origin}
    assert ("Accept the repair" in frame.get(path, headers=headers).text) == (status == 302)
    answer = frame.post(f"{path}/repair", headers=headers)
    assert (answer.status_code, "set-cookie" in answer.headers) == (status, False)


def test_a_second_click_leads_to_the_replay_and_loads_nothing(api, staff, working, ids):
    path = f"/executions/{api.deliver(working(), people(NEW, 2))['id']}/repair"
    first, second = (Visitor(staff).post(path, {"column:Email": "Contact"}) for _ in range(2))
    assert "The repair is in version 2, and 1 delivery runs again." in first.text
    assert (second.path, ids()) == (first.path, [1, 2])
