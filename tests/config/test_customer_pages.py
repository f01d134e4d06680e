def test_staff_add_find_and_change_a_customer(staff, api):
    fields = {"name": "Acme", "externalId": "42", "timezone": "Europe/Berlin"}
    assert "Acme is saved." in staff.post("/customers/new", fields, follow=True).text
    assert "Another customer has this external id." in staff.post("/customers/new", fields).text
    (acme,) = api.get("/v1/customers", externalId="42")["results"]

    staff.post(f"/customers/{acme['id']}", fields | {"name": "Acme <Ltd>"})
    found = staff.get("/customers", {"q": "acme"}).text
    assert "Acme &lt;Ltd&gt;" in found
    assert "Our company" not in found


def test_pages_need_a_log_in(client):
    for path in ("/customers", "/models", "/models/new"):
        assert client.get(path).url == f"/login?next={path}"
