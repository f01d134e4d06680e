"""Files on an FTP server, with TLS unless it is turned off."""

import datetime as dt
import ftplib
import posixpath
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, Literal

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from config.core.options import Name, Options
from connectors.kinds.base import kinds
from connectors.kinds.site import Endpoint
from connectors.kinds.stores.directories import Directories
from connectors.kinds.stores.ftp_client import FtpClient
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
from connectors.kinds.stores.pem import Certificate, tls_context
from connectors.kinds.stores.store import BLOCK_BYTES, Changed, Entry, Sink

_FILE_BUSY = "450"


class FtpConfig(Options):
    host: Host
    port: int | None = Field(None, title="Port", description="21, or 990 for implicit TLS.", ge=1, le=65535)
    user: Name = Field("anonymous", title="User")
    password: SecretStr | None = Field(None, title="Password")
    tls: Literal["explicit", "implicit", "none"] = Field(
        "explicit", title="TLS", description="With none, the password and the files cross the network readable."
    )
    certificate: Certificate = None
    root: RemoteRoot = ""
    settle_seconds: SettleSeconds = SETTLE_SECONDS


def _wire(text: str) -> str:
    return as_bytes(text).decode("latin-1")


def _time(text: str) -> float:
    with suppress(ValueError):
        moment = dt.datetime.strptime(text[:14], "%Y%m%d%H%M%S").replace(tzinfo=dt.UTC)
        return moment.timestamp() + float(f"0{text[14:]}")
    return 0


class _Server(Directories):
    def __init__(self, client: FtpClient, root: str) -> None:
        self._client = client
        features = ""
        with suppress(ftplib.error_perm):
            features = client.sendcmd("FEAT").upper()
            client.sendcmd("OPTS UTF8 ON")
        self._has_facts = "MLST" in features
        try:
            if root:
                client.cwd(_wire(root))
        except ftplib.error_perm:
            raise no_root(root) from None
        self._root = client.pwd()

    def _full(self, path: str) -> str:
        return posixpath.join(self._root, _wire(path)) if path else self._root

    def children(self, folder: str) -> Iterator[Entry | str]:
        try:  # From inside, as servers take a listing's argument for a pattern or for options.
            self._client.cwd(self._full(folder))
        except ftplib.error_perm:
            raise FileNotFoundError(folder) from None
        for name, facts in self._listing():
            if name in (".", "..") or "/" in name or facts.get("type", "").lower() in ("cdir", "pdir"):
                continue
            path = joined(folder, from_bytes(name.encode("latin-1")))
            if facts.get("type", "").lower() == "dir":
                yield path
            elif entry := _entry(path, facts) or self.stat(path):
                yield entry
            elif not facts:  # A bare name without a size is a folder.
                yield path

    def _listing(self) -> list[tuple[str, dict[str, str]]]:
        try:
            if self._has_facts:
                return list(self._client.mlsd())
            return [(name.removeprefix("./"), {}) for name in self._client.nlst()]
        except (ftplib.error_perm, ftplib.error_temp) as error:
            if "no files" in str(error).lower():  # How some say that a folder is empty.
                return []
            raise PermissionError(str(error)) if isinstance(error, ftplib.error_perm) else error from None

    def stat(self, path: str) -> Entry | None:
        client = self._client
        try:
            if self._has_facts:
                line = client.sendcmd(f"MLST {self._full(path)}").partition("\n")[2].lstrip().partition(" ")[0]
                facts = {name.lower(): value for name, _, value in (fact.partition("=") for fact in line.split(";"))}
                if facts.get("type", "").lower() in ("dir", "cdir") or _entry(path, facts):
                    return _entry(path, facts)
            client.voidcmd("TYPE I")
            size = client.size(self._full(path)) or 0
            return Entry(path, size, _time(client.sendcmd(f"MDTM {self._full(path)}")[4:]))
        except ftplib.error_perm as error:
            if str(error).startswith(("500", "502")):
                cause = "The FTP server does not tell the size and time of its files."
                raise HeadraceError("server_unfit", cause, "Have MLSD, or SIZE and MDTM, turned on.") from None
            return None

    def download(self, entry: Entry, sink: Sink) -> None:
        try:
            self._client.retrbinary(f"RETR {self._full(entry.path)}", sink, BLOCK_BYTES)
        except ftplib.error_perm as error:
            raise (PermissionError if self.stat(entry.path) else FileNotFoundError)(str(error)) from None
        except ftplib.error_temp as error:
            raise (Changed if str(error).startswith(_FILE_BUSY) else error) from None
        except Changed:
            with suppress(ftplib.Error):  # Left unread, the reply to this transfer would answer the next command.
                self._client.getresp()
            raise

    def upload(self, file: IO[bytes], path: str) -> None:
        self._client.storbinary(f"STOR {self._full(path)}", file, BLOCK_BYTES)

    def rename(self, old: str, new: str, replace: bool) -> None:
        exists = self.stat(new)
        if exists and not replace:
            raise FileExistsError(new)
        try:
            self._client.rename(self._full(old), self._full(new))
        except ftplib.error_perm:
            if not exists:
                raise
            self.swap(old, new)  # Servers on Windows do not overwrite.

    def remove(self, path: str) -> None:
        self._client.delete(self._full(path))

    def make_folder(self, path: str) -> None:
        with suppress(ftplib.error_perm):
            self._client.mkd(self._full(path))


def _entry(path: str, facts: Mapping[str, str]) -> Entry | None:
    if facts.get("type", "").lower() == "file" and facts.get("size", "").isdecimal() and "modify" in facts:
        return Entry(path, int(facts["size"]), _time(facts["modify"]))
    return None


@kinds.register("ftp")
class Ftp(FileStore[FtpConfig]):
    label = "FTP or FTPS"
    description = "Files on an FTP server, over TLS unless you turn it off."
    config_model = FtpConfig
    address_fields = ("host", "port", "tls")

    @property
    def endpoints(self) -> list[Endpoint]:
        return [(self.config.host, self.config.port or (990 if self.config.tls == "implicit" else 21))]

    @contextmanager
    def connect(self) -> Iterator[_Server]:
        config, [(host, port)] = self.config, self.endpoints
        tls = None if config.tls == "none" else tls_context(config.certificate)
        try:
            with closing(FtpClient(self.site, host, tls)) as client:
                client.open(port, starts_in_tls=config.tls == "implicit")
                self._log_in(client)
                yield _Server(client, config.root)
        except ftplib.error_perm as error:
            raise PermissionError(str(error)) from None
        except ftplib.Error as error:
            raise OSError(str(error)) from None

    def _log_in(self, client: FtpClient) -> None:
        config = self.config
        try:
            if config.tls == "explicit":
                client.start_tls()
        except (ftplib.error_perm, ftplib.error_temp):
            fix = 'Have it turned on, or set TLS to "none" if the password and the files may travel readable.'
            raise HeadraceError("tls_missing", "The FTP server does not offer TLS.", fix) from None
        try:
            client.login(_wire(config.user), _wire(revealed(config.password)))
        except (ftplib.error_perm, ftplib.error_reply, ValueError):  # The last is for a line break in the password.
            raise login_refused(config.user) from None
        if config.tls != "none":
            client.voidcmd("PBSZ 0")
            client.voidcmd("PROT P")
