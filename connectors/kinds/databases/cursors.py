"""Reading only what is new.

A comparison alone loses rows: some come later with the last value, and a transaction can commit late with an older
one. So the newest rows are read again each time, and known by their fingerprints. So are rows without a value.
Older rows are counted.
"""

import base64
import hashlib
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import astuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.errors import HeadraceError
from config.core.sources import HIDDEN
from config.core.storage_types import Storage
from config.core.words import counted
from connectors.kinds.databases.readers import Column, Reader
from connectors.kinds.databases.stretches import Stretch, Stretches
from connectors.kinds.fetches import Fetch, Marks

VALUE = f"{HIDDEN}cursor"
PEERS = f"{HIDDEN}peers"
"""How many rows share the row's cursor value and key."""

REMEMBERED_ROWS = 10_000
"""Besides all that share the last value, and all that have none."""
MOST_REMEMBERED_ROWS = 1_000_000
"""While a transaction is open, any row that is taken may be ahead of one that it has yet to commit."""

_REMEMBERED = pl.Schema({"value": pl.String, "key": pl.UInt64, "fingerprint": pl.UInt64})


class Cursor:
    def __init__(
        self, reader: Reader, known: dict[str, Column], name: str, names: list[str], marks: Mapping[str, str]
    ) -> None:
        """`name` is that of its own column among the `known`, and `names` are those that are taken."""
        if not (column := known[name]).can_be_cursor:
            cause = f'The column "{column.name}" is of a type that cannot be a cursor.'
            raise HeadraceError("cursor_unfit", cause, "Choose a whole or decimal number, a date, a time or a text.")
        self._reader, self._known, self._column, self._names = reader, known, column, names
        self._keys = [key for key in _keys(known) if key != name]
        self._mark_key = json.dumps(["cursor", reader.schema, reader.table, reader.request.query, column.name])
        mark = self._mark = json.loads(marks.get(self._mark_key, "{}"))
        self.has_begun, self.has_repeated = bool(mark), False
        self._behind = Stretches(reader, column, mark.get("floor"), [Stretch(*each) for each in mark.get("behind", ())])
        self._earlier_names: list[str] = mark.get("columns", names)
        self._earlier_keys: list[str] = mark.get("keys", [])
        self._has_lost_column = not set(self._earlier_names) <= set(names)
        earlier = pl.read_parquet(base64.b64decode(mark["rows"])) if mark else pl.DataFrame(schema=_REMEMBERED)
        if not set(self._earlier_keys) <= known.keys():
            earlier, self._earlier_keys = earlier.with_columns(key=pl.lit(0, pl.UInt64)), []
        self._last: str | None = earlier["value"].last(ignore_nulls=True)  # type: ignore[assignment]
        self._is_last_an_id = column.storage is Storage.INTEGER and earlier["value"].eq_missing(self._last).sum() == 1
        self._earlier_peers = earlier.group_by("value", "key").len("before")
        self._fingerprints, self._unmatched = np.unique(earlier["fingerprint"].to_numpy(), return_counts=True)
        self._newest, self._valueless = pl.DataFrame(schema=_REMEMBERED), pl.DataFrame(schema=_REMEMBERED)
        self._writers, self._room = range(0), REMEMBERED_ROWS

    def look_back(self, fetch: Fetch) -> HeadraceError | None:
        """Settles where the read starts, and tells of late rows that it will not bring."""
        grown = self._behind.grown()
        if grown and fetch.may_repeat:
            self._behind.go_back_to(grown[0])
            fetch.note(f"{self._turned_up(grown)} So rows from there on were taken again.")
        # One that was open last time may have its rows behind the floor by now.
        next_writer, behind = self._mark.get("nextWriter", 0), self._behind
        floor = behind.all[0].above if next_writer and behind.all else behind.floor
        self._writers = self._reader.open_writers(self._column, floor, REMEMBERED_ROWS)
        if self._writers and self._writers.start < next_writer:
            self._room = max(self._room, int(self._unmatched.sum()))
        if not grown or fetch.may_repeat:
            return None
        cause = f"{self._turned_up(grown)} It is not known which, so nothing from there was taken."
        fix = 'Load what is missing by hand. Or switch to upsert, which takes late rows by itself, and "Start over".'
        return HeadraceError("late_rows", cause, fix)

    @property
    def outputs(self) -> dict[str, Column]:
        alike = ", ".join([self._column.alias, *(self._known[key].alias for key in self._earlier_keys)])
        peers = f"count(*) over (partition by {alike})" if len(self._fingerprints) else "0"
        # As text, so that it stays in the server's own spelling.
        own = {PEERS: Column(PEERS, peers, Storage.INTEGER), VALUE: Column(VALUE, self._column.alias, Storage.TEXT)}
        return own | {key: self._known[key] for key in (*self._keys, *self._earlier_keys)}

    @property
    def clauses(self) -> str:
        alias, floor, reader = self._column.alias, self._behind.floor, self._reader
        where = "" if floor is None else f"where {reader.within(self._column, floor)} or {alias} {reader.is_null}"
        return f"{where} order by {alias}"

    def unseen(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Batches come in the cursor's order."""
        rows = batch.select(value=VALUE, now=pl.col(PEERS).cast(pl.Int64)).with_row_index("place")
        rows = rows.join(self._earlier_peers, "value", "semi", nulls_equal=True, maintain_order="left")
        rows = rows.with_columns(key=_digests(batch[rows["place"]], self._earlier_keys))
        again = rows.join(self._earlier_peers, ["value", "key"], nulls_equal=True, maintain_order="left")
        is_new = np.ones(batch.height, bool)
        is_new[again["place"]] = False
        if len(doubtful := again.filter(self._may_be_new)["place"]):
            is_new[doubtful] = ~self._was_taken(batch[doubtful])
        if self._writers:
            self._room = min(self._room + int(is_new.sum()), MOST_REMEMBERED_ROWS)
        self._remember(batch)
        return batch.filter(is_new)

    def marks(self) -> Marks:
        """Empty where nothing has changed."""
        self._behind.settle(keeps_all=bool(self._writers))
        pl.concat([self._valueless, self._newest], rechunk=True).write_parquet(rows := io.BytesIO())
        mark = {
            "floor": self._behind.floor,
            "behind": [list(astuple(each)) for each in self._behind.all],
            "columns": self._names,
            "keys": self._keys,
            "rows": base64.b64encode(rows.getvalue()).decode(),
        }
        if mark.items() <= self._mark.items():
            return {}
        return {self._mark_key: json.dumps(mark | {"nextWriter": self._writers.stop})}

    def _turned_up(self, grown: list[Stretch]) -> str:
        above = "" if grown[0].above is None else f"above {grown[0].above} and "
        rows = counted(sum(each.rows for each in grown), "row")
        return f'{rows} came late, among those taken before: with "{self._column.name}" {above}up to {grown[-1].last}.'

    @property
    def _may_be_new(self) -> pl.Expr:
        """Where no row has joined a value and key, a row that looks different was edited without moving its cursor.

        That is no news, except at the last value or without one, where an edit need not move it.
        """
        has_grown = pl.col("now") > pl.col("before")
        is_open = pl.col("value").is_null() | (pl.col("value").eq_missing(self._last) & (not self._is_last_an_id))
        return has_grown if self._has_lost_column else has_grown | is_open

    def _was_taken(self, rows: pl.DataFrame) -> NDArray[np.bool_]:
        """Each fingerprint serves for one row, so that one more of the very same is new."""
        if self._has_lost_column:
            self.has_repeated = True
            return np.zeros(rows.height, bool)
        fingerprints = _digests(rows, [VALUE, *self._earlier_names])
        turns = pl.DataFrame({"row": fingerprints}).select(pl.int_range(pl.len()).over("row")).to_series().to_numpy()
        places = self._fingerprints.searchsorted(fingerprints).clip(max=len(self._fingerprints) - 1)
        taken: NDArray[np.bool_] = self._fingerprints[places] == fingerprints
        taken &= turns < self._unmatched[places]
        np.subtract.at(self._unmatched, places[taken], 1)
        return taken

    def _remember(self, batch: pl.DataFrame) -> None:
        if batch[VALUE].has_nulls():
            self._valueless.vstack(self._remembered(batch.filter(batch[VALUE].is_null())), in_place=True)
            batch = batch.drop_nulls(VALUE)
        values = pl.concat([self._newest["value"], batch[VALUE]])
        if len(values) > self._room:
            # Rows that share a value are remembered or forgotten together.
            border = values[-self._room - 1]
            places = (values == border).arg_true()
            if forgotten := places[0] if border == values[-1] else places[-1] + 1:
                self._behind.extend(values[forgotten - 1], forgotten)
                batch = batch.slice(max(0, forgotten - self._newest.height))
                self._newest = self._newest.slice(forgotten)
        self._newest = self._newest.vstack(self._remembered(batch))

    def _remembered(self, rows: pl.DataFrame) -> pl.DataFrame:
        keys, fingerprints = _digests(rows, self._keys), _digests(rows, [VALUE, *self._names])
        return pl.DataFrame({"value": rows[VALUE], "key": keys, "fingerprint": fingerprints})


def _keys(known: dict[str, Column]) -> list[str]:
    """What tells an edited row from one that has taken another's place. A view or a plain table only suggests it."""
    keys = [name for name, column in known.items() if column.is_key]
    ids = [name for name, column in known.items() if name.lower() == "id" and column.storage is not Storage.JSON]
    first = [name for name in list(known)[:1] if known[name].storage in (Storage.INTEGER, Storage.UUID)]
    return keys or ids or first


def _digests(rows: pl.DataFrame, names: Sequence[str]) -> NDArray[np.uint64]:
    """Polars' own hashes may change with its version, and a mark outlives an upgrade."""
    if not names:
        return np.zeros(rows.height, np.uint64)
    cells = pl.DataFrame({str(place): rows[name] for place, name in enumerate(names)})
    lines = cells.select(pl.concat_str(pl.all().fill_null("\1"), separator="\0").cast(pl.Binary)).to_series()
    return np.frombuffer(b"".join([hashlib.blake2b(line, digest_size=8).digest() for line in lines.to_list()]), "<u8")
