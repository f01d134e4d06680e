"""The address rule, and the cloud services' credentials."""

import datetime as dt
import json
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import asyncssh
import pytest
from azure.storage.blob import generate_container_sas

from config.core.errors import HeadraceError
from connectors.kinds.site import Site
from tests.connectors.kinds.stores.places import BUCKETS, Link, only
from tests.support.buckets import AZURE_ACCOUNT, AZURE_KEY
from tests.support.programs import free_port
from tests.support.web_server import Answer

NETWORKED = ["sftp", "ftp", "ftps", *BUCKETS]
ADA = b"name\nAda\n"


@only(*NETWORKED)
def test_a_private_address_that_staff_did_not_save_is_refused(link):
    link.kind.site = Site(Path())
    for use in (link.fetch, lambda: link.load("1", "Ada")):
        with pytest.raises(HeadraceError, match="private network"):
            use()


@only(*NETWORKED)
def test_each_socket_passes_the_address_rule_whatever_the_environment_says(link, web, monkeypatch, tmp_path):
    for name in ("HTTP_PROXY", "http_proxy", "AWS_ENDPOINT_URL", "STORAGE_EMULATOR_HOST"):
        monkeypatch.setenv(name, web.url)
    (broken := tmp_path / "broken").write_text("[")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "AWS_PROFILE"):
        monkeypatch.setenv(name, str(broken))
    asked, opened, connect, allow = [], [], socket.socket.connect, Site.connect

    def watched(self, address):
        if threading.current_thread() is threading.main_thread():
            opened.append(address[1])
        connect(self, address)

    monkeypatch.setattr(socket.socket, "connect", watched)
    monkeypatch.setattr(Site, "connect", lambda *given: asked.append(given[2]) or allow(*given))
    link.load("1", "Ada")
    assert link.names() == ["people-1.csv"]
    assert asked == opened != []
    assert web.requests == []


@only(*BUCKETS)
def test_a_redirect_takes_no_request_to_another_server(place, web, other_web):
    web.answers(Answer(status=307, headers={"Location": f"{other_web.url}/elsewhere"}))
    link = Link(place, endpointUrl=web.url)
    link.kind.site = Site(Path(), [("127.0.0.1", server.server_port) for server in (web, other_web)])
    with pytest.raises(HeadraceError):
        link.fetch()
    assert (bool(web.requests), other_web.requests) == (True, [])


@only(*BUCKETS)
def test_refusals_are_told_in_plain_words(place, web):
    with pytest.raises(HeadraceError, match="no such bucket"):
        Link(place, **{"container" if place.kind == "azure" else "bucket": "missing"}).fetch()
    web.answers(Answer(status=403))
    with pytest.raises(HeadraceError, match="access was refused"):
        Link(place, endpointUrl=web.url).fetch()


@only("s3")
def test_s3_without_a_key_does_not_borrow_the_servers(place, web, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "the-servers")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "own")
    web.answers("<ListBucketResult/>")
    assert Link(place, endpointUrl=web.url, accessKeyId=None, secretAccessKey=None).fetch("in/2031-*.csv") == []
    [asked] = web.requests
    assert (asked.headers["Authorization"], asked.query["prefix"], asked.query["delimiter"]) == (None, "in/2031-", "/")


@only("azure")
def test_azure_by_sas_token_which_no_error_shows(place):
    tomorrow = dt.datetime.now(dt.UTC) + dt.timedelta(days=1)
    token = generate_container_sas(
        AZURE_ACCOUNT, place.config["container"], AZURE_KEY, permission="rl", expiry=tomorrow
    )
    login = {"accountKey": None, "sasToken": f"?{token}"}
    place.put("a.csv", ADA)
    assert Link(place, **login).names() == ["a.csv"]
    with pytest.raises(HeadraceError, match="access was refused"):
        Link(place, **login).load("1", "Ada")
    with pytest.raises(HeadraceError, match=r"^Azure Blob Storage: Connection refused\. Check[^=]*$"):
        Link(place, **login, endpointUrl=f"http://127.0.0.1:{free_port()}/acme").fetch()
    with pytest.raises(HeadraceError, match="no account key"):
        Link(place, accountKey="x").fetch()


@only("azure")
def test_an_append_blob_is_waited_for_like_a_file(place, link):
    blob = place.client.get_blob_client("log.csv")
    blob.upload_blob(ADA, blob_type="AppendBlob")
    assert link.fetch(meanwhile=lambda: blob.append_block(b"Lin\n")) == []
    assert link.fetch() == [("log.csv", ADA + b"Lin\n")]


def test_gcs_signs_in_as_a_service_account_whose_token_address_meets_the_rule_too(web, other_web):
    private_key = asyncssh.generate_private_key("ssh-rsa").export_private_key("pkcs8-pem").decode()

    def fetch(token_server):
        key = {"client_email": "a@example.com", "private_key": private_key, "token_uri": f"{token_server.url}/token"}
        config = {"bucket": "acme", "endpointUrl": web.url, "serviceAccountKey": json.dumps(key)}
        return Link(SimpleNamespace(kind="gcs", config=config)).fetch()

    web.answers({"access_token": "granted", "expires_in": 3600}, {"nextPageToken": "second"}, {})
    assert fetch(web) == []
    pages = [(asked.headers["Authorization"], asked.query.get("pageToken")) for asked in web.requests[1:]]
    assert pages == [("Bearer granted", None), ("Bearer granted", "second")]
    web.answers(Answer({"error": "invalid_grant"}, 400))
    with pytest.raises(HeadraceError, match="refused the service account's key"):
        fetch(web)
    with pytest.raises(HeadraceError, match="private network"):
        fetch(other_web)
    assert other_web.requests == []


@only("s3")
def test_s3_lists_page_after_page(place, web):
    file = "<Contents><Key>{}</Key><Size>0</Size><LastModified>2031-03-04</LastModified><ETag>1</ETag></Contents>"
    more = "<IsTruncated>true</IsTruncated><NextContinuationToken>second</NextContinuationToken>"
    web.answers(
        *(f"<ListBucketResult>{page}</ListBucketResult>" for page in (file.format("a") + more, file.format("b")))
    )
    (link := Link(place, endpointUrl=web.url)).fetch()
    assert (len(link.refusals), web.requests[1].query["continuation-token"]) == (2, "second")
