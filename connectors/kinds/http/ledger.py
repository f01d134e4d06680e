"""What a receiver has been sent. It goes by rows, because fixing one row before a retry shifts every later batch."""

from base64 import b64decode, b64encode
from collections.abc import MutableMapping

import numpy as np
import polars as pl

_SENT, _TAKEN = "sent", "taken"


class Ledger:
    """A note for each batch: the digests of its rows while it is unanswered, and then of those that were taken."""

    def __init__(self, notes: MutableMapping[str, str], name: str) -> None:
        self._notes, self.name = notes, name
        self.answered = 0

    def _key(self, number: int) -> str:
        return f"{self.name} batch {number}"

    def resume(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Of the rows not yet taken: those of a batch that was never answered, and the others."""
        taken, sent = bytearray(), b""
        while note := self._notes.get(self._key(self.answered)):
            state, _, digests = note.partition(" ")
            if state == _SENT:
                sent = b64decode(digests)
                break
            taken += b64decode(digests)
            self.answered += 1
        return _split(_split(rows, bytes(taken))[1], sent)

    def sending(self, rows: pl.DataFrame) -> None:
        self._note(_SENT, rows)

    def taken(self, rows: pl.DataFrame) -> None:
        self._note(_TAKEN, rows)
        self.answered += 1

    def forget(self) -> None:
        for number in reversed(range(self.answered)):
            self._notes.pop(self._key(number), None)

    def _note(self, state: str, rows: pl.DataFrame) -> None:
        digests = rows["digest"].to_numpy().astype("<u8").tobytes()
        self._notes[self._key(self.answered)] = f"{state} {b64encode(digests).decode()}"


def _split(rows: pl.DataFrame, digests: bytes) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows with these digests, in their order, and the others. Of equal rows, only as many as are listed."""
    if not digests:
        return rows.clear(), rows
    copy = pl.col("digest").rank("ordinal").over("digest").alias("copy")
    listed, rows = pl.DataFrame({"digest": np.frombuffer(digests, "<u8")}).with_columns(copy), rows.with_columns(copy)
    found = listed.join(rows, on=["digest", "copy"], maintain_order="left")
    return found, rows.join(listed, on=["digest", "copy"], how="anti", maintain_order="left")
