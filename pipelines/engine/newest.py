"""One row for each key: the newest by its sort keys, and otherwise the last."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from config.core.frames import mask_of
from config.core.sources import HIDDEN, ROW
from pipelines.engine.attempt import Attempt
from pipelines.engine.fates import Fate
from pipelines.engine.keys import HASH, TWIN_FILE, TWIN_ROW, SeenHashes, hashed_keys, is_among, key_part, last_of_key
from pipelines.engine.schema import FILE, IDENTITY
from pipelines.engine.spool import Spool

_PLACE = f"{HIDDEN}place"


class Newest:
    """Holds all rows back. The others count as deduplicated."""

    def __init__(self, step: str, attempt: Attempt, keys: Sequence[str], sort_keys: Sequence[str]) -> None:
        self._step, self._attempt, self._keys, self._sort_keys = step, attempt, list(dict.fromkeys(keys)), sort_keys
        self._held, self._loaded_earlier = Spool(attempt.environment.folder), Spool(attempt.environment.folder)
        self._is_child = attempt.environment.only_rows is not None

    def add(self, batch: pl.DataFrame) -> None:
        (self._held if self._attempt.fates.counts(batch) else self._loaded_earlier).add(batch)

    def rows(self) -> Iterator[pl.DataFrame]:
        own = len(self._held)
        self._held.extend(self._loaded_earlier)
        folder, seed = self._attempt.environment.folder, self._attempt.hash_seed
        pairs = (
            self._ranked(own)
            if self._sort_keys or self._is_child
            else last_of_key(self._held, self._keys, folder, seed)
        )
        for kept, superseded in pairs:
            self._attempt.fates.drop(superseded, Fate.DEDUPLICATED, self._step)
            yield kept

    def _ranked(self, own: int) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The batches from `own` on are those loaded earlier. They go first, as they came."""
        losers, starts = self._losers(), np.cumsum([0, *self._heights])
        for index in (*range(own, len(self._held)), *range(own)):
            batch, start = self._held[index], int(starts[index])
            here = losers.filter(pl.col(_PLACE).is_between(start, start + batch.height, closed="left"))
            positions = here[_PLACE] - start
            kept = ~mask_of(positions, batch.height)
            yield batch.filter(kept), batch[positions].with_columns(here[TWIN_FILE], here[TWIN_ROW])

    def _losers(self) -> pl.DataFrame:
        seen, repeated = SeenHashes(), [pl.Series(dtype=pl.UInt64)]
        self._heights: list[int] = []
        for batch in self._held:
            hashes = hashed_keys(batch, self._keys, self._attempt.hash_seed)[HASH]
            repeated.append(hashes.filter(seen.add(hashes)))
            self._heights.append(batch.height)
        if not len(hashes := pl.concat(repeated).unique().sort()):
            return pl.DataFrame(schema={_PLACE: pl.UInt32, TWIN_FILE: pl.UInt16, TWIN_ROW: pl.UInt32})
        order, contested, start = [f"{HIDDEN}order {name}" for name in self._sort_keys], [], 0
        for batch in self._held:
            rows = hashed_keys(batch, self._keys, self._attempt.hash_seed).with_row_index(_PLACE, start)
            rows = rows.with_columns(batch[name].alias(to) for name, to in zip(self._sort_keys, order, strict=True))
            contested.append(rows.filter(is_among(rows[HASH], hashes)))
            start += batch.height
        # A child's rows come apart from those loaded earlier, and take their places in the file among them.
        ranked = pl.concat(contested, how="vertical_relaxed").sort(*order, *IDENTITY if self._is_child else [_PLACE])
        key = list(map(key_part, self._keys))
        twins = {TWIN_FILE: pl.col(FILE).last().over(key), TWIN_ROW: pl.col(ROW).last().over(key)}
        losers = ranked.with_columns(**twins).filter(pl.col(_PLACE) != pl.col(_PLACE).last().over(key))
        return losers.select(_PLACE, *twins).sort(_PLACE)
