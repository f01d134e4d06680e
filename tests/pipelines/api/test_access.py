import re
from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from config.access.models import ApiKey
from config.access.scoping import Scoped
from tests.pipelines.api.conftest import PEOPLE, fault_paths, refusal


def calls(openapi):
    return [(method, path) for path, operations in openapi["paths"].items() for method in operations]


def test_no_call_works_without_a_key(api, openapi):
    for method, path in calls(openapi):
        response = api.using(None).http.request(method, re.sub(r"{\w+}", "x", path))
        assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer"), path


def test_a_key_works_in_either_header(api):
    assert api.using(None).http.get("/v1/customers", headers={"x-api-key": api.key}).status_code == 200
    assert api.using(None).http.get("/v1/customers", headers={"Authorization": f"bearer {api.key}"}).status_code == 200
    assert ApiKey.unscoped.get().last_used_at


def test_unknown_expired_and_revoked_keys_are_refused(api, new_key):
    def answer(key):
        return refusal(api.using(key).http.get("/v1/customers"))

    assert answer(api.key[:-1]) == answer(new_key(revoked_at=timezone.now())) == (401, "key_invalid")
    assert answer(new_key(expires_at=timezone.now())) == (401, "key_expired")
    assert api.using(new_key(expires_at=timezone.now() + timedelta(days=1))).get("/v1/customers")["results"]


def test_a_key_for_reading_changes_nothing_and_one_for_writing_reads_nothing(api, new_key, openapi):
    reader, writer = api.using(new_key(scopes=["read"])), api.using(new_key(scopes=["write"]))
    for method, path in calls(openapi):
        if path.endswith("pushes"):
            continue  # No key opens it.
        only_reads = method == "get" or (path.endswith(("previews", "suggestions")) and "source" not in path)
        response = (writer if only_reads else reader).http.request(method, re.sub(r"{\w+}", "x", path))
        assert response.status_code == 403, (method, path)


def test_another_customers_objects_do_not_exist(api, new_key, openapi):
    acme, other = api.customer("Acme"), api.using(new_key(api.customer("Other")))
    pipeline = api.pipeline(PEOPLE, customerId=acme)
    execution = api.deliver(pipeline, "email,age\nnobody,1\n")
    ids = {
        "customers": acme,
        "connectors": pipeline["inputConnectorId"],
        "tdms": pipeline["tdmId"],
        "pipelines": pipeline["id"],
        "deliveries": execution["deliveryId"],
        "executions": execution["id"],
    }
    for method, path in calls(openapi):
        if "{id}" in path and "pushes" not in path and (id := ids.get(path.split("/")[2])):
            assert other.http.request(method, path.replace("{id}", id)).status_code == 404, (method, path)
    for collection, id in ids.items():
        assert id not in other.http.get(f"/v1/{collection}", params={"customerId": acme}).text

    asked = {"tdmId": pipeline["tdmId"], "columns": ["email"]}
    assert other.http.post("/v1/mapping-suggestions", json=asked).status_code == 404
    planted = other.http.post("/v1/tdms", json={"name": "Planted", "columns": PEOPLE, "customerId": acme})
    assert fault_paths(planted) == ["customerId"]
    own = other.pipeline(PEOPLE)
    for name in ("inputConnectorId", "outputConnectorId", "tdmId"):
        assert fault_paths(other.http.patch(f"/v1/pipelines/{own['id']}", json={name: pipeline[name]})) == [name]


def test_objects_belong_to_the_callers_customer_and_stay_there(api, new_key):
    acme = api.customer("Acme")
    assert api.pipeline(PEOPLE)["customerId"] == "default"
    pipeline = api.using(new_key(acme)).pipeline(PEOPLE)
    assert pipeline["customerId"] == acme
    moved = api.http.patch(f"/v1/pipelines/{pipeline['id']}", json={"customerId": "default"})
    assert fault_paths(moved) == ["customerId"]


def test_only_staff_manage_customers(api, new_key):
    acme = api.customer("Acme")
    http = api.using(new_key(acme)).http
    for response in (
        http.post("/v1/customers", json={"name": "Sister"}),
        http.patch(f"/v1/customers/{acme}", json={"externalId": "someone else"}),
        http.delete(f"/v1/customers/{acme}"),
    ):
        assert refusal(response) == (403, "staff_only")


@pytest.mark.parametrize("model", [model for model in apps.get_models() if issubclass(model, Scoped)])
def test_a_query_without_an_actor_raises(model):
    with pytest.raises(RuntimeError, match="No actor given"):
        model.objects.all()


def test_customers_use_what_is_shared_but_neither_change_it_nor_see_its_settings(api, new_key, postgres):
    output, tdm = api.connector("output", "postgresql", postgres.config, shared=True), api.tdm(PEOPLE, shared=True)
    acme = api.using(new_key(api.customer("Acme")))
    assert acme.get(f"/v1/connectors/{output}")["config"] is None
    for path in (f"/v1/connectors/{output}", f"/v1/tdms/{tdm}"):
        assert refusal(acme.http.patch(path, json={"name": "Ours"})) == refusal(acme.http.delete(path))
        assert refusal(acme.http.delete(path)) == (403, "shared")

    path = f"/v1/pipelines/{acme.pipeline(PEOPLE, output, tdmId=tdm)['id']}"
    assert fault_paths(acme.http.patch(path, json={"destination": {"tableName": "payroll"}})) == ["destination"]
    assert fault_paths(acme.http.patch(path, json={"tdmId": acme.tdm(PEOPLE)})) == ["tdmId"]
    for path in (f"/v1/connectors/{output}", f"/v1/tdms/{tdm}"):
        assert fault_paths(api.http.patch(path, json={"shared": False})) == ["shared"]


def test_only_the_companys_models_and_outputs_can_be_shared(api):
    for path, body in [
        ("/v1/connectors", {"direction": "input", "kind": "manual"}),
        ("/v1/tdms", {"columns": PEOPLE, "customerId": api.customer("Acme")}),
    ]:
        assert fault_paths(api.http.post(path, json=body | {"name": "Ours", "shared": True})) == ["shared"]


def test_customers_with_the_same_key_keep_their_own_rows_in_a_shared_table(api, new_key, postgres):
    output, tdm = api.connector("output", "postgresql", postgres.config, shared=True), api.tdm(PEOPLE, shared=True)
    acme, bolt = (api.using(new_key(api.customer(name, externalId=name))) for name in ("acme", "bolt"))
    first, second = (customer.pipeline(PEOPLE, output, tdmId=tdm) for customer in (acme, bolt))
    acme.deliver(first, "email,age\na@example.com,1\n")
    bolt.deliver(second, "email,age,customer_id\na@example.com,2,acme\n")
    acme.deliver(first, "email,age\na@example.com,3\n")
    assert postgres.run("select customer_id, age from people order by 1") == [("acme", 3), ("bolt", 2)]

    api.patch(f"/v1/connectors/{output}", config={"password": "wrong"})
    failed = acme.deliver(first, "email,age\na@example.com,4\n")
    assert failed["status"] == "failed"
    assert "postgres" not in failed["message"]
    assert '"postgres"' in api.get(f"/v1/executions/{failed['id']}")["message"]
