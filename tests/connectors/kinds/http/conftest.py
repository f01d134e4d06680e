import time
from types import SimpleNamespace

import pytest

from config.core.errors import HeadraceError
from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.http import Http
from connectors.kinds.http.config import HttpConfig
from connectors.kinds.http.request import HttpRequest
from connectors.kinds.site import Site
from tests.support.web_server import other_web, web  # noqa: F401


class Puller:
    """Fetches from `web`, which staff have saved. Waiting takes no time, but moves the clock."""

    def __init__(self, server, folder):
        self.config, self.variables, self.sample_rows = {"baseUrl": server.url}, {}, None
        self.allowed, self.waits, self.notes, self._folder = [("127.0.0.1", server.server_port)], [], [], folder

    @property
    def kind(self):
        return Http(HttpConfig.parse(self.config), Site(self._folder, self.allowed))

    def pause(self, seconds):
        self.waits += [seconds] if seconds else []

    def rows(self, needs_all=False, **request):
        fetch = Fetch(self._folder, self.variables, {}, self.sample_rows, self.notes.append, self.pause, needs_all)
        for arrival in self.kind.fetch(HttpRequest.parse({"endpoint": "/orders"} | request), fetch):
            if isinstance(arrival, Arrival):
                with open_table(arrival.path, arrival.name) as table:
                    return take_sample(table, None).frame[table.columns].to_dicts()
        return []

    def ids(self, **request):
        return [int(row["id"]) for row in self.rows(**request)]

    def failure(self, **request):
        with pytest.raises(HeadraceError) as caught:
            self.rows(**request)
        return str(caught.value)


@pytest.fixture
def pull(web, tmp_path, monkeypatch):  # noqa: F811
    puller = Puller(web, tmp_path)
    clock = SimpleNamespace(time=lambda: time.time() + sum(puller.waits))
    monkeypatch.setattr("connectors.kinds.http.credentials.time", clock)
    monkeypatch.setattr("connectors.kinds.http.time", SimpleNamespace(sleep=puller.pause))
    monkeypatch.setattr("connectors.kinds.http.output.time", SimpleNamespace(sleep=puller.pause))
    return puller


def records(*ids):
    return [{"id": number} for number in ids]
