from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from config.core.frames import mask_of
from config.core.options import Options
from config.core.sources import HIDDEN
from config.core.storage_types import Storage
from pipelines.engine.fates import Fate
from pipelines.engine.pairing import KeyPair, OtherTable
from pipelines.engine.schema import (
    BOOKKEEPING,
    IDENTITY,
    REJECTED,
    Field,
    Schema,
    merged_origins,
    no_rows,
    partner_columns,
    renamed,
)
from pipelines.engine.sql.casts import cast, common_storage
from pipelines.engine.sql.expression import Expression, Sql
from pipelines.engine.sql.sides import known_as
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.sql_step import SqlStep
from pipelines.engine.whole_sets import BATCH_ROWS


class JoinOptions(Options):
    how: Literal["inner", "left", "right", "full", "semi", "anti", "cross"] = "inner"
    keys: list[KeyPair] = []
    merge_keys: bool = True
    """A key that has the same name on both sides becomes one column."""
    condition: Sql | None = None
    """What a pair must meet besides. Namesakes are told apart as left.name and right.name."""

    @model_validator(mode="after")
    def _has_keys(self) -> Self:
        if not self.keys and not self.condition and self.how != "cross":
            raise ValueError("A join needs keys or a condition.")
        return self


@steps.register("join_tables")
class JoinTables(SqlStep[JoinOptions]):
    """A joined row carries the number of its left row, and its right row counts as merged. A row that the join
    leaves out counts as filtered."""

    label = "Join tables"
    options_model = JoinOptions
    input_counts = (2,)
    awaits_other_inputs = True

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        other, how = self.inputs[1].schema, self.options.how
        lefts = self.found(schema, [key.left for key in self.options.keys])
        rights = self.found(other, [key.right for key in self.options.keys])
        keys = [KeyPair(left=left, right=right) for left, right in zip(lefts, rights, strict=True)]
        same = [key for key in keys if key.left.casefold() == key.right.casefold() and self.options.merge_keys]
        self._merged = {key.left: key.right for key in same}
        self._right: dict[str, str] = {}
        for name in other:
            self._right[_unused(name, [*schema, *self._right])] = name
        schema = {name: known_as(field, f"left.{name}") for name, field in schema.items()}
        added = {
            target: known_as(self._from_right(other[source]), f"right.{source}")
            for target, source in self._right.items()
        }
        self._pair_schema, condition = schema | added, self.options.condition
        now = self.attempt.environment.now
        self._condition = Expression(condition, schema | added, self.name, now, Storage.BOOLEAN) if condition else None
        for pair in self._condition.equated_columns() if self._condition else ():
            keys += [KeyPair(left=a, right=self._right[b]) for a, b in (pair, pair[::-1]) if a in schema and b in added]
        self._other = OtherTable(keys, schema, other, self._kept(no_rows(other)), self.attempt.environment.folder)
        self._no_left, self._matched = no_rows(schema), np.zeros(0, bool)
        schema |= {
            left: self._merged_key(left, right, schema[left], other[right]) for left, right in self._merged.items()
        }
        hidden = other if how in ("semi", "anti") else self._merged.values()
        added = {name: field for name, field in added.items() if self._right[name] not in hidden}
        return {name: schema[name] for name in self._merged} | schema | added

    def _merged_key(self, left: str, right: str, *fields: Field) -> Field:
        """It stands for a side's own key only where no row can lack that side."""
        how, field = self.options.how, fields[0]
        if how in ("right", "full"):
            storage = common_storage((each.storage for each in fields), text_gives_way=False)
            field = Field(storage, merged_origins(fields), may_nest=field.may_nest)
        is_always_there = {
            f"left.{left}": how not in ("right", "full"),
            f"right.{right}": how in ("inner", "cross", "right"),
        }
        return known_as(field, *(alias for alias, holds in is_always_there.items() if holds))

    def _from_right(self, field: Field) -> Field:
        return Field(field.storage, {} if field.partner else field.origins, self.name, field.may_nest)

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch = self.attempt.good_rows(batch)
        if place:
            self._other.add(batch, self._kept(batch))
        elif (rows := self.push(batch)) is not None:
            yield from self._joined(rows)

    def push(self, batch: pl.DataFrame) -> pl.DataFrame | None:
        return self._other.worth_pairing(batch)

    def finish(self) -> Iterator[pl.DataFrame]:
        if (rows := self._other.worth_pairing(None)) is not None:
            yield from self._joined(rows)
        for start in range(0, self._other.blocks.height, BATCH_ROWS):
            matched = self._matches()[start : start + BATCH_ROWS]
            right = self._other.blocks.rows(pl.int_range(start, start + len(matched), dtype=pl.UInt32, eager=True))
            self.attempt.fates.mark(right.select(IDENTITY).filter(matched), Fate.MERGED)
            alone = right.filter(~matched)
            if self.options.how not in ("right", "full"):
                self.attempt.fates.drop(alone, Fate.FILTERED, self.name)
            elif alone.height:
                keys = {left: self._name_of(right) for left, right in self._merged.items()}
                left = self._no_left.clear(alone.height).with_columns(alone.select(BOOKKEEPING))
                yield self._beside(left.with_columns(**renamed(alone, keys)), alone, self.schema)

    def _joined(self, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        how = self.options.how
        for rows, lefts, rights in self._other.pairs(batch):
            if self._condition:
                rows, lefts, rights = self._meeting(self._condition, rows, lefts, rights)
            self._matches()[rights.drop_nulls().to_numpy()] = True
            paired = rights.is_not_null()
            if lefts is not None:
                paired = mask_of(lefts, rows.height)
            if how not in ("left", "full") and not (kept := ~paired if how == "anti" else paired).all():
                self.attempt.fates.drop(rows.select(IDENTITY).filter(~kept), Fate.FILTERED, self.name)
            if how in ("semi", "anti"):
                yield rows.filter(kept)
                continue
            if how in ("left", "full") and lefts is not None:
                lefts = pl.concat([lefts, (~paired).arg_true()])
                order = lefts.to_numpy().argsort(kind="stable")
                lefts, rights = lefts[order], rights.extend_constant(None, len(lefts) - len(rights))[order]
            elif how not in ("left", "full") and lefts is None and rights.has_nulls():
                rows, rights = rows.filter(paired), rights.drop_nulls()
            yield self._beside(rows if lefts is None else rows[lefts], self._other.blocks.rows(rights), self.schema)

    def _meeting(
        self, condition: Expression, rows: pl.DataFrame, lefts: pl.Series | None, rights: pl.Series
    ) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
        if lefts is None:
            lefts, rights = rights.is_not_null().arg_true(), rights.drop_nulls()
        pairs = self._beside(rows[lefts], self._other.blocks.rows(rights), self._pair_schema)
        holds, failures = condition.evaluate(pairs)
        unjudged = lefts.filter(self.blame(pairs, self._pair_schema, failures)[REJECTED])
        rows = rows.with_columns(pl.int_range(pl.len()).is_in(unjudged.implode()).alias(REJECTED))
        return rows, lefts.filter(holds), rights.filter(holds)

    def _beside(self, left: pl.DataFrame, right: pl.DataFrame, schema: Schema) -> pl.DataFrame:
        added = renamed(right, {name: name for name in self._right if name in schema})
        added |= {name: values.fill_null(False) for name, values in added.items() if name.startswith(HIDDEN)}
        added |= {name: cast(left[name], schema[name].storage).values for name in self._merged}
        added |= {name: right[own] for own, name in partner_columns(self.name).items()}
        return left.with_columns(values.alias(name) for name, values in added.items())

    def _kept(self, batch: pl.DataFrame) -> pl.DataFrame:
        wanted = {} if self.options.how in ("semi", "anti") and not self._condition else self._right
        return pl.DataFrame(renamed(batch, wanted) | {name: batch[name] for name in BOOKKEEPING})

    def _name_of(self, right: str) -> str:
        return next(target for target, source in self._right.items() if source == right)

    def _matches(self) -> np.ndarray:
        if len(self._matched) < self._other.blocks.height:
            self._matched = np.zeros(self._other.blocks.height, bool)
        return self._matched


def _unused(name: str, taken: list[str]) -> str:
    """Databases and SQL take names that differ only in letter case for one."""
    return _unused(f"{name}_right", taken) if name.casefold() in map(str.casefold, taken) else name
