"""SFTP and FTP servers on loopback, each of which serves a folder."""

import asyncio
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import asyncssh
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

USER, PASSWORD = "acme", "s3cret-pässword"


@contextmanager
def running_sftp(folder, files=asyncssh.SFTPServer):
    """`logins` names each user who tried. A key that is put into `authorized` may log in."""
    keys = [asyncssh.generate_private_key(name) for name in ("ssh-ed25519", "ecdsa-sha2-nistp256")]
    server = SimpleNamespace(folder=folder, keys=keys, logins=[], authorized=[])

    class Door(asyncssh.SSHServer):
        def begin_auth(self, user):
            server.logins.append(user)
            return True

        def password_auth_supported(self):
            return True

        public_key_auth_supported = password_auth_supported

        def validate_password(self, user, password):
            return (user, password) == (USER, PASSWORD)

        def validate_public_key(self, user, key):
            return key in server.authorized

    async def listen():
        options = {"server_factory": Door, "server_host_keys": keys, "config": None, "gss_host": None}
        return await asyncssh.listen("127.0.0.1", 0, sftp_factory=lambda chan: files(chan, bytes(folder)), **options)

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    listener = asyncio.run_coroutine_threadsafe(listen(), loop).result()
    login = {"user": USER, "password": PASSWORD, "hostKey": keys[0].get_fingerprint()}
    server.config = {"host": "127.0.0.1", "port": listener.get_port(), **login}
    try:
        yield server
    finally:
        loop.call_soon_threadsafe(listener.close)
        loop.call_soon_threadsafe(loop.stop)


@contextmanager
def running_ftp(folder, authority=None, name="127.0.0.1", without=(), **behaviour):
    """With an authority of trustme's, it insists on TLS. `without` are commands that it does not know."""
    server, base = SimpleNamespace(folder=folder, commands=[]), TLS_FTPHandler if authority else FTPHandler

    def pre_process_command(self, line, command, argument):
        server.commands.append(command)
        base.pre_process_command(self, line, command, argument)

    authorizer = DummyAuthorizer()
    authorizer.add_user(USER, PASSWORD, str(folder), perm="elradfmw")
    known = {command: rules for command, rules in base.proto_cmds.items() if command not in without}
    behaviour |= {"authorizer": authorizer, "proto_cmds": known, "auth_failed_timeout": 0}
    security = {"tls": "none"}
    if authority:
        certificate = folder.with_suffix(".pem")
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(certificate)
        behaviour |= {"certfile": str(certificate), "tls_control_required": True, "tls_data_required": True}
        security = {"certificate": authority.cert_pem.bytes().decode()}
    handler = type("Handler", (base,), behaviour | {"pre_process_command": pre_process_command})
    listener, stop = FTPServer(("127.0.0.1", 0), handler, ioloop=IOLoop()), threading.Event()

    def serve():
        while not stop.is_set():
            listener.ioloop.loop(0.01, blocking=False)
        listener.close_all()

    (thread := threading.Thread(target=serve, daemon=True)).start()
    server.config = {"host": "127.0.0.1", "port": listener.address[1], "user": USER, "password": PASSWORD, **security}
    try:
        yield server
    finally:
        stop.set()
        thread.join()
