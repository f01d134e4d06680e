import base64
import io
import tempfile
from email import policy
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path

import openpyxl
import pytest

from config.core.errors import HeadraceError, Invalid
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.mail import Email
from connectors.kinds.mail import mailbox as imap
from connectors.kinds.mail.headers import Header
from connectors.kinds.site import Site
from tests.support.dovecot import PASSWORD, dovecot, mailbox  # noqa: F401
from tests.support.web_server import web  # noqa: F401

# ruff: noqa: F811


def mail(*names, sender="Acme <reports@acme.example>", subject="Orders", content=b"id\n1\n", type="text/csv", top=""):
    message = EmailMessage(policy.SMTP)
    message["From"], message["Subject"], message["Message-ID"] = sender, subject, make_msgid(domain="acme.example")
    message.set_content("As agreed.")
    for name in names:
        message.add_attachment(content, *type.split("/"), filename=name)
    return top.encode() + bytes(message)


def multipart(*parts, end="--b--\n"):
    head = "From: reports@acme.example\nSubject: Größe\nContent-Type: multipart/mixed; boundary=b\n\n"
    return (head + "".join(f"--b\n{part}\n" for part in parts) + end).encode()


class Inbox:
    """It keeps its marks from fetch to fetch, as a pipeline does."""

    def __init__(self, mailbox):
        self.mailbox, self.receive = mailbox, mailbox.receive
        self.marks, self.notes, self.refusals, self.contents = {}, [], [], []

    def fetch(self, config=None, most=None, variables=None, sample_rows=None, **request):
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder), [("127.0.0.1", self.mailbox.port), ("127.0.0.1", self.mailbox.plain_port)])
            kind = Email(Email.config_model.parse(self.mailbox.config | (config or {})), site)
            fetch = Fetch(Path(folder), variables or {}, dict(self.marks), sample_rows, self.notes.append)
            names = []
            for result in kind.fetch(Email.request_model.parse({"sender": "acme.example"} | request), fetch):
                self.marks |= result.marks
                if isinstance(result, Arrival):
                    names.append(result.name)
                    self.contents.append(result.path.read_bytes())
                elif result.refusal:
                    self.refusals.append(str(result.refusal))
                if len(names) == most:
                    break
            return names


@pytest.fixture
def inbox(mailbox):
    return Inbox(mailbox)


def pipeline_on(api, config, postgres):
    return api.pipeline(
        [{"key": "id", "type": "integer"}],
        api.connector("output", "postgresql", postgres.config),
        inputConnectorId=api.connector("input", "email", config),
        source={"sender": "reports@acme.example", "subject": "orders"},
    )


def run(api, pipeline):
    return api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))


def test_attachments_load_once_oldest_first_and_the_mailbox_stays_as_it_was(api, mailbox, postgres):
    book = openpyxl.Workbook()
    for row in (["id"], [2]):
        book.active.append(row)
    book.save(workbook := io.BytesIO())
    mailbox.receive(
        mail("b.xlsx", content=workbook.getvalue(), type="application/zip"), at="02-Mar-2021 10:00:00 +0000"
    )
    mailbox.receive(mail("a.csv"), at=" 2-Mar-2021 11:00:00 +0500")
    mailbox.receive(mail("c.csv", subject="Invoices"))
    pipeline = pipeline_on(api, mailbox.config, postgres)
    assert [run(api, pipeline)["counts"]["rowsLoaded"] for _ in range(2)] == [1, 0]
    assert postgres.run("select id from people") == [(1,), (2,)]

    mailbox.receive(mail("a.csv", content=b"id\n3\n"))
    mailbox.receive(mail("forged.csv", top="Authentication-Results: mx.example.com; dmarc=fail\r\n"))
    assert "failed DMARC" in run(api, pipeline)["message"]
    assert postgres.run("select id from people") == [(1,), (2,), (3,)]
    with mailbox.client() as client:
        client.select(readonly=True)
        assert client.search(None, "UNSEEN RECENT")[1] == [b"1 2 3 4 5"]


def test_a_rotated_refresh_token_is_kept_for_the_next_fetch(api, mailbox, postgres, web):
    web.respond = lambda asked: {"access_token": PASSWORD, "refresh_token": asked.form["refresh_token"] + "+"}
    auth = {"type": "refreshToken", "tokenUrl": f"{web.url}/token", "clientId": "headrace", "refreshToken": "first"}
    mailbox.receive(mail("a.csv"))
    pipeline = pipeline_on(api, mailbox.config | {"password": None, "auth": auth}, postgres)
    assert [run(api, pipeline)["counts"]["rowsLoaded"] for _ in range(2)] == [1, 0]
    assert [asked.form["refresh_token"] for asked in web.requests] == ["first", "first+"]

    web.answers({"access_token": "has-expired"})
    message = run(api, pipeline)["message"]
    assert "refused the user" in message and "has-expired" not in message


