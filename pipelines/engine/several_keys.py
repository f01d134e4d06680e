"""Several unique keys at once. Checked one after another, a row that the second rejects would hold the first."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from config.core.frames import mask_of
from config.core.sources import HIDDEN, ROW
from pipelines.engine.keys import HASH, TWIN_FILE, TWIN_ROW, SeenHashes, hashed_keys, is_among, key_part
from pipelines.engine.schema import FILE, IDENTITY
from pipelines.engine.spool import Spool

BROKEN_KEY = f"{HIDDEN}broken key"
_PLACE = f"{HIDDEN}place"


class FirstOfEachKey:
    """A row is kept unless it shares a key with an earlier row that was kept.

    Rows pass at once until a hash comes again. From then on all wait for `rest`, so that they keep their order.
    """

    def __init__(self, keys: Sequence[Sequence[str]], folder: Path, seed: int) -> None:
        self._keys, self._seed = [list(dict.fromkeys(key)) for key in keys], seed
        self._seen = [SeenHashes() for _ in keys]
        self._repeated: list[list[pl.Series]] = [[] for _ in keys]
        self._all_keys, self._waiting = Spool(folder), Spool(folder)
        self._rows = self._passed = 0

    def firsts(self, batch: pl.DataFrame, good: pl.Series) -> pl.DataFrame:
        batch = batch.filter(good)
        columns: dict[str, pl.Series] = {}
        for index, key in enumerate(self._keys):
            keys = hashed_keys(batch, key, self._seed)
            columns |= keys.rename({HASH: f"{HASH}{index}"}).to_dict()
            if (repeats := self._seen[index].add(keys[HASH])).any():
                self._repeated[index].append(keys[HASH].filter(repeats).unique())
        self._all_keys.add(pl.DataFrame(columns).with_row_index(_PLACE, self._rows))
        self._rows += batch.height
        if any(self._repeated):
            self._waiting.add(batch)
            return batch.clear()
        self._passed = self._rows
        return batch

    def rest(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Pairs of (kept rows, repeats). A repeat names its twin, and in BROKEN_KEY the index of the key they share."""
        if not any(self._repeated):
            return
        losers, start = self._losers(), self._passed
        for batch in self._waiting:
            own = losers.filter(pl.col(_PLACE).is_between(start, start + batch.height, closed="left"))
            positions = own[_PLACE] - start
            kept = ~mask_of(positions, batch.height)
            yield batch.filter(kept), batch[positions].hstack(own.drop(_PLACE))
            start += batch.height

    def _contested(self) -> pl.DataFrame:
        """The rows that share a hash with another."""
        repeated = {f"{HASH}{index}": pl.concat(parts).sort() for index, parts in enumerate(self._repeated) if parts}
        return pl.concat(
            keys.filter(pl.any_horizontal(pl.lit(is_among(keys[name], hashes)) for name, hashes in repeated.items()))
            for keys in self._all_keys
        )

    def _losers(self) -> pl.DataFrame:
        contested, row = self._contested(), pl.int_range(pl.len(), dtype=pl.UInt32)
        # For each key, the first of the contested rows with the same value stands for that value.
        position = pl.col(f"{HIDDEN}position")
        values = contested.with_columns(row.alias(position.meta.output_name())).select(
            pl.when(pl.col(f"{HASH}{index}").is_not_null())
            .then(position.min().over(*map(key_part, key)))
            .alias(str(index))
            for index, key in enumerate(self._keys)
        )
        surely_kept = values.select(pl.all_horizontal((pl.all() == row).fill_null(True))).to_series()
        twins = values.select(
            pl.when(pl.lit(surely_kept.gather(firsts) & ~surely_kept)).then(firsts).alias(firsts.name)
            for firsts in values
        )
        verdicts = twins.select(
            position=row,
            key=pl.coalesce(pl.when(pl.nth(index).is_not_null()).then(index) for index in range(twins.width)),
            twin=pl.coalesce(pl.all()),
        )
        undecided = values.with_row_index("position").filter(~surely_kept & verdicts["twin"].is_null())
        settled = pl.DataFrame(list(_one_by_one(undecided)), schema=verdicts.schema, orient="row")
        lost = pl.concat([verdicts.drop_nulls(), settled]).sort("position")
        twin = contested.select(IDENTITY)[lost["twin"]].rename({FILE: TWIN_FILE, ROW: TWIN_ROW})
        return twin.with_columns(contested[_PLACE].gather(lost["position"]), lost["key"].alias(BROKEN_KEY))


def _one_by_one(undecided: pl.DataFrame) -> Iterator[tuple[int, int, int]]:
    """The few rows whose rivals were not sure to be kept. Each one's fate hangs on that of the one before."""
    holders: dict[tuple[int, int], int] = {}
    for position, *values in undecided.iter_rows():
        claims = [(key, value) for key, value in enumerate(values) if value is not None]
        if taken := next((claim for claim in claims if claim in holders), None):
            yield position, taken[0], holders[taken]
        else:
            holders.update(dict.fromkeys(claims, position))
