"""Who is trusted and what is reached: SFTP, FTP and the server's folder."""

import os
import sys
from pathlib import Path

import asyncssh
import pytest
import trustme
from django.urls import reverse
from pyftpdlib.handlers import FTPHandler

from config.core.errors import HeadraceError
from tests.connectors.kinds.stores.places import Directory, Link, only
from tests.support.file_servers import PASSWORD, running_ftp, running_sftp

ADA = b"name\nAda\n"


def refusal(place, **changes):
    with pytest.raises(HeadraceError) as raised:
        Link(place, **changes).kind.test("input")
    assert PASSWORD not in str(raised.value)
    return raised.value


def served(kind, server):
    (place := Directory(kind, server.config, server.folder)).put("a.csv", ADA)
    return place


@only("sftp")
def test_no_user_is_named_until_the_host_key_is_accepted(place, sftp_server):
    first, second = sftp_server.keys
    sftp_server.logins.clear()
    unknown = refusal(place, hostKey=None)
    changed = refusal(place, hostKey=asyncssh.generate_private_key("ssh-ed25519").get_fingerprint())
    assert (unknown.code, changed.code, sftp_server.logins) == ("host_key_unknown", "host_key_changed", [])
    assert f" {first.get_fingerprint()} " in str(unknown)

    known_hosts_line = f"example.com {second.export_public_key().decode()}"
    for told in (f"256 {first.get_fingerprint()} root@host (ED25519)", second.get_fingerprint(), known_hosts_line):
        Link(place, hostKey=told).kind.test("input")
    assert sftp_server.logins == ["acme"] * 3


@only("sftp")
@pytest.mark.parametrize(
    ("algorithm", "format", "passphrase"),
    [("ssh-ed25519", "openssh", None), ("ssh-rsa", "pkcs1-pem", "open"), ("ecdsa-sha2-nistp256", "pkcs8-pem", "open")],
)
def test_a_private_key_logs_in(place, sftp_server, algorithm, format, passphrase):
    key = asyncssh.generate_private_key(algorithm)
    text = key.export_private_key(format, passphrase).decode()
    login = {"password": None, "privateKey": text if passphrase else text.replace("\n", ""), "passphrase": passphrase}
    assert refusal(place, **login).code == "login_refused"
    sftp_server.authorized.append(key.convert_to_public())
    Link(place, **login).kind.test("input")
    assert refusal(place, **login | {"privateKey": text[:99]}).code == "key_unreadable"


@only("sftp", "ftp", "ftps")
def test_a_wrong_password_or_folder_is_named(place):
    assert refusal(place, password="wrong").code == "login_refused"
    assert refusal(place, password="two\r\nNOOP").code == "login_refused"
    assert refusal(place, root="nowhere").code == "root_missing"


def test_only_folders_that_can_match_are_listed_and_a_forbidden_file_holds_up_no_other(tmp_path):
    listed = []

    class Files(asyncssh.SFTPServer):
        def scandir(self, path):
            listed.append(path)
            return super().scandir(path)

        def open(self, path, *more):
            if path.endswith(b"locked.csv"):
                raise asyncssh.SFTPPermissionDenied("Permission denied")
            return super().open(path, *more)

    with running_sftp(tmp_path, Files) as server:
        place = served("sftp", server)
        for path in ("in/2031/locked.csv", "in/2031/open.csv", "in/2031/old/a.csv", "in/other/a.csv", "out/a.csv"):
            place.put(path, ADA)
        link = Link(place)
        assert link.names("in/20*/*.csv") == ["open.csv"]
    assert set(listed) == {b"in", b"in/2031"}
    assert len([key for key in link.marks if key.startswith("file ")]) == 1
    assert '"in/2031/locked.csv" may not be read' in link.refusals[0]


def test_a_file_is_replaced_also_where_a_rename_never_overwrites(tmp_path):
    class Files(asyncssh.SFTPServer):
        def posix_rename(self, old, new):
            raise asyncssh.SFTPOpUnsupported("No")

    with running_sftp(tmp_path, Files) as server:
        Link(place := served("sftp", server)).load("1", "Lin", path="a.csv", ifExists="replace")
    assert place.files() == {"a.csv": b"name\nLin\n"}


