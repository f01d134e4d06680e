"""Files on an SSH server."""

import posixpath
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, SecretStr

from config.core.errors import HeadraceError
from config.core.options import Name, Options
from connectors.kinds.base import kinds
from connectors.kinds.site import Endpoint
from connectors.kinds.stores.directories import Directories
from connectors.kinds.stores.kind import (
    SETTLE_SECONDS,
    FileStore,
    Host,
    RemoteRoot,
    SettleSeconds,
    login_refused,
    no_root,
    revealed,
)
from connectors.kinds.stores.paths import as_bytes, from_bytes, joined
from connectors.kinds.stores.ssh import as_fingerprint, pinned_transport, private_key
from connectors.kinds.stores.store import BLOCK_BYTES, TIMEOUT, Entry, Sink

if TYPE_CHECKING:
    from paramiko import SFTPAttributes, SFTPClient, Transport

_READ_AHEAD_BYTES = 8 * BLOCK_BYTES


class SftpConfig(Options):
    host: Host
    port: int = Field(22, title="Port", ge=1, le=65535)
    user: Name = Field(title="User")
    password: SecretStr | None = Field(None, title="Password")
    private_key: SecretStr | None = Field(
        None, title="Private key", description="In place of the password.", json_schema_extra={"multiline": True}
    )
    passphrase: SecretStr | None = Field(None, title="The key's passphrase", json_schema_extra={"advanced": True})
    host_key: Annotated[str, Field(max_length=5_000), AfterValidator(as_fingerprint)] | None = Field(
        None,
        title="Host key",
        description='The fingerprint that proves the server. "Test connection" offers to fill it in.',
        examples=["SHA256:…"],
    )
    root: RemoteRoot = ""
    settle_seconds: SettleSeconds = SETTLE_SECONDS


class _Server(Directories):
    def __init__(self, client: "SFTPClient", root: str) -> None:
        self._client, self._root = client, root
        try:
            if root and not stat.S_ISDIR(client.stat(root).st_mode or stat.S_IFDIR):
                raise no_root(root)
        except FileNotFoundError:
            raise no_root(root) from None

    def _full(self, path: str) -> bytes:
        return as_bytes(posixpath.join(self._root, path).rstrip("/") or self._root or ".")

    def _listing(self, folder: str) -> Iterator[tuple[str, "SFTPAttributes"]]:
        """paramiko's own fails whole at one name that is not UTF-8."""
        from paramiko import SFTPAttributes, sftp

        request, attributes = self._client._request, SFTPAttributes._from_msg  # type: ignore[attr-defined]
        handle = request(sftp.CMD_OPENDIR, self._full(folder))[1].get_binary()
        while True:
            try:
                _, reply = request(sftp.CMD_READDIR, handle)
            except EOFError:
                break
            for _ in range(reply.get_int()):
                name, _ = reply.get_binary(), reply.get_binary()
                yield from_bytes(name), attributes(reply)
        request(sftp.CMD_CLOSE, handle)

    def children(self, folder: str) -> Iterator[Entry | str]:
        for name, found in self._listing(folder):
            if name in (".", "..") or "/" in name:
                continue
            path = joined(folder, name)
            if stat.S_ISDIR(found.st_mode or 0):
                yield path
            elif entry := _entry(path, found):
                yield entry
            else:
                with suppress(PermissionError):  # A link, perhaps to a file.
                    yield from filter(None, [self.stat(path)])

    def stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError):
            return _entry(path, self._client.stat(self._full(path)))
        return None

    def download(self, entry: Entry, sink: Sink) -> None:
        try:
            file = self._client.open(self._full(entry.path))
        except OSError as error:  # A locked file gets only a general failure.
            raise (PermissionError if self.stat(entry.path) else FileNotFoundError)(str(error)) from None
        with file:
            # Asking ahead hides the round trips, and paramiko keeps in memory all that was asked for.
            for start in range(0, entry.size, _READ_AHEAD_BYTES):
                end = min(entry.size, start + _READ_AHEAD_BYTES)
                step = file.MAX_REQUEST_SIZE
                with suppress(EOFError):  # It has shrunk, which the caller sees.
                    for block in file.readv([(at, min(step, end - at)) for at in range(start, end, step)]):
                        sink(block)

    def upload(self, file: IO[bytes], path: str) -> None:
        self._client.putfo(file, self._full(path), confirm=False)

    def rename(self, old: str, new: str, replace: bool) -> None:
        if not self.stat(new):
            self._client.rename(self._full(old), self._full(new))
        elif not replace:
            raise FileExistsError(new)
        else:
            try:
                self._client.posix_rename(self._full(old), self._full(new))
            except OSError:  # Without this extension, a rename never overwrites.
                self.swap(old, new)

    def remove(self, path: str) -> None:
        self._client.remove(self._full(path))

    def make_folder(self, path: str) -> None:
        with suppress(OSError):  # The protocol has no error of its own for one that exists.
            self._client.mkdir(self._full(path))


def _entry(path: str, found: "SFTPAttributes") -> Entry | None:
    is_file = stat.S_IFMT(found.st_mode or 0) in (stat.S_IFREG, 0)
    return Entry(path, found.st_size or 0, found.st_mtime or 0) if is_file else None


@kinds.register("sftp")
class Sftp(FileStore[SftpConfig]):
    label = "SFTP"
    description = "Files on an SSH server, reached with a password or a private key."
    config_model = SftpConfig
    address_fields = ("host", "port")
    extra = ("sftp", "paramiko")

    @property
    def endpoints(self) -> list[Endpoint]:
        return [(self.config.host, self.config.port)]

    @contextmanager
    def connect(self) -> Iterator[_Server]:
        import paramiko

        config = self.config
        try:
            pinned = pinned_transport(lambda: self.site.connect(config.host, config.port, TIMEOUT), config.host_key)
            with closing(pinned) as transport:
                self._log_in(transport)
                transport.set_keepalive(TIMEOUT)
                channel: Any = transport.open_session(window_size=_READ_AHEAD_BYTES, timeout=TIMEOUT)
                channel.settimeout(TIMEOUT)
                channel.invoke_subsystem("sftp")
                yield _Server(paramiko.SFTPClient(channel), config.root)
        except paramiko.AuthenticationException:
            raise self._refusal() from None
        except (paramiko.SSHException, paramiko.SFTPError) as error:
            raise OSError(str(error)) from None

    def _refusal(self) -> HeadraceError:
        given = {"password": self.config.password, "private key": self.config.private_key}
        return login_refused(self.config.user, " or ".join(name for name in given if given[name]))

    def _log_in(self, transport: "Transport") -> None:
        config = self.config
        if not config.private_key and not config.password:
            raise HeadraceError("login_refused", "The connector has no password or private key.", "Enter one.")
        if config.private_key:
            transport.auth_publickey(
                config.user, private_key(revealed(config.private_key), revealed(config.passphrase))
            )
        if config.password and not transport.is_authenticated():  # Some servers ask for both.
            transport.auth_password(config.user, revealed(config.password))
        if not transport.is_authenticated():
            raise self._refusal()