def test_nothing_comes_twice_when_the_server_numbers_its_messages_anew(inbox):
    messages = [mail("a.csv"), mail("b.csv"), mail("c.csv")]
    for message in messages[:2]:
        inbox.receive(message, "Einträge")
    assert inbox.fetch(folder="Einträge") == ["a.csv", "b.csv"]
    with inbox.mailbox.client() as client:
        assert client.delete("Eintr&AOQ-ge")[0] == "OK"
    for message in [messages[2], *messages]:
        inbox.receive(message, "Einträge")
    assert (inbox.fetch(folder="Einträge"), inbox.fetch(folder="Einträge")) == (["c.csv"], [])


def test_a_fetch_that_stops_within_a_message_goes_on_with_its_next_attachment(inbox):
    inbox.receive(mail("a.csv", "b.csv"))
    assert (inbox.fetch(most=1), inbox.fetch(), inbox.fetch()) == (["a.csv"], ["b.csv"], [])


def test_a_wider_request_takes_what_the_narrower_one_left(inbox):
    inbox.receive(mail("orders [1].CSV", "stock.csv", "orders.zip", "orders.pdf"))
    assert inbox.fetch(attachmentName="Orders [{{n}}]*", variables={"n": "1"}) == ["orders [1].CSV"]
    assert (inbox.fetch(attachmentName="*"), inbox.fetch(attachmentName="*.zip")) == (["stock.csv"], ["orders.zip"])


def test_a_preview_takes_the_newest(inbox):
    for name in ("a.csv", "b.csv", "c.pdf"):
        inbox.receive(mail(name))
    assert inbox.fetch(most=1, sample_rows=10) == ["b.csv"]


@pytest.mark.parametrize("asked", ["reports@acme.example", "@ACME.example", "other.example, acme.example"])
def test_a_sender_is_an_address_and_never_a_name(inbox, asked):
    senders = {
        "plain": "Reports@Acme.Example",
        "named": "Reports, Acme <reports@acme.example> (daily)",
        "quoted": '"<reports@acme.example>" <eve@evil.example>',
        "unquoted": "reports@acme.example <eve@evil.example>",
        "encoded": "=?utf-8?q?=3Creports=40acme.example=3E?= <eve@evil.example>",
        "comment": "eve@evil.example (reports@acme.example)",
        "longer": "reports@acme.example.evil.example",
        "alike": "reports@notacme.example",
        "two": "eve@evil.example, <reports@acme.example>",
        "twice": "reports@acme.example\nFrom: eve@evil.example",
        "none": "acme.example",
    }
    for name, sender in senders.items():
        inbox.receive(f"From: {sender}\nContent-Type: text/csv; name={name}.csv\n\nid\n1\n".encode())
    assert inbox.fetch(sender=asked) == ["plain.csv", "named.csv"]
    assert len(inbox.fetch(sender="*")) == len(senders) - 2


def test_a_subject_is_found_however_it_is_encoded(inbox):
    inbox.receive(mail("long.csv", subject="Fwd: " + "sehr " * 12 + "GRÖSSE 表"))
    inbox.receive(mail("decomposed.csv", subject="Gro\u0308ße  表"))
    inbox.receive(mail("other.csv", subject="Grosse 表"))
    for name, subject in {"latin": "=?iso-8859-1?q?Gr=F6=DFe?= =?gb2312?b?ILHt?=", "raw": "Größe 表"}.items():
        inbox.receive(f"From: a@acme.example\nSubject: {subject}\nContent-Type: text/csv; name={name}\n\nid".encode())
    assert inbox.fetch(subject="größe 表") == ["long.csv", "decomposed.csv", "latin.csv", "raw.csv"]


def test_older_messages_are_left(inbox):
    inbox.receive(mail("old.csv"), at="01-Mar-2021 23:59:00 +0000")
    inbox.receive(mail("new.csv"), at="01-Mar-2021 20:00:00 -0400")
    assert inbox.fetch(since="{{day}}", variables={"day": "2021-03-02"}) == ["new.csv"]