def test_ftp_sends_no_user_without_tls_and_a_trusted_certificate(tmp_path):
    with running_ftp(tmp_path) as plain, running_ftp(tmp_path, trustme.CA(), name="example.com") as misnamed:
        assert (
            refusal(Directory("ftp", {"host": "127.0.0.1", "port": plain.config["port"]}, tmp_path)).code
            == "tls_missing"
        )
        assert "mismatch" in str(refusal(served("ftp", misnamed)))
        assert "not trusted" in str(refusal(served("ftp", misnamed), certificate=None))
        assert plain.commands + misnamed.commands == ["AUTH"] * 3


def test_ftp_with_tls_from_the_first_byte(tmp_path):
    def handle(self):
        self.secure_connection(self.ssl_context)

    greeting = {"handle": handle, "handle_ssl_established": lambda self: self.respond("220 Ready.")}
    with running_ftp(tmp_path, trustme.CA(), **greeting) as server:
        assert Link(served("ftp", server), tls="implicit").names() == ["a.csv"]


def test_ftp_data_comes_from_the_server_whatever_address_it_names(tmp_path):
    with running_ftp(tmp_path, masquerade_address="127.0.0.2") as server:
        assert Link(served("ftp", server)).names() == ["a.csv"]


@only("folder")
def test_links_do_not_lead_out_of_a_folder(place, link, tmp_path):
    (outside := Directory("folder", {}, tmp_path / "outside")).put("secret.csv", ADA)
    place.put("real/a.csv", ADA)
    links = {"in.csv": "real/a.csv", "out.csv": outside.folder / "secret.csv", "out": outside.folder, "loop": "."}
    for name, target in links.items():
        (place.folder / name).symlink_to(target)
    os.mkfifo(place.folder / "pipe.csv")
    assert link.names("**") == ["a.csv", "in.csv"]
    for path in ("out.csv", "out/*"):
        with pytest.raises(HeadraceError, match="leads out"):
            link.fetch(path)
    for path in ("out/new.csv", "out/new/new.csv"):
        with pytest.raises(HeadraceError, match="leads out"):
            link.load(path, "Lin", path=path)
    link.load("1", "Lin", path="out.csv", ifExists="replace")
    assert [file.name for file in outside.folder.iterdir()] == ["secret.csv"]
    assert outside.files() == {"secret.csv": ADA}


@only("folder")
def test_headraces_own_data_is_out_of_reach(place, link, monkeypatch):
    place.put("data/files/a.csv", ADA)
    monkeypatch.setenv("HEADRACE_DATA_DIR", str(place.folder / "data"))
    assert link.names("**") == []
    assert "own data" in str(refusal(place, root=str(place.folder / "data/files")))
    with pytest.raises(HeadraceError, match="own data"):
        link.load("1", "Lin", path="data/files/")


@only("folder")
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells who has a file open.")
def test_a_file_that_a_program_holds_open_is_left(place, link):
    with (place.folder / "a.csv").open("wb", buffering=0) as upload:
        upload.write(ADA)
        if not os.major(os.fstat(upload.fileno()).st_dev):
            pytest.skip("This file system cannot be told from a network drive.")
        assert link.names() == []
    assert link.names() == ["a.csv"]


def test_an_ftp_file_that_grows_during_its_download_is_left_and_the_next_is_taken(tmp_path):
    def retrieve(self, path):
        if path.endswith("a.csv"):
            Path(path).write_bytes(ADA * 1_000_000)
        return FTPHandler.ftp_RETR(self, path)

    with running_ftp(tmp_path, ftp_RETR=retrieve) as server:
        served("ftp", server).put("b.csv", ADA)
        assert Link(Directory("ftp", server.config, tmp_path)).fetch() == [("b.csv", ADA)]


@only("sftp")
def test_the_form_shows_the_fingerprint_to_accept(staff, place):
    address = reverse("connector-new", args=["input", "sftp"])
    fields = {f"config.{name}": value for name, value in place.config.items()}
    fields |= {"name": "Acme", "customerId": "default", "test": ""}
    assert place.config["hostKey"] in staff.post(address, fields | {"config.hostKey": ""}).text
    assert "The connection works" in staff.post(address, fields).text
