import json
import re
from html import unescape

import pytest
from django.contrib import admin
from django.contrib.admin.utils import quote, unquote

from config.access.models import ApiKey
from config.access.scoping import Scoped
from connectors.models import Connector
from pipelines.models import Execution, Version

COLUMNS = [{"key": "email", "type": "email"}]


@pytest.fixture
def pipeline(api):
    """Acme's, with one execution."""
    pipeline = api.pipeline(COLUMNS, customerId=api.customer("Acme"))
    api.deliver(pipeline, "email\nada@example.com\n")
    return pipeline


def test_each_model_can_be_listed_searched_filtered_and_opened(staff, pipeline):
    admin.autodiscover()
    for model in (model for model in admin.site._registry if issubclass(model, Scoped)):
        address = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        filters = re.findall(r'href="(\?\w+__[^"]*)"', staff.get(address).text)
        assert filters, model
        assert {staff.get(address + unescape(query)).status_code for query in filters} == {200}
        assert not staff.get(address, {"q": "nothing has this name"}).context["cl"].result_count
        assert staff.get(f"{address}add/").status_code in (200, 403)
        for item in model.unscoped.all()[:1]:
            assert item in staff.get(address, {"q": getattr(item, "prefix", item.pk)}).context["cl"].result_list
            assert staff.get(f"{address}{quote(item.pk)}/change/").status_code == 200


def test_an_admin_sets_up_a_working_pipeline(staff, api):
    def add(model, **fields):
        response = staff.post(f"/admin/{model}/add/", fields | {"_continue": "1"})
        assert response.status_code == 302, response.context["errors"]
        return unquote(response.url.split("/")[-3])

    acme = add("access/customer", name="Acme", timezone="UTC")
    document = {
        "name": "People",
        "customerId": acme,
        "inputConnectorId": add("connectors/connector", name="In", customer=acme, direction="input", kind="manual"),
        "outputConnectorId": add("connectors/connector", name="Out", customer=acme, direction="output", kind="sqlite"),
        "tdmId": add("tdm/tdm", name="People", customer=acme, columns=json.dumps(COLUMNS)),
        "mappings": [{"source": "email", "target": "email"}],
    }
    id = add("pipelines/pipeline", dialect="mapped", document=json.dumps(document))
    assert api.deliver(document, "email\nada@example.com\n")["counts"]["rowsLoaded"] == 1

    renamed = {"dialect": "mapped", "document": json.dumps(document | {"name": "Staff"})}
    staff.post(f"/admin/pipelines/pipeline/{quote(id)}/change/", renamed)
    staff.post("/admin/pipelines/pipeline/", {"action": "pause_chosen", "_selected_action": id})
    (saved,) = api.get("/v1/pipelines")["results"]
    assert (saved["name"], saved["version"], saved["status"]) == ("Staff", 2, "paused")


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        ("access/customer", {"timezone": "Berlin"}, "There is no time zone"),
        ("connectors/connector", {"direction": "input", "kind": "sqlite"}, "cannot be an input"),
        ("connectors/connector", {"direction": "input", "kind": "manual", "config": "[1]"}, "must be a JSON object"),
        ("tdm/tdm", {"columns": '[{"key": "a"}, {"key": "A"}]'}, "More than one column"),
        ("tdm/tdm", {"columns": '[{"key": "a", "description": "\\u0000"}]'}, "NUL"),
        ("pipelines/pipeline", {"dialect": "import", "document": "[1]"}, "must be a JSON object"),
    ],
)
def test_the_admin_refuses_what_the_api_refuses(staff, model, fields, message):
    assert message in staff.post(f"/admin/{model}/add/", {"name": "New", "customer": "default"} | fields).text


def test_a_key_is_shown_once_and_works_until_it_is_revoked(staff, api):
    shown = staff.post("/admin/access/apikey/add/", {"name": "Reports", "scopes": ["read"]})
    (secret,) = re.findall(r"hr_\w{64}", shown.text)
    assert "no-store" in shown["Cache-Control"]
    key = ApiKey.unscoped.get(name="Reports")
    page = f"/admin/access/apikey/{quote(key.pk)}/change/"
    assert secret not in staff.get(page).text + str(vars(key))

    staff.post(page, {"name": "Renamed", "scopes": ["read"]})
    assert api.using(secret).http.get("/v1/tdms").status_code == 200
    staff.post("/admin/access/apikey/", {"action": "revoke", "_selected_action": key.pk})
    assert api.using(secret).http.get("/v1/tdms").status_code == 401


def test_a_customer_is_deleted_with_all_that_is_theirs(staff, pipeline):
    assert (
        staff.post(f"/admin/access/customer/{quote(pipeline['customerId'])}/delete/", {"post": "yes"}).status_code
        == 302
    )
    assert not Connector.unscoped.exists()
    assert not Execution.unscoped.exists()


def test_what_a_pipeline_needs_cannot_be_deleted(staff, api, pipeline):
    before = api.get(f"/v1/pipelines/{pipeline['id']}")
    for model, id in {
        "access/customer": "default",
        "connectors/connector": pipeline["outputConnectorId"],
        "tdm/tdm": pipeline["tdmId"],
        "pipelines/version": Version.unscoped.get().pk,
    }.items():
        staff.post(f"/admin/{model}/{quote(id)}/delete/", {"post": "yes"})
        staff.post(f"/admin/{model}/", {"action": "delete_selected", "_selected_action": id, "post": "yes"})
    assert api.get(f"/v1/pipelines/{pipeline['id']}") == before
    assert api.get("/v1/customers/default")


def test_the_connector_of_a_second_load_cannot_be_deleted_either(staff, api, pipeline):
    second = api.connector("output", "sqlite", customerId=pipeline["customerId"])
    api.post(
        "/v1/sdk/import-pipeline",
        name="Two loads",
        customerId=pipeline["customerId"],
        source={"connectionId": pipeline["inputConnectorId"], "type": "file"},
        destination={"connectionId": pipeline["outputConnectorId"]},
        steps=[{"type": "load", "config": {"tableName": "copy", "connectionId": second}}],
    )
    assert "Two loads" in staff.post(f"/admin/connectors/connector/{quote(second)}/delete/", {"post": "yes"}).text
    assert api.get(f"/v1/connectors/{second}")
