import io

import openpyxl
import pytest
import trustme

from tests.support.smtp import PASSWORD, TOKEN, smtp  # noqa: F401
from tests.support.web_server import web  # noqa: F401

# ruff: noqa: F811

COLUMNS = [{"key": "name"}]
TO_ADA = {"to": ["ada@example.com"]}


def sending(api, smtp, options, config=None, **more):
    output = api.connector("output", "smtp", smtp.config | (config or {}))
    return api.pipeline(COLUMNS, output, destination={"options": options}, **more)


def variables(**values):
    return [{"name": name, "value": value} for name, value in values.items()]


def attachment(message):
    (part,) = message.iter_attachments()
    return part.get_filename(), part.get_payload(decode=True)


@pytest.mark.parametrize("smtp", [["LOGIN"], ["PLAIN"]], indirect=True)
def test_the_rows_arrive_as_an_attachment(api, smtp):
    options = {
        "to": ["{{team}}@example.com", "bo@example.com"],
        "subject": "Größe 表 " * 9 + "{{day}}",
        "fileName": "Å {{day}}.csv",
    }
    pipeline = sending(api, smtp, options, variables=variables(team="sales", day="03/01"))
    assert api.deliver(pipeline, "name\nÅsa\n=1+1\n")["counts"]["rowsLoaded"] == 2
    ((recipients, message),) = smtp.received
    assert recipients == ["sales@example.com", "bo@example.com"]
    assert (message["From"], message["Subject"]) == ("data@example.com", "Größe 表 " * 9 + "03/01")
    name, content = attachment(message)
    assert (name, content.decode("utf-8-sig").split()) == ("Å 03-01.csv", ["name", "Åsa", "'=1+1"])
    assert "holds 2 rows" in message.get_body().get_content()


def test_a_workbook_goes_to_the_connectors_recipients_by_oauth(api, smtp, web):
    web.answers({"access_token": TOKEN})
    auth = {"type": "clientCredentials", "tokenUrl": web.url, "clientId": "headrace", "clientSecret": "its own"}
    api.deliver(
        sending(api, smtp, {"fileName": "people.xlsx"}, TO_ADA | {"password": None, "auth": auth}), "name\nBo\n"
    )
    ((recipients, message),) = smtp.received
    rows = openpyxl.load_workbook(io.BytesIO(attachment(message)[1])).active.values
    assert (recipients, list(rows)) == (["ada@example.com"], [("name",), ("Bo",)])


def test_nothing_is_sent_for_a_delivery_that_awaits_review_or_has_no_rows(api, smtp):
    pipeline = sending(api, smtp, TO_ADA)
    assert [api.deliver(pipeline, text)["status"] for text in ("other\nx\n", "name\n")] == ["needs_review", "succeeded"]
    assert smtp.received == []


@pytest.mark.parametrize(
    ("options", "config", "words"),
    [
        ({"to": ["ada@example.com", "nobody@example.com"]}, {}, "refused the recipient nobody@example.com (550"),
        ({}, {}, "no recipient"),
        (TO_ADA, {"maxMegabytes": 0.001}, "sends at most 0.001"),
        (TO_ADA, {"password": "not-the-one"}, "refused the user"),
        (TO_ADA, {"caCertificate": None}, "is not trusted"),
        (TO_ADA, {"security": "tls"}, "Could not connect"),
        (TO_ADA, {"user": None}, "refused the sender"),
        ({"to": ["{{list}}"]}, {}, "one address"),
        (TO_ADA | {"subject": "{{lines}}"}, {}, "one line"),
        (TO_ADA | {"subject": "{{encoded}}"}, {}, "one line"),
        (TO_ADA | {"fileName": "{{lines}}.csv"}, {}, "one line"),
    ],
)
def test_a_message_that_cannot_go_to_all_goes_to_none(api, smtp, options, config, words):
    values = {
        "list": "a@example.com,b@example.com",
        "lines": "a\u2028Bcc: b@example.com",
        "encoded": "=?utf-8?q?=0ABcc?=",
    }
    pipeline = sending(api, smtp, options, config, variables=variables(**values))
    execution = api.deliver(pipeline, "name\n" + "Ada\n" * 500)
    assert (execution["status"], smtp.received) == ("failed", [])
    assert words in execution["message"]
    assert "not-the-one" not in execution["message"] and PASSWORD not in execution["message"]


@pytest.mark.parametrize("options", [{"subject": "a\r\nBcc: b@example.com"}, {"to": ["Ada"]}, {"fileName": "a.exe"}])
def test_faulty_options_are_refused_on_saving(api, smtp, options):
    with pytest.raises(AssertionError, match=f"400.*destination.options.{next(iter(options))}"):
        sending(api, smtp, options)


def test_a_message_that_is_sent_again_has_the_same_id_and_another_delivery_has_not(api, smtp):
    pipeline, smtp.hangs_up = sending(api, smtp, TO_ADA), True
    failed = api.deliver(pipeline, "name\nAda\n")
    assert "may have been sent" in failed["message"]
    smtp.hangs_up = False
    assert api.wait(api.post(f"/v1/executions/{failed['id']}/retry"))["status"] == "succeeded"
    api.deliver(pipeline, "name\nBo\n")
    first, again, other = (message["Message-ID"] for _, message in smtp.received)
    assert first == again != other


def test_on_a_shared_connector_a_customer_cannot_choose_recipients(api, smtp, new_key):
    customer = api.customer("Acme", externalId="acme")
    theirs, tdm = api.using(new_key(customer)), api.tdm(COLUMNS, shared=True)
    output = api.connector("output", "smtp", smtp.config | TO_ADA, shared=True)
    with pytest.raises(AssertionError, match="only staff"):
        theirs.pipeline(COLUMNS, output, tdmId=tdm, destination={"options": {"to": ["eve@example.com"]}})
    theirs.deliver(theirs.pipeline(COLUMNS, output, tdmId=tdm), "name\nAda\n")

    def set_up_by_staff(to, **more):
        return api.pipeline(
            COLUMNS, output, tdmId=tdm, customerId=customer, destination={"options": {"to": [to]}}, **more
        )

    api.deliver(set_up_by_staff("{{customer}}@example.com"), "name\nAda\n")
    by_variable = set_up_by_staff("{{who}}@example.com", variables=variables(who="eve"))
    assert "cannot come from a variable" in api.deliver(by_variable, "name\nAda\n")["message"]
    assert [recipients for recipients, _ in smtp.received] == [["ada@example.com"], ["acme@example.com"]]


def test_a_long_token_that_the_server_repeats_is_not_shown(api, smtp, web, monkeypatch):
    web.answers({"access_token": "eyJ0" * 200})
    monkeypatch.setattr("smtplib.SMTP.docmd", lambda _, line, *more: (334 if more else 500, f"What is {line}?"))
    monkeypatch.setattr("smtplib.SMTP.starttls", lambda *_, **__: None)
    auth = {"type": "clientCredentials", "tokenUrl": web.url, "clientId": "headrace", "clientSecret": "its own"}
    output = api.connector("output", "smtp", smtp.config | {"auth": auth})
    assert "(500 What is ...?)" in api.http.post(f"/v1/connectors/{output}/tests").json()["detail"]


def test_a_private_key_that_was_pasted_with_the_certificate_is_not_stored(api, smtp):
    authority = trustme.CA()
    config = smtp.config | {"caCertificate": (authority.cert_pem.bytes() + authority.private_key_pem.bytes()).decode()}
    with pytest.raises(AssertionError, match="holds a private key"):
        api.connector("output", "smtp", config)
