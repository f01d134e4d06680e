"""A web server on loopback whose answers each test writes itself."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest


@dataclass
class Asked:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    """Text and bytes are sent as they are, anything else as JSON. Status 0 hangs up without an answer."""

    body: object = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


class WebServer(ThreadingHTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests = []
        self.respond = lambda asked: Answer(status=404)
        """Gives an Answer, or only its body."""

    def answers(self, *answers):
        """In turn, and the last one from then on."""
        waiting = list(answers)
        self.respond = lambda asked: waiting.pop(0) if waiting[1:] else waiting[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        asked = Asked(self.command, self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        self.server.requests.append(asked)
        answer = self.server.respond(asked)
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        body, headers = answer.body, {}
        if not isinstance(body, str | bytes):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        body = body.encode() if isinstance(body, str) else body
        headers |= {"Content-Length": len(body)} | answer.headers
        self.close_connection = not answer.status or headers["Content-Length"] != len(body)
        if answer.status:
            self.send_response_only(answer.status)
            for name, value in headers.items():
                if value is not None:
                    self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_PUT = do_GET


@contextmanager
def running_web_server(tls=None):
    with WebServer(tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def web():
    with running_web_server() as server:
        yield server


@pytest.fixture
def other_web():
    with running_web_server() as server:
        yield server
