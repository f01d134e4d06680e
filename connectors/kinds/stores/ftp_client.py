"""ftplib, with sockets that keep to the address rule."""

import ftplib
import socket
import ssl
from contextlib import suppress
from dataclasses import replace

from connectors.kinds.site import Site
from connectors.kinds.stores.store import TIMEOUT

_FIRST_DATA_PORT = 1024


class _Forgiving(ssl.SSLSocket):
    def unwrap(self) -> socket.socket:
        """Some servers never answer the end of TLS. A file's size is checked afterwards in any case."""
        with suppress(OSError):
            return super().unwrap()
        return self


class FtpClient(ftplib.FTP):
    """It speaks Latin-1, which carries any bytes, so that a name in another encoding does not fail a listing."""

    sock: socket.socket

    def __init__(self, site: Site, host: str, tls: ssl.SSLContext | None) -> None:
        super().__init__(timeout=TIMEOUT, encoding="latin-1")
        self._site, self.host, self._tls = site, host, tls
        if tls:
            tls.sslsocket_class = _Forgiving

    def open(self, port: int, starts_in_tls: bool) -> None:
        self._use(self._site.connect(self.host, port, TIMEOUT))
        if starts_in_tls:
            self._secure()
        self.getresp()

    def start_tls(self) -> None:
        self.voidcmd("AUTH TLS")
        self._secure()

    def _secure(self) -> None:
        assert self._tls
        self._use(self._tls.wrap_socket(self.sock, server_hostname=self.host))

    def _use(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.file:
            self.file.close()
        self.sock, self.af = connection, connection.family
        self.file = connection.makefile("r", encoding=self.encoding)

    def ntransfercmd(self, cmd: str, rest: int | str | None = None) -> tuple[socket.socket, int | None]:
        # Whichever address the server names, data comes from the one that has passed the rule already.
        address, (_, port) = self.sock.getpeername()[0], self.makepasv()
        if not _FIRST_DATA_PORT <= port < 2**16:
            raise OSError(f"the server asked for data on port {port}, which is not for that")
        connection = replace(self._site, private_endpoints=[(address, port)]).connect(address, port, TIMEOUT)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            reply = self.sendcmd(cmd)
            if not (self.getresp() if reply.startswith("2") else reply).startswith("1"):
                raise ftplib.error_reply(reply)
            if self._tls and isinstance(self.sock, ssl.SSLSocket):
                # Many servers take a data connection only if it resumes the control connection's session.
                connection = self._tls.wrap_socket(connection, server_hostname=self.host, session=self.sock.session)
        except BaseException:
            connection.close()
            raise
        return connection, None