def test_attachments_are_found_however_they_are_labelled_and_keep_their_bytes(inbox):
    forwarded = mail("inner.csv", sender="x@elsewhere.example")
    inbox.receive(
        multipart(
            "Content-Type: text/plain\n\na,b",
            "Content-Type: image/png; name=logo.png\nContent-Disposition: inline\n\nPNG",
            "Content-Type: application/pkcs7-signature; name=smime.p7s\n\nsigned",
            "Content-Type: text/plain; charset=windows-1252; name=latin.csv\n"
            "Content-Transfer-Encoding: quoted-printable\n\nGr=F6=DFe",
            'Content-Type: application/octet-stream; name="=?utf-8?q?Gr=C3=B6=C3=9Fe.csv?="\n\nÅ',
            "Content-Disposition: attachment; filename*0*=utf-8''%E8%A1%A8; filename*1=\".xlsx\"\n\nx",
            'Content-Disposition: attachment; filename="../../up.csv"\n\nx',
            "Content-Type: text/csv\n\nx",
            f"Content-Type: message/rfc822\n\n{forwarded.decode()}",
            *(
                f"Content-Type: {type}; name=old.eml\nContent-Transfer-Encoding: base64\n\n"
                + base64.encodebytes(mail(name)).decode()
                for type, name in {"message/rfc822": "coded.csv", "application/octet-stream": "saved.csv"}.items()
            ),
        )
    )
    names = ["latin.csv", "Größe.csv", "表.xlsx", "up.csv", "attachment.csv", "inner.csv", "coded.csv", "saved.csv"]
    assert inbox.fetch() == names
    assert inbox.contents[:2] + inbox.contents[-3:] == [b"Gr\xf6\xdfe", "Å".encode(), *[b"id\n1\n"] * 3]


def test_a_message_that_cannot_be_taken_is_reported_once_and_holds_up_no_other(inbox, monkeypatch):
    monkeypatch.setattr(imap, "MAX_MESSAGE_BYTES", 2000)
    inbox.receive(mail("large.csv", content=b"1\n" * 1000))
    inbox.receive(multipart("Content-Type: text/csv\n\nid\n1\n2", end=""))
    inbox.receive(mail("scan.pdf"))
    inbox.receive(mail("good.csv"))
    assert (inbox.fetch(), inbox.fetch(sender="*")) == (["good.csv"], [])
    large, cut = inbox.refusals
    assert "is larger than" in large and "cut short" in cut
    assert 'no attachment to take, only "scan.pdf"' in inbox.notes[0]


@pytest.mark.parametrize(
    ("lines", "fails"),
    [
        ([], False),
        (["mx; spf=fail; dmarc=pass (p=reject)"], False),
        (["mx;\r\n\tDMARC = Fail (p=none)"], True),
        (["spf=pass (ok) smtp.mailfrom=a;dmarc=fail action=quarantine"], True),
        (["mx; dmarc=fail", "mx; dmarc=pass"], True),
        (["mx; spf=pass", "mx; dmarc=fail", "mx; dmarc=pass"], True),
        (["mx; dmarc=pass", "earlier; dmarc=fail"], False),
        (["mx; arc=pass (i=1 (a); dmarc=pass)", "mx; dmarc=fail"], True),
        (['mx; spf=pass smtp.mailfrom="; dmarc=pass"@evil.example', "mx; dmarc=fail"], True),
        (["mx; spf=none smtp.helo=(; dmarc=fail", "mx; dmarc=pass"], True),
    ],
)
def test_the_topmost_dmarc_verdict_counts(lines, fails):
    assert Header("".join(f"Authentication-Results: {line}\r\n" for line in lines).encode()).fails_dmarc == fails


@pytest.mark.parametrize("security", ["starttls", "none"])
def test_the_plain_port_serves_too(inbox, security):
    inbox.receive(mail("a.csv"))
    assert inbox.fetch({"port": inbox.mailbox.plain_port, "security": security}) == ["a.csv"]


@pytest.mark.parametrize(
    ("config", "asked", "words"),
    [
        ({"password": "not-the-one"}, {}, "refused the user"),
        ({"password": "not-the-one\r\nx LOGOUT"}, {}, "refused the user"),
        ({"password": None}, {}, "no password"),
        ({"caCertificate": None}, {}, "certificate of 127.0.0.1 is not trusted"),
        ({"caCertificate": None, "security": "starttls"}, {}, "certificate of 127.0.0.1 is not trusted"),
        ({"security": "tls"}, {}, "encryption is the one that this port uses"),
        ({"host": "localhost"}, {}, "private network"),
        ({}, {"folder": "INBOKS"}, 'Did you mean "INBOX"'),
        ({}, {"folder": "{{folder}}", "variables": {"folder": 'INBOX"\r\nx DELETE a'}}, "no folder"),
        ({}, {"sender": "{{who}}", "variables": {"who": ""}}, "does not suit"),
    ],
)
def test_a_failure_names_its_cause_and_no_secret(inbox, config, asked, words):
    with pytest.raises(HeadraceError, match=words) as raised:
        inbox.fetch(config | ({"port": inbox.mailbox.plain_port} if "security" in config else {}), **asked)
    assert "not-the-one" not in str(raised.value) and PASSWORD not in str(raised.value)


@pytest.mark.parametrize("asked", [{}, {"sender": "Acme <a@acme.example>"}, {"sender": "*", "since": "3/1/2031"}])
def test_a_faulty_request_is_refused(asked):
    with pytest.raises(Invalid, match=r"sender|since"):
        Email.request_model.parse(asked)
