import json

import pytest

from pipelines.models import Draft

ORIGIN = "https://app.example.com"
COLUMNS = [{"key": "email", "type": "email"}]
MAPPINGS = [{"source": "email", "target": "email"}]


@pytest.fixture
def template(api, postgres):
    return api.post(
        "/v1/templates",
        name="Contacts",
        shared=True,
        inputKind="manual",
        tdmId=api.tdm(COLUMNS, shared=True),
        outputConnectorId=api.connector("output", "postgresql", postgres.config, shared=True),
        destination={"tableName": "contacts", "mode": "replace"},
        errorConfig={"errorThreshold": 5},
    )


@pytest.fixture
def acme(api, new_key):
    return api.using(new_key(customer=api.customer("Acme", externalId="acme")))


def create(client, template, **more):
    return client.http.post("/v1/pipelines", json={"templateId": template["id"], "mappings": MAPPINGS} | more)


def test_customers_replace_only_their_own_rows_in_the_template_s_table(api, new_key, acme, template, postgres):
    birch = api.using(new_key(customer=api.customer("Birch", externalId="birch")))
    pipelines = [create(client, template).json() for client in (acme, birch)]
    assert pipelines[0]["inputConnectorId"] != pipelines[1]["inputConnectorId"]
    acme.deliver(pipelines[0], "email\nold@acme.example\n")
    birch.deliver(pipelines[1], "email\nonly@birch.example\n")
    acme.deliver(pipelines[0], "email\nnew@acme.example\n")
    assert postgres.run("select * from contacts order by 1") == [
        ("acme", "new@acme.example"),
        ("birch", "only@birch.example"),
    ]


def test_what_a_template_fixes_cannot_be_changed_or_left_behind(acme, template):
    assert create(acme, template, destination={"tableName": "payroll"}).json()["errors"][0]["path"] == "destination"
    assert acme.get("/v1/connectors", direction="input")["results"] == []
    address = f"/v1/pipelines/{create(acme, template).json()['id']}"
    for change in ({"errorConfig": {"errorThreshold": 100}}, {"templateId": None}, {"destination": None}):
        assert acme.http.patch(address, json=change).status_code == 400
    assert acme.patch(address, name="Ours")["destination"] == {"tableName": "contacts", "mode": "replace"}
    assert acme.http.patch(f"/v1/templates/{template['id']}", json={"name": "Taken"}).status_code == 403


def test_a_customer_s_own_template_names_no_table_in_a_shared_database(acme, template):
    parts = {name: template[name] for name in ("inputKind", "tdmId", "outputConnectorId")}
    own = acme.post("/v1/templates", name="Mine", destination={"tableName": "payroll"}, **parts)
    assert create(acme, own).json()["errors"][0]["path"] == "destination"


def test_two_pipelines_may_not_replace_the_same_rows(acme, template):
    assert create(acme, template).status_code == 201
    assert "already replaces these rows" in create(acme, template).json()["detail"]


def test_an_edit_makes_new_versions_and_a_pipeline_that_it_would_break_keeps_its_own(api, acme, template):
    address = f"/v1/pipelines/{create(acme, template).json()['id']}"
    api.patch(f"/v1/templates/{template['id']}", errorConfig={"errorThreshold": 9})
    assert (api.get(address)["version"], api.get(address)["errorConfig"]) == (2, {"errorThreshold": 9})
    api.patch(f"/v1/templates/{template['id']}", tdmId=api.tdm([{"key": "phone"}], shared=True))
    assert api.get(address)["version"] == 2
    assert '"email"' in api.get(address)["staleReason"]
    assert api.http.delete(f"/v1/templates/{template['id']}").status_code == 409


def test_a_shared_template_needs_shared_parts(api):
    for parts in ({"tdmId": api.tdm(COLUMNS)}, {"inputConnectorId": api.connector("input", "manual")}):
        response = api.http.post("/v1/templates", json={"name": "T", "shared": True} | parts)
        assert [fault["path"] for fault in response.json()["errors"]] == list(parts)


def test_what_a_template_names_cannot_be_deleted_or_unshared(api, template):
    for address in (f"/v1/tdms/{template['tdmId']}", f"/v1/connectors/{template['outputConnectorId']}"):
        assert api.http.delete(address).status_code == 409
        assert api.http.patch(address, json={"shared": False}).status_code == 400


def test_the_token_s_template_binds_whatever_the_host_page_asks_for(api, acme, template):
    minted = api.post("/v1/embed-tokens", externalId="acme", origin=ORIGIN, templateId=template["id"])
    frame = api.using(minted["accessToken"]).http
    frame.headers["X-Host-Origin"] = ORIGIN

    def opened(**options):
        return frame.post("/embed/open", data={"page": "createPipeline", "options": json.dumps(options)})

    assert opened(configuration={"errorConfig": {"errorThreshold": 100}}).status_code == 400
    assert opened(templateId=api.post("/v1/templates", name="Open", shared=True)["id"]).status_code == 400
    wizard = opened().headers["Location"]
    frame.post(f"{wizard}/model", data={"tdmId": acme.tdm(COLUMNS)})
    assert Draft.unscoped.get().document["tdmId"] == template["tdmId"]
    free = acme.pipeline(COLUMNS)
    assert {frame.post(f"/pipelines/{free['id']}/{act}").status_code for act in ("edit", "pause", "delete")} == {403}


def test_staff_make_a_template_on_its_page_and_a_pipeline_from_it(api, staff):
    fields = {"name": "Roster", "customerId": "default", "shared": "on", "tdmId": api.tdm(COLUMNS, shared=True)}
    page = staff.post(
        "/templates/new", fields | {"destination.mode": "replace", "scheduleConfig.frequency": "DAILY"}
    ).url
    (template,) = api.get("/v1/templates")["results"]
    assert (template["destination"]["tableName"], template["scheduleConfig"]["frequency"]) == ("people", "DAILY")
    assert template["errorConfig"] is None
    assert staff.get(page).status_code == 200
    wizard = staff.post("/wizard", {"templateId": template["id"], "customerId": api.customer("Acme")}, follow=True)
    assert [step["label"] for step in wizard.context["wizard"].steps] == [
        "Connectors",
        "File",
        "Mapping",
        "Review",
        "Finish",
    ]


def test_staff_cannot_unwittingly_apply_the_table_that_a_customer_wrote_into_its_template(api, acme, template):
    own = acme.post(
        "/v1/templates", name="Mine", **{name: template[name] for name in ("inputKind", "tdmId", "outputConnectorId")}
    )
    address = f"/v1/pipelines/{create(acme, own).json()['id']}"
    acme.patch(f"/v1/templates/{own['id']}", destination={"tableName": "payroll"})
    api.patch(f"/v1/tdms/{template['tdmId']}", columns=[COLUMNS[0] | {"label": "Mail"}])
    assert api.get(address)["destination"] == {"tableName": "people"}


def test_an_external_id_stays_once_rows_carry_it_even_without_their_pipeline(api, acme, template):
    pipeline = create(acme, template).json()
    acme.deliver(pipeline, "email\na@acme.example\n")
    acme.http.delete(f"/v1/pipelines/{pipeline['id']}")
    assert api.http.patch(f"/v1/customers/{pipeline['customerId']}", json={"externalId": "x"}).status_code == 400
