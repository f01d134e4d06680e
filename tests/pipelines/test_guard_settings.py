"""A feed that rightly repeats itself, or rightly halves, need not wait each time."""

import lxml.html
import pytest

from pipelines.models import Template
from tests.pipelines.test_wizard_detours import FINISH, Person

COLUMNS = [{"key": "id"}]
FILE, CUT = "id\nA\nB\nC\n", "id\nA\n"


@pytest.mark.parametrize(
    ("mode", "second", "guard", "other", "code"),
    [
        ("append", FILE, "repeats", "shrinking", "repeated_delivery"),
        ("replace", CUT, "shrinking", "repeats", "shrinks"),
    ],
)
def test_each_guard_is_turned_off_by_itself(api, mode, second, guard, other, code):
    pipeline = api.pipeline(COLUMNS, destination={"mode": mode}, guards={other: False})
    assert pipeline["guards"] == {guard: True, other: False}
    api.deliver(pipeline, FILE)
    assert (held := api.deliver(pipeline, second))["code"] == code
    api.patch(f"/v1/pipelines/{pipeline['id']}", guards={guard: False})
    assert api.wait(api.post(f"/v1/executions/{held['id']}/retry"))["status"] == "succeeded"


def test_it_is_a_setting_of_import_json_and_of_yaml(api, postgres):
    postgres.run("create table people (id text)")
    source = api.connector("input", "manual")
    api.post(
        "/v1/sdk/import-pipeline",
        name="People",
        source={"connectionId": source, "type": "file"},
        destination={"connectionId": api.connector("output", "postgresql", postgres.config)},
        steps=[{"type": "load", "config": {"tableName": "people"}}],
        guards={"repeats": False},
    )
    (imported,) = api.get("/v1/pipelines")["results"]
    assert [api.deliver(imported, FILE)["status"] for _ in range(2)] == ["succeeded"] * 2
    text = api.http.get(f"/v1/pipelines/{imported['id']}/yaml").text
    api.post("/v1/yaml-imports", yaml=text.replace("name: People", "name: Copy", 1))
    copy = api.get("/v1/pipelines")["results"][0]
    assert (copy["dialect"], copy["guards"]) == ("yaml", {"repeats": False, "shrinking": True})


def test_a_customer_cannot_turn_off_what_the_template_fixes(api, staff):
    output, tdm = api.connector("output", "sqlite", shared=True), api.tdm(COLUMNS, shared=True)
    fixed = {"name": "People", "shared": "on", "inputKind": "manual", "outputConnectorId": output, "tdmId": tdm}
    staff.post("/templates/new", fixed | {"guards": "both", "customerId": "default"})
    template, customer = Template.unscoped.get(), api.customer("Acme")
    mappings = [{"source": "id", "target": "id"}]
    pipeline = api.post("/v1/pipelines", templateId=template.pk, customerId=customer, mappings=mappings)
    refused = api.http.patch(f"/v1/pipelines/{pipeline['id']}", json={"guards": {"repeats": False}})
    assert [error["path"] for error in refused.json()["errors"]] == ["guards"]


def test_the_wizard_s_last_screen_sets_it_and_shows_it_again(api, staff):
    (person := Person(staff)).start()
    person.upload(FILE)
    for screen in ("file", "mapping"):
        person.post(screen)
    person.post("schedule", **FINISH, guards="shrinking")
    (pipeline,) = api.get("/v1/pipelines")["results"]
    assert api.deliver(pipeline, FILE)["status"] == "succeeded"
    person.go(f"/pipelines/{pipeline['id']}/edit")
    page = lxml.html.fromstring(staff.get(f"{person.path.rpartition('/')[0]}/schedule", follow=True).text)
    assert page.xpath("//select[@name='guards']/option[@selected]/@value") == ["shrinking"]
