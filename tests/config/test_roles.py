"""Viewer, operator and admin, at every address that the product has."""

import pytest
from django.contrib.auth.models import Group, User
from django.test import Client

from pipelines.models import Draft
from tests.pipelines.test_isolation import PARAMETER, belongings, everything, routes

# None of these knows a role.
PUBLIC = ("/v1/", "/healthz", "/readyz", "/metrics", "/login", "/logout", "/password", "/docs", "/embed.js")


def logged_in(role, **more):
    user = User.objects.create_user(role or "nobody", **more)
    user.groups.set(Group.objects.filter(name=role))
    client = Client()
    client.force_login(user)
    return client


def pages(ids):
    """Those that a stranger is sent away from."""
    own = [route for route in routes() if not route.startswith(PUBLIC)]
    sent_to = {route: Client().get(PARAMETER.sub("x", route)).get("Location", "") for route in own}
    assert {route for route in own if not sent_to[route].startswith("/login")} <= {"/embed", "/fix"}
    return sorted({PARAMETER.sub(id, route) for route in own if sent_to[route] for id in ids})


def test_a_viewer_sees_the_pages_and_changes_nothing(api):
    ids, viewer = belongings(api, "acme"), logged_in("viewer")
    before, seen = everything(api), set()
    for path in pages(ids):
        if viewer.get(path).status_code == 200:
            seen.add(path)
        assert viewer.post(path).status_code == 403, path
    assert everything(api) == before
    assert seen >= {"/", "/audit", f"/pipelines/{ids[4]}", f"/executions/{ids[5]}", f"/connectors/{ids[1]}"}
    assert not [path for path in seen if path.startswith("/wizard") or path.endswith(("/fix", "/upload"))]
    assert "A viewer cannot do this" in viewer.post("/wizard").text
    assert "Run now" not in viewer.get(f"/pipelines/{ids[4]}").text


def test_a_user_without_a_role_sees_nothing_whatever_their_staff_status(db):
    nobody = logged_in(None, is_staff=True)
    assert {nobody.get(path).status_code for path in pages(["x"])} == {403}
    assert "no role yet" in nobody.get("/").text
    assert nobody.get("/admin/").status_code == 302


def test_an_operator_does_the_daily_work(api):
    ids, operator = belongings(api, "acme"), logged_in("operator")
    assert operator.post(f"/pipelines/{ids[4]}/pause").status_code == 302
    assert api.get(f"/v1/pipelines/{ids[4]}")["status"] == "paused"
    assert operator.post("/wizard", follow=True).status_code == 200
    assert Draft.unscoped.filter(created_by="operator").exists()


@pytest.mark.parametrize(("role", "status"), [("viewer", 302), ("operator", 302), ("admin", 200)])
def test_only_an_admin_manages_users_and_keys(db, role, status):
    client = logged_in(role, is_staff=role != "admin")
    for path in ("/admin/", "/admin/auth/user/add/", "/admin/access/apikey/add/", "/admin/axes/accessattempt/"):
        assert client.get(path).status_code == status
    assert ('href="/admin/"' in client.get("/").text) == (role == "admin")


def test_an_admin_adds_a_colleague_and_a_change_of_role_holds_at_once(transactional_db):
    admin, password, groups = logged_in("admin"), "a long and odd one", dict(Group.objects.values_list("name", "pk"))
    fields = {"username": "vera", "password1": password, "password2": password, "groups": groups["operator"]}
    address = admin.post("/admin/auth/user/add/", fields).url
    vera = Client()
    vera.post("/login", {"username": "vera", "password": password})
    assert vera.post("/wizard").status_code == 302
    admin.post(address, {"username": "vera", "is_active": "on", "groups": groups["viewer"]})
    assert vera.post("/wizard").status_code == 403
    assert "Set the role of the user “vera” to viewer" in vera.get("/audit").text
