import logging
import ssl
from base64 import b64encode

import pytest
import trustme

from config.core.errors import HeadraceError
from connectors.kinds.http import wire
from tests.connectors.kinds.http.conftest import records
from tests.support.web_server import Answer, running_web_server

SECRET = "s3cr/et+word"
BASIC = b64encode(f"ann:{SECRET}".encode()).decode()
WAYS = {
    f"Authorization: Bearer {SECRET}": {"type": "bearer", "token": SECRET},
    f"X-API-Key: {SECRET}": {"type": "apiKey", "key": SECRET},
    f"Authorization: Token {SECRET}": {"type": "apiKey", "key": SECRET, "name": "Authorization", "prefix": "Token"},
    "key=s3cr%2Fet%2Bword": {"type": "apiKey", "key": SECRET, "name": "key", "sendIn": "query"},
    f"Authorization: Basic {b64encode(f'{SECRET}:'.encode()).decode()}": {
        "type": "apiKey",
        "key": SECRET,
        "sendIn": "user",
    },
    f"Authorization: Basic {BASIC}": {"type": "basic", "user": "ann", "password": SECRET},
}


def whole(asked):
    return f"{asked.target} {asked.headers}".lower()


@pytest.mark.parametrize("sent", WAYS)
def test_credentials_go_to_the_api_and_nowhere_else(web, other_web, pull, sent):
    pull.config |= {"auth": WAYS[sent], "headers": {"X-Shop": "7"}}
    pull.allowed.append(("127.0.0.1", other_web.server_port))
    web.respond = lambda asked: {
        "/orders": Answer(status=301, headers={"Location": "/moved"}),
        "/moved": {"data": records(1), "next": other_web.url + asked.target},
        "/back": Answer(status=302, headers={"Location": other_web.url + asked.target}),
    }[asked.path]
    other_web.answers({"data": records(2), "next": f"{web.url}/back"}, {"data": records(3)})
    assert pull.ids(paging={"type": "nextLink"}) == [1, 2, 3]
    assert [sent.lower() in whole(asked) and asked.headers["X-Shop"] for asked in web.requests] == ["7"] * 3
    assert [("s3cr" in whole(a), a.headers["Authorization"], a.headers["X-Shop"]) for a in other_web.requests] == [
        (False, None, None)
    ] * 2


@pytest.mark.parametrize("sent", WAYS)
@pytest.mark.parametrize("status", [200, 401])
def test_an_echoed_secret_is_in_no_message_or_log(web, pull, caplog, sent, status):
    caplog.set_level(logging.DEBUG)
    pull.config["auth"] = WAYS[sent]
    web.respond = lambda asked: Answer({"error": f"Unknown: {sent}"}, status, {"X-Echo": sent})
    message = pull.failure()
    assert "Unknown: " in message
    assert "s3cr" not in message + caplog.text
    assert BASIC not in message + caplog.text


def test_redirects_links_and_token_addresses_reach_no_private_server_but_the_saved_one(web, other_web, pull):
    web.answers(Answer(status=302, headers={"Location": other_web.url}))
    assert "private network" in pull.failure()
    web.answers({"data": records(1), "next": other_web.url})
    assert "private network" in pull.failure(paging={"type": "nextLink"})
    pull.config["auth"] = {"type": "clientCredentials", "tokenUrl": other_web.url, "clientId": "app"}
    assert "private network" in pull.failure()
    assert other_web.requests == []


def test_proxies_and_netrc_of_the_environment_are_not_used(web, other_web, pull, monkeypatch, tmp_path):
    (netrc := tmp_path / "netrc").write_text("default login ann password word")
    for name, value in {
        "http_proxy": other_web.url,
        "ALL_PROXY": other_web.url,
        "no_proxy": "",
        "NETRC": netrc,
    }.items():
        monkeypatch.setenv(name, str(value))
    web.answers(records(1))
    assert (pull.ids(), web.requests[0].headers["Authorization"], other_web.requests) == ([1], None, [])


def test_tls_is_verified_and_never_left(pull, monkeypatch):
    authority, served = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(served)
    with running_web_server(served) as secure:
        pull.config["baseUrl"], pull.allowed = secure.url, [("127.0.0.1", secure.server_port)]
        assert "certificate" in pull.failure()
        authority.configure_trust(trusting := ssl.create_default_context())
        monkeypatch.setattr(wire, "_tls", lambda: trusting)
        secure.answers({"data": records(1), "next": secure.url.replace("https", "http")}, {"data": records(2)})
        assert pull.ids(paging={"type": "nextLink"}) == [1, 2]


def test_credentials_do_not_cross_the_internet_readable(pull, web, other_web, monkeypatch):
    monkeypatch.setattr("connectors.kinds.site.is_private", lambda address: False)
    web.respond = lambda asked: records(1)
    assert pull.ids() == [1]
    pull.allowed.append(("127.0.0.1", other_web.server_port))
    oauth = {"type": "clientCredentials", "tokenUrl": other_web.url, "clientId": "a", "clientSecret": SECRET}
    for pull.config["auth"] in (oauth, {"type": "bearer", "token": SECRET}):
        assert "Start the address with https://" in pull.failure()
    assert (len(web.requests), other_web.requests) == (1, [])
    pull.config["allowPlainHttp"] = True
    assert pull.ids() == [1]


@pytest.fixture
def issuer(other_web, pull):
    other_web.respond = lambda asked: {"access_token": f"t{len(other_web.requests)}", "expires_in": "300"}
    pull.allowed.append(("127.0.0.1", other_web.server_port))
    auth = {"tokenUrl": other_web.url, "clientId": "ann", "clientSecret": "word", "scope": "read all"}
    pull.config["auth"] = auth | {"type": "clientCredentials"}
    return other_web


def test_a_token_is_renewed_before_a_rate_limit_outlasts_it_and_once_on_a_401(web, pull, issuer):
    limited = Answer(status=429, headers={"Retry-After": 270})
    web.answers({"data": records(1), "next": "/2"}, limited, Answer(status=401), {"data": records(2)})
    assert pull.ids(paging={"type": "nextLink"}) == [1, 2]
    assert [asked.headers["Authorization"][7:] for asked in web.requests] == ["t1", "t1", "t2", "t3"]
    assert issuer.requests[0].form == {"grant_type": "client_credentials", "scope": "read all"}
    assert issuer.requests[0].headers["Authorization"] == f"Basic {b64encode(b'ann:word').decode()}"
    web.answers(Answer(status=401))
    assert ("answered 401" in pull.failure(), len(issuer.requests)) == (True, 5)


def test_a_token_address_that_refuses_or_redirects(web, pull, issuer):
    pull.config["auth"]["sendIn"] = "body"
    issuer.answers(Answer(status=503), Answer({"error_description": "word is wrong"}, 400))
    assert '400 Bad Request ("*** is wrong")' in pull.failure()
    assert issuer.requests[0].form["client_secret"] == "word"
    issuer.answers(Answer(status=307, headers={"Location": web.url}))
    assert "answered 307" in pull.failure()
    assert web.requests == []


def test_a_refresh_token_is_not_spent_where_its_successor_could_not_be_kept(pull, issuer):
    pull.config["auth"] |= {"type": "refreshToken", "refreshToken": "r0"}
    assert "Save the connector first" in pull.failure()
    assert issuer.requests == []


def test_testing_a_connection(web, pull, issuer):
    pull.kind.test("input")  # Nothing is served at the base address.
    for server, status in [(web, 401), (web, 500), (issuer, 400)]:
        server.answers(Answer(status=status))
        with pytest.raises(HeadraceError, match=f"answered {status}"):
            pull.kind.test("input")
