"""An IMAP server of the tests' own. Any user exists, and has one password, which also serves as its access token."""

import getpass
import grp
import imaplib
import os
import pwd
import shutil
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import trustme
from imap_tools.utils import encode_folder

from tests.support.ports import wait_for_port
from tests.support.programs import free_port, installed

PASSWORD = "sluice-gate-1871"
_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
mail_location = maildir:~
mail_fsync = never
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {plain_port}
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
"""


@dataclass
class Mailbox:
    port: int
    plain_port: int
    authority: str
    user: str = ""

    @property
    def config(self):
        login = {"user": self.user, "password": PASSWORD}
        return {"host": "127.0.0.1", "port": self.port, "caCertificate": self.authority} | login

    @contextmanager
    def client(self):
        with imaplib.IMAP4("127.0.0.1", self.plain_port) as client:
            client.login(self.user, PASSWORD)
            yield client

    def receive(self, message, folder="INBOX", at="01-Mar-2021 10:00:00 +0000"):
        with self.client() as client:
            client.create(encode_folder(folder))
            assert client.append(encode_folder(folder), None, f'"{at}"', bytes(message))[0] == "OK"


@pytest.fixture(scope="session")
def dovecot():
    program = installed("dovecot")
    authority, ports = trustme.CA(), {"port": free_port(), "plain_port": free_port()}
    user = "nobody" if os.geteuid() == 0 else getpass.getuser()  # It refuses to keep mail as root.
    group = grp.getgrgid(pwd.getpwnam(user).pw_gid).gr_name
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shutil.chown(folder, user)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(f"{folder}/server.pem")
        settings = Path(folder, "dovecot.conf")
        settings.write_text(_SETTINGS.format(folder=folder, user=user, group=group, password=PASSWORD, **ports))
        with subprocess.Popen([program, "-F", "-c", settings]) as process:
            try:
                wait_for_port(ports["plain_port"], process)
                yield Mailbox(**ports, authority=authority.cert_pem.bytes().decode())
            finally:
                process.terminate()


@pytest.fixture
def mailbox(dovecot):
    """An empty one."""
    return replace(dovecot, user=f"{uuid.uuid4().hex}@example.com")
