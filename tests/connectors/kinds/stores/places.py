"""A place that keeps files as its owner sees it, and a pipeline's side of a connector to it."""

import os
import tempfile
from pathlib import Path

import polars as pl
import pytest

from config.core.destinations import Target
from config.core.storage_types import Storage
from connectors.kinds.base import kinds
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.site import Site

DIRECTORIES = ["folder", "sftp", "ftp", "ftps", "ftp without MLSD"]
BUCKETS = ["s3", "azure", "gcs"]


class Directory:
    def __init__(self, kind, config, folder):
        self.kind, self.config, self.folder = kind, config, folder
        folder.mkdir(exist_ok=True)

    def put(self, path, content, modified=None):
        (file := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
        if modified:
            os.utime(file, (modified, modified))

    def remove(self, path):
        (self.folder / path).unlink()

    def files(self):
        found = (file for file in self.folder.rglob("*") if file.is_file())
        return {str(file.relative_to(self.folder)): file.read_bytes() for file in found}


class Link:
    """A connector that staff saved, with its pipeline's marks. No wait takes time: `meanwhile` is called instead."""

    def __init__(self, place, **changes):
        kind = kinds[place.kind]
        config = kind.config_model.parse(place.config | changes)
        self.ledger, self.marks, self.waits = {}, {}, []
        self.kind = kind(config, Site(Path(), kind(config, Site(Path())).endpoints, self.ledger))

    def fetch(self, path="*", *, combine=False, meanwhile=lambda: None, after_each=lambda: None, **more):
        """The name and the bytes of each file that arrives."""
        self.notes, self.refusals, arrived = [], [], []

        def pause(seconds):
            if seconds:
                self.waits.append(seconds)
                meanwhile()

        request = self.kind.request_model.parse({"path": path, "combine": combine})
        with tempfile.TemporaryDirectory() as folder:
            more = {"marks": dict(self.marks), "note": self.notes.append, "pause": pause} | more
            for result in self.kind.fetch(request, Fetch(Path(folder), **more)):
                self.marks |= result.marks
                if isinstance(result, Arrival):
                    arrived.append((result.name, result.path.read_bytes()))
                    after_each()
                elif result.refusal:
                    self.refusals.append(str(result.refusal))
        return arrived

    def names(self, path="*", **more):
        return sorted(name for name, _ in self.fetch(path, **more))

    def load(self, load, *names, target=None, **options):
        """A column of names, as the engine loads it."""
        columns, variables = {"name": Storage.TEXT}, {"table": "people", "customer": "acme", "load": load}
        more = {"options": options, "variables": variables} | (target or {})
        with self.kind.begin(f"execution {load}", None) as transaction:
            if not transaction.receipt():
                writer = transaction.open_table(Target(None, "people", "append", (), columns, columns, **more))
                writer.write(pl.DataFrame({"name": names}))
                writer.publish()
                transaction.commit("receipt")


def only(*names):
    return pytest.mark.parametrize("place", names, indirect=True)
