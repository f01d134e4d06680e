"""A week in the life of those who onboard customers, and of an admin."""

import io
import re
from datetime import date, timedelta
from decimal import Decimal
from email.message import EmailMessage

import openpyxl
from django.contrib.auth.models import Group
from django.test import Client
from django.utils import timezone

from pipelines.executions.ticking import tick
from tests.support.dovecot import dovecot, mailbox  # noqa: F401
from tests.support.visitor import Visitor


def weekly_mail(week, *rows, total):
    book, content, message = openpyxl.Workbook(), io.BytesIO(), EmailMessage()
    title, header = [f"Wochenbericht KW {week}"], ["Nr", "Datum", "Betrag", "Bezahlt"]
    for row in (title, header, *rows, [f"Summe KW {week}", None, total]):
        book.active.append(row)
    book.save(content)
    message["From"], message["Message-ID"] = "buch@mueller.example", f"<{week}@mueller.example>"
    message.add_attachment(content.getvalue(), "application", "octet-stream", filename=f"KW{week}.xlsx")
    return message


def test_a_customers_weekly_workbook_loads_by_itself_without_its_totals(staff, api, mailbox, postgres, monkeypatch):  # noqa: F811
    first = [1, "31.12.2026", "1.234,56", "ja"], [2, date(2026, 12, 30), 99.5, "nein"]
    mailbox.receive(weekly_mail(53, *first, total=1334.06))
    visitor = Visitor(staff).open("/customers/new").send(name="Müller")
    (customer,) = visitor.page.xpath("//button[text()='New pipeline']/@value")
    visitor.post("/wizard", {"customerId": customer}).send(
        name="Rechnungen",
        inputConnectorId=api.connector("input", "email", mailbox.config, customerId=customer),
        outputConnectorId=api.connector("output", "postgresql", postgres.config, customerId=customer),
    )
    visitor.send().send({"source.sender": "mueller.example"}, preview=1)
    assert "Row 5 is a line of totals" in visitor.send().text
    assert "2 rows loaded, 1 filtered out." in visitor.send().send().text

    mailbox.receive(weekly_mail(1, [3, "04.01.2027", "1.234", "Ja"], [4, "05.01.2027", 1.234, "nein"], total=1235.234))
    for later in [timezone.now() + timedelta(days=days) for days in (7, 8, 9)]:
        monkeypatch.setattr(timezone, "now", lambda now=later: now)
        tick()
    (pipeline,) = api.get("/v1/pipelines")["results"]
    pages = [visitor.open(path).text for path in (f"/pipelines/{pipeline['id']}", "/executions")]
    assert [(text.count("KW1.xlsx"), text.count("Nothing new")) for text in pages] == [(1, 1), (1, 0)]
    assert postgres.run("select * from rechnungen order by 1") == [
        (1, date(2026, 12, 31), Decimal("1234.56"), True),
        (2, date(2026, 12, 30), Decimal("99.5"), False),
        (3, date(2027, 1, 4), Decimal(1234), True),
        (4, date(2027, 1, 5), Decimal("1.234"), False),
    ]


def test_a_new_colleague_needs_a_role_and_chooses_a_password_of_their_own(staff):
    given, own, colleague = "a long and odd one", "known only to kim", Client()
    fields = {"username": "kim", "password1": given, "password2": given}
    assert "This field is required" in staff.post("/admin/auth/user/add/", fields).text
    staff.post("/admin/auth/user/add/", fields | {"groups": Group.objects.get(name="viewer").pk})

    colleague.post("/login", {"username": "kim", "password": given})
    visitor = Visitor(colleague).open("/password").send(old_password=given, new_password1=own, new_password2=own)
    assert "Your password is changed." in visitor.text
    assert "Changed the user “kim”: password" in staff.get("/audit", {"actor": "kim"}).text
    logins = [Client().post("/login", {"username": "kim", "password": tried}) for tried in (given, own)]
    assert [login.status_code for login in logins] == [200, 302]


def test_a_rotated_key_works_until_it_is_revoked(staff, api, new_key):
    customer = api.customer("Acme")
    old = new_key(customer, ["read"], id="key_40aa")  # Unquoted, the admin would read _40 as @.
    address = "/admin/access/apikey/key_5F40aa/"
    assert f'href="{address}delete/"' in staff.get(f"{address}change/").text
    fields = {"name": "tests", "customer": customer, "scopes": "read"}
    rotated = staff.post(f"{address}change/", fields | {"_rotate": 1}).text
    assert f'href="{address}change/">The old key' in rotated
    new = re.search(r"hr_\w{64}", rotated)[0]
    for key in (old, new):
        assert [found["id"] for found in api.using(key).get("/v1/customers")["results"]] == [customer]
        assert api.using(key).http.post("/v1/tdms", json={}).status_code == 403

    staff.post(f"{address}change/", fields | {"_revoke": 1})
    assert [api.using(key).http.get("/v1/customers").status_code for key in (old, new)] == [401, 200]


def test_a_failure_leads_to_its_connector_which_runs_again_all_that_it_held_up(staff, api, postgres):
    output = api.connector("output", "postgresql", postgres.config | {"password": "last week's"})
    pipeline = api.pipeline([{"key": "name"}], output)
    failed, _, no_table = (api.deliver(pipeline, file) for file in ("name\nAda\n", "name\nLin\n", b"%PDF-1.4\n\0\1"))
    visitor = Visitor(staff)
    assert "holds no table" in visitor.open(f"/executions/{no_table['id']}").text
    assert not re.search("Open the connector|Edit the pipeline", visitor.text)

    visitor.open(f"/executions/{failed['id']}")
    (link,) = visitor.page.xpath("//a[starts-with(., 'Open the connector')]/@href")
    visitor.open(link).send({"config.password": postgres.config["password"]})
    (failures,) = visitor.page.xpath("//main//@hx-get")
    assert "2 executions could not connect" in visitor.open(failures).text
    visitor.post(failures)
    assert postgres.run("select name from people") == [("Ada",), ("Lin",)]
    assert visitor.open(failures).text == ""
