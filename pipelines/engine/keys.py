"""Finding rows whose key came before, exactly, while the other rows stream on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.frames import constant, has_value, only, places_in, positions_of, rows_at, rows_where, with_columns
from config.core.sources import HIDDEN, ROW
from config.core.storage_types import as_text
from pipelines.engine.schema import FILE, IDENTITY
from pipelines.engine.spool import Spool

TWIN_FILE = f"{HIDDEN}twin file"
TWIN_ROW = f"{HIDDEN}twin row"
HASH = f"{HIDDEN}hash"


def hash_keys(keys: pl.DataFrame, seed: int) -> pl.Series:
    if keys.dtypes == [pl.Int64]:
        # Ids mostly rise, which makes them far cheaper to sort and look up than their hashes.
        return keys.to_series().reinterpret(signed=False)
    return keys.hash_rows(seed)


class SeenHashes:
    """A set that costs eight bytes a key: sorted runs, merged as they reach the same size."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.uint64]] = []

    def add(self, hashes: pl.Series) -> pl.Series:
        """Returns which of the hashes had come before, here or in an earlier call."""
        numbers = hashes.filter(has_value(hashes)).to_numpy()
        mostly_rising = 10 * np.count_nonzero(numbers[1:] < numbers[:-1]) < len(numbers)
        ordered = np.sort(numbers, kind="stable" if mostly_rising else "quicksort")
        earlier = np.concatenate([ordered[:0], *(_in_both(run, ordered) for run in self._runs)])
        suspects = np.concatenate([earlier, ordered[1:][ordered[1:] == ordered[:-1]]])
        seen = constant(False, len(hashes))
        if len(suspects):
            places = positions_of(hashes.is_in(pl.Series(suspects).reshape((1, -1))))
            found = hashes[places].to_numpy()
            is_repeat = np.ones(len(found), bool)
            is_repeat[np.unique(found, return_index=True)[1]] = False
            seen.scatter(places, pl.Series(is_repeat | np.isin(found, earlier)))
        if len(ordered):
            while self._runs and len(self._runs[-1]) < 2 * len(ordered):
                ordered = np.concatenate([self._runs.pop(), ordered])
                ordered.sort(kind="stable")
            self._runs.append(ordered)
        return seen


def _in_both(run: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> NDArray[np.uint64]:
    within = ordered[: ordered.searchsorted(run[-1], "right")]
    found: NDArray[np.uint64] = within[run[run.searchsorted(within)] == within]
    return found


class HashCollision(Exception):
    """Two rows had one hash, and one was held back or passed on too soon. Start again with another seed."""


class FirstOfKey:
    """A row with a new hash is surely the first of its key, and passes at once. The others wait for `repeats`,
    which compares the keys themselves. A key with an empty part never matches."""

    def __init__(self, keys: Sequence[str], folder: Path, seed: int, *, keeps_rows: bool = True) -> None:
        """Without `keeps_rows`, a repeat has only its identity."""
        self._keys, self._seed, self._keeps_rows = list(dict.fromkeys(keys)), seed, keeps_rows
        self._seen = SeenHashes()
        self._passed_keys, self._waiting, self._waiting_keys = Spool(folder), Spool(folder), Spool(folder)

    def firsts(self, batch: pl.DataFrame, good: pl.Series | None = None) -> pl.DataFrame:
        """Among the `good` rows. They are picked out here, so that the batch is copied only once."""
        keys = hashed_keys(batch, self._keys, self._seed)
        good = constant(True, batch.height) if good is None else good
        waits = self._seen.add(only(good, keys[HASH]))
        if waits.any():
            places = positions_of(waits)
            self._waiting.add(rows_at(batch if self._keeps_rows else keys[list(IDENTITY)], places))
            self._waiting_keys.add(rows_at(keys, places))
        passes = good & ~waits
        self._passed_keys.add(rows_where(keys, passes))
        return rows_where(batch, passes)

    def repeats(self) -> Iterator[pl.DataFrame]:
        """Each names the first row of its key in TWIN_FILE and TWIN_ROW."""
        if not len(self._waiting):
            return
        hashes = pl.concat(keys[HASH].unique() for keys in self._waiting_keys).unique().sort()
        passed = pl.concat(rows_where(keys, is_among(keys[HASH], hashes)) for keys in self._passed_keys).sort(HASH)
        for batch, keys in zip(self._waiting, self._waiting_keys, strict=True):
            twins = passed[places_in(passed[HASH], keys[HASH])]
            if not all(keys[key].equals(twins[key]) for key in map(key_part, self._keys)):
                raise HashCollision
            yield with_columns(batch, [twins[FILE].alias(TWIN_FILE), twins[ROW].alias(TWIN_ROW)])


def key_part(column: str) -> str:
    """Its name among hashed keys. Polars would take a name such as * or ^a$ for a choice of columns."""
    return f"{HIDDEN}key {column}"


def hashed_keys(batch: pl.DataFrame, columns: Sequence[str], seed: int) -> pl.DataFrame:
    """The key's columns, the rows' identity, and HASH, which is null where a part of the key is empty."""
    # A decimal's scale may differ between batches, and so would its hash.
    parts = {key_part(name): batch[name] for name in columns}
    keys = pl.DataFrame({name: as_text(part) if part.dtype.is_decimal() else part for name, part in parts.items()})
    hashes = hash_keys(keys, seed)
    for part in keys:
        hashes = only(has_value(part), hashes)
    return with_columns(keys, [hashes.alias(HASH), *(batch[name] for name in IDENTITY)])


def is_among(hashes: pl.Series, ordered: pl.Series) -> pl.Series:
    # `is_in` would build a table of `ordered` again for every batch.
    known, numbers = ordered.to_numpy(), (hashes.fill_null(0) if hashes.has_nulls() else hashes).to_numpy()
    return pl.Series(known.take(known.searchsorted(numbers), mode="clip") == numbers) & has_value(hashes)


def last_of_key(
    batches: Spool, keys: Sequence[str], folder: Path, seed: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Pairs of (rows that are the last of their key, in order; rows that a later one supersedes)."""
    place = f"{HIDDEN}place"
    backwards, total = FirstOfKey(keys, folder, seed), 0
    for index in reversed(range(len(batches))):
        whole = batches[index]
        batch = pl.DataFrame([whole[name] for name in dict.fromkeys([*keys, *IDENTITY])]).reverse()
        backwards.firsts(batch.with_row_index(place, total))
        total += batch.height
    superseded = np.zeros(total, dtype=bool)
    for repeats in backwards.repeats():
        superseded[total - 1 - repeats[place].to_numpy()] = True
        yield repeats.clear(), repeats
    start = 0
    for batch in batches:
        yield batch.filter(~superseded[start : start + batch.height]), batch.clear()
        start += batch.height
