"""Reading only what is new.

A comparison alone loses rows: some come later with the last value, and a transaction can commit late with an older
one. So the newest rows are read again each time, and known by their fingerprints. So are rows without a value.
"""

import base64
import hashlib
import io
import json
from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.errors import HeadraceError
from config.core.sources import HIDDEN
from config.core.storage_types import Storage
from connectors.kinds.databases.readers import Column, Reader
from connectors.kinds.fetches import Marks

VALUE = f"{HIDDEN}cursor"
PEERS = f"{HIDDEN}peers"
"""How many rows share the row's cursor value."""

REMEMBERED_ROWS = 10_000
"""Besides all that share the last value, and all that have none."""
MOST_REMEMBERED_ROWS = 1_000_000
"""While a transaction is open, any row that is taken may be ahead of one that it has yet to commit."""

_REMEMBERED = pl.Schema({"value": pl.String, "fingerprint": pl.UInt64})


class Cursor:
    def __init__(self, reader: Reader, column: Column, names: list[str], marks: Mapping[str, str]) -> None:
        if not column.can_be_cursor:
            cause = f'The column "{column.name}" is of a type that cannot be a cursor.'
            raise HeadraceError("cursor_unfit", cause, "Choose a whole or decimal number, a date, a time or a text.")
        self._reader, self._column, self._names = reader, column, names
        self._key = json.dumps(["cursor", reader.schema, reader.table, reader.request.query, column.name])
        mark = json.loads(marks.get(self._key, "{}"))
        self.has_begun, self.has_repeated = bool(mark), False
        self._floor: str | None = mark.get("floor")
        """No row at or below it is read again."""
        self._earlier_names: list[str] = mark.get("columns", names)
        self._has_lost_column = not set(self._earlier_names) <= set(names)
        earlier = pl.read_parquet(base64.b64decode(mark["rows"])) if mark else pl.DataFrame(schema=_REMEMBERED)
        self._last: str | None = earlier["value"].last(ignore_nulls=True)  # type: ignore[assignment]
        self._earlier_peers = earlier.group_by("value").len("before")
        self._fingerprints, self._unmatched = np.unique(earlier["fingerprint"].to_numpy(), return_counts=True)
        self._newest, self._valueless = pl.DataFrame(schema=_REMEMBERED), pl.DataFrame(schema=_REMEMBERED)
        self._writers = reader.open_writers()
        outlasts_a_run = bool(self._writers) and self._writers.start < mark.get("nextWriter", 0)
        self._room = max(REMEMBERED_ROWS, earlier.height * outlasts_a_run)

    @property
    def outputs(self) -> dict[str, Column]:
        peers = f"count(*) over (partition by {self._column.alias})" if len(self._fingerprints) else "0"
        # As text, so that it stays in the server's own spelling.
        return {PEERS: Column(PEERS, peers, Storage.INTEGER), VALUE: Column(VALUE, self._column.alias, Storage.TEXT)}

    @property
    def clauses(self) -> str:
        alias = self._column.alias
        if self._floor is None:
            return f"order by {alias}"
        floor = self._reader.value_of(self._column, self._floor)
        return f"where {alias} > {floor} or {alias} {self._reader.is_null} order by {alias}"

    def unseen(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Batches come in the cursor's order."""
        rows = batch.select(value=VALUE, now=pl.col(PEERS).cast(pl.Int64)).with_row_index("place")
        again = rows.join(self._earlier_peers, "value", nulls_equal=True, maintain_order="left")
        is_new = np.ones(batch.height, bool)
        is_new[again["place"]] = False
        if len(doubtful := again.filter(self._may_be_new)["place"]):
            is_new[doubtful] = ~self._was_taken(batch[doubtful])
        if self._writers:
            self._room = min(self._room + int(is_new.sum()), MOST_REMEMBERED_ROWS)
        self._remember(batch)
        return batch.filter(is_new)

    def marks(self) -> Marks:
        pl.concat([self._valueless, self._newest], rechunk=True).write_parquet(rows := io.BytesIO())
        mark = {"floor": self._floor, "columns": self._names, "rows": base64.b64encode(rows.getvalue()).decode()}
        return {self._key: json.dumps(mark | {"nextWriter": self._writers.stop})}

    @property
    def _may_be_new(self) -> pl.Expr:
        """Where no row has joined a value, a row that looks different was edited without moving its cursor.

        That is no news, except at the last value or without one, where an edit need not move it.
        """
        has_grown = pl.col("now") > pl.col("before")
        is_id = (pl.col("before") == 1) & (self._column.storage is Storage.INTEGER)
        is_open = pl.col("value").is_null() | (pl.col("value").eq_missing(self._last) & ~is_id)
        return has_grown if self._has_lost_column else has_grown | is_open

    def _was_taken(self, rows: pl.DataFrame) -> NDArray[np.bool_]:
        """Each fingerprint serves for one row, so that one more of the very same is new."""
        if self._has_lost_column:
            self.has_repeated = True
            return np.zeros(rows.height, bool)
        found = _fingerprinted(rows, self._earlier_names)
        turns = found.select(pl.int_range(pl.len()).over("fingerprint")).to_series().to_numpy()
        fingerprints = found["fingerprint"].to_numpy()
        places = self._fingerprints.searchsorted(fingerprints).clip(max=len(self._fingerprints) - 1)
        taken: NDArray[np.bool_] = self._fingerprints[places] == fingerprints
        taken &= turns < self._unmatched[places]
        np.subtract.at(self._unmatched, places[taken], 1)
        return taken

    def _remember(self, batch: pl.DataFrame) -> None:
        if batch[VALUE].has_nulls():
            self._valueless.vstack(_fingerprinted(batch.filter(batch[VALUE].is_null()), self._names), in_place=True)
            batch = batch.drop_nulls(VALUE)
        values = pl.concat([self._newest["value"], batch[VALUE]])
        if len(values) > self._room:
            # Rows that share a value are remembered or forgotten together.
            border = values[-self._room - 1]
            places = (values == border).arg_true()
            if forgotten := places[0] if border == values[-1] else places[-1] + 1:
                self._floor = values[forgotten - 1]
                batch = batch.slice(max(0, forgotten - self._newest.height))
                self._newest = self._newest.slice(forgotten)
        self._newest = self._newest.vstack(_fingerprinted(batch, self._names))


def _fingerprinted(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Polars' own hashes may change with its version, and a mark outlives an upgrade."""
    cells = pl.DataFrame({str(place): rows[name] for place, name in enumerate([VALUE, *names])})
    lines = cells.select(pl.concat_str(pl.all().fill_null("\1"), separator="\0").cast(pl.Binary)).to_series()
    digests = b"".join([hashlib.blake2b(line, digest_size=8).digest() for line in lines.to_list()])
    return pl.DataFrame({"value": rows[VALUE], "fingerprint": np.frombuffer(digests, "<u8")})
