"""What a pipeline remembers of the files that it has seen."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Self

from connectors.kinds.fetches import Marks
from connectors.kinds.stores.paths import as_bytes
from connectors.kinds.stores.store import Entry

_FILE = "file "


@dataclass(frozen=True)
class Mark:
    """One for each file. A cursor on the time would miss a slow upload that turns up with an older one."""

    stamp: str = ""
    """Of the state that was last dealt with."""
    digest: str = ""
    """Of the bytes that were last delivered."""
    stalled_stamp: str = ""
    stalled_at: float = 0

    @classmethod
    def among(cls, marks: Mapping[str, str], entry: Entry) -> Self:
        return cls(**json.loads(marks.get(_key(entry), "{}")))

    @classmethod
    def digests(cls, marks: Mapping[str, str]) -> set[str]:
        return {cls(**json.loads(value)).digest for key, value in marks.items() if key.startswith(_FILE)}

    def of(self, entry: Entry) -> Marks:
        return {_key(entry): json.dumps({name: value for name, value in asdict(self).items() if value})}


def _key(entry: Entry) -> str:
    return f"{_FILE}{hashlib.sha256(as_bytes(entry.path)).hexdigest()[:32]}"


def stamp_of(entry: Entry) -> str:
    return f"{entry.size} {entry.modified} {entry.version}"
