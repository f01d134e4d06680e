"""Reading from a database, as the tests of both kinds do it."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample
from connectors.kinds.base import kinds
from connectors.kinds.fetches import Fetch, Passed
from connectors.kinds.site import Site


@dataclass
class Source:
    """It keeps its marks from fetch to fetch, as a pipeline does."""

    kind: str
    database: object
    marks: dict = field(default_factory=dict)
    notes: list = field(default_factory=list)
    refusals: list = field(default_factory=list)

    def run(self, statements):
        return self.database.run(statements)

    def fetch(self, request, config=None, **more):
        """The rows as text, or None if nothing arrives."""
        kind = kinds[self.kind]
        with tempfile.TemporaryDirectory() as folder:
            site = Site(Path(folder), [("127.0.0.1", self.database.port)])
            opened = kind(kind.config_model.parse(self.database.config | (config or {})), site)
            fetch = Fetch(Path(folder), marks=dict(self.marks), note=self.notes.append, **more)
            for arrival in opened.fetch(kind.request_model.parse(request), fetch):
                self.marks |= arrival.marks
                if isinstance(arrival, Passed):
                    self.refusals += [str(arrival.refusal)] if arrival.refusal else []
                    continue
                with open_table(arrival.path, arrival.name) as table:
                    self.table = table
                    return take_sample(table, None).frame.select(table.columns).rows()
        return None
