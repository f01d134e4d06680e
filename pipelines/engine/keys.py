"""Finding rows whose key came before, exactly, while the other rows stream on."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.sources import HIDDEN, ROW
from config.core.storage_types import as_text
from pipelines.engine.schema import FILE, IDENTITY
from pipelines.engine.spool import Spool
from tdm.types.reading import only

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
        numbers = hashes.drop_nulls().to_numpy()
        mostly_rising = 10 * np.count_nonzero(numbers[1:] < numbers[:-1]) < len(numbers)
        ordered = np.sort(numbers, kind="stable" if mostly_rising else "quicksort")
        known = [run[np.minimum(run.searchsorted(ordered), len(run) - 1)] == ordered for run in self._runs]
        earlier = ordered[np.logical_or.reduce(known)] if known else ordered[:0]
        suspects = np.concatenate([earlier, ordered[1:][ordered[1:] == ordered[:-1]]])
        seen = pl.repeat(False, len(hashes), eager=True)
        if len(suspects):
            places = hashes.is_in(pl.Series(suspects).implode()).arg_true()
            found = hashes[places]
            seen.scatter(places, found.is_in(pl.Series(earlier).implode()) | ~found.is_first_distinct())
        if len(ordered):
            while self._runs and len(self._runs[-1]) < 2 * len(ordered):
                ordered = np.concatenate([self._runs.pop(), ordered])
                ordered.sort(kind="stable")
            self._runs.append(ordered)
        return seen


class HashCollision(Exception):
    """Two rows had one hash, and one was held back or passed on too soon. Start again with another seed."""


class FirstOfKey:
    """A row with a new hash is surely the first of its key, and passes at once. The others wait for `repeats`,
    which compares the keys themselves. A key with an empty part never matches."""

    def __init__(self, keys: Sequence[str], folder: Path, seed: int) -> None:
        self._keys, self._seed = list(dict.fromkeys(keys)), seed
        self._seen = SeenHashes()
        self._passed_keys, self._waiting, self._waiting_keys = Spool(folder), Spool(folder), Spool(folder)

    def firsts(self, batch: pl.DataFrame, good: pl.Series | None = None) -> pl.DataFrame:
        """Among the `good` rows. They are picked out here, so that the batch is copied only once."""
        keys = hashed_keys(batch, self._keys, self._seed)
        good = pl.repeat(True, batch.height, eager=True) if good is None else good
        waits = self._seen.add(only(good, keys[HASH]))
        if waits.any():
            places = waits.arg_true()
            self._waiting.add(batch[places])
            self._waiting_keys.add(keys[places])
        if not (passes := good & ~waits).all():
            batch, keys = batch.filter(passes), keys.filter(passes)
        self._passed_keys.add(keys)
        return batch

    def repeats(self) -> Iterator[pl.DataFrame]:
        """Each names the first row of its key in TWIN_FILE and TWIN_ROW."""
        if not len(self._waiting):
            return
        hashes = pl.concat(keys[HASH].unique() for keys in self._waiting_keys).unique().sort()
        passed = pl.concat(keys.filter(is_among(keys[HASH], hashes)) for keys in self._passed_keys).sort(HASH)
        for batch, keys in zip(self._waiting, self._waiting_keys, strict=True):
            twins = passed[passed[HASH].search_sorted(keys[HASH])]
            if not all(keys[key].equals(twins[key]) for key in map(key_part, self._keys)):
                raise HashCollision
            yield batch.with_columns(twins[FILE].alias(TWIN_FILE), twins[ROW].alias(TWIN_ROW))


def key_part(column: str) -> str:
    """Its name among hashed keys. Polars would take a name such as * or ^a$ for a choice of columns."""
    return f"{HIDDEN}key {column}"


def hashed_keys(batch: pl.DataFrame, columns: Sequence[str], seed: int) -> pl.DataFrame:
    """The key's columns, the rows' identity, and HASH, which is null where a part of the key is empty."""
    # A decimal's scale may differ between batches, and so would its hash.
    parts = {key_part(name): batch[name] for name in columns}
    keys = pl.DataFrame({name: as_text(part) if part.dtype.is_decimal() else part for name, part in parts.items()})
    hashes = pl.when(pl.all_horizontal(pl.all().is_not_null())).then(hash_keys(keys, seed))
    return keys.with_columns(hashes.alias(HASH), *batch.select(IDENTITY))


def is_among(hashes: pl.Series, ordered: pl.Series) -> pl.Series:
    # `is_in` would build a table of `ordered` again for every batch.
    return ordered.gather(ordered.search_sorted(hashes).clip(upper_bound=len(ordered) - 1)).eq_missing(hashes)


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
