"""An SSH connection to the one server whose key a person has accepted."""

import base64
import hashlib
import io
import re
from collections.abc import Callable
from contextlib import suppress
from socket import socket
from typing import TYPE_CHECKING

from config.core.errors import HeadraceError
from connectors.kinds.stores.pem import with_line_breaks
from connectors.kinds.stores.store import TIMEOUT

if TYPE_CHECKING:
    from paramiko import PKey, Transport


class UnknownHostKey(HeadraceError):
    """Forms offer to accept it. They never do so for a key that differs from an accepted one."""

    def __init__(self, fingerprint: str) -> None:
        cause = f"The server's key has the fingerprint {fingerprint} and is not accepted yet."
        fix = 'If its operator confirms it, enter it as the host key, or accept it under "Test connection".'
        super().__init__("host_key_unknown", cause, fix)
        self.fingerprint = fingerprint


def as_fingerprint(text: str) -> str:
    """Of a line that ssh-keygen, ssh-keyscan or known_hosts gives."""
    if found := re.search(r"(?:SHA256:|^|\s)([A-Za-z0-9+/]{43})=?(?![A-Za-z0-9+/=])", text):
        return f"SHA256:{found[1]}"
    if found := re.search(r"(?:ssh|ecdsa)-\S+\s+(AAAA\S+)", text):
        with suppress(ValueError):
            return _fingerprint(base64.b64decode(found[1], validate=True))
    raise ValueError('Give the fingerprint that starts with "SHA256:", or the public key. "Test connection" shows it.')


def _fingerprint(key: bytes) -> str:
    return f"SHA256:{base64.b64encode(hashlib.sha256(key).digest()).decode().rstrip('=')}"


def pinned_transport(connect: Callable[[], socket], accepted: str | None) -> "Transport":
    """No user has been named on it yet."""
    import paramiko

    shown: list[str] = []
    tried: list[str] = []
    # A server has a key of each type and shows one at a time, while its operator may have told any of them.
    while True:
        transport = paramiko.Transport(connect(), disabled_algorithms={"keys": tried})
        transport.banner_timeout = transport.auth_timeout = transport.channel_timeout = TIMEOUT
        try:
            transport.start_client(timeout=TIMEOUT)
            shown.append(_fingerprint(transport.get_remote_server_key().asbytes()))
        except (paramiko.SSHException, EOFError, OSError):
            transport.close()
            if not shown:
                raise
            break
        if shown[-1] == accepted:
            return transport
        transport.close()
        if not accepted:
            raise UnknownHostKey(shown[0])
        tried = [*tried, str(transport.host_key_type)]
    cause = f"The server's key has the fingerprint {shown[0]} and is not the accepted one, so nothing was sent to it."
    fix = "Someone may be posing as the server. Change the connector's host key only if the operator confirms it."
    raise HeadraceError("host_key_changed", cause, fix)


def private_key(text: str, passphrase: str) -> "PKey":
    import paramiko
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as keys

    load = keys.load_ssh_private_key if "OPENSSH PRIVATE KEY" in text else keys.load_pem_private_key
    for password in (None, passphrase.encode()):
        with suppress(ValueError, TypeError, UnsupportedAlgorithm):
            # paramiko does not read PKCS #8, which is what OpenSSL writes.
            key = load(with_line_breaks(text).encode(), password)
            plain = key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.OpenSSH, keys.NoEncryption()).decode()
            name = key.public_key().public_bytes(keys.Encoding.OpenSSH, keys.PublicFormat.OpenSSH).split()[0]
            classes: dict[bytes, type[PKey]] = {b"ssh-ed25519": paramiko.Ed25519Key, b"ssh-rsa": paramiko.RSAKey}
            return classes.get(name, paramiko.ECDSAKey).from_private_key(io.StringIO(plain))
    fix = "Give an Ed25519, ECDSA or RSA key from its BEGIN line to its END line, and its passphrase if it has one."
    raise HeadraceError("key_unreadable", "The private key cannot be read.", fix)
