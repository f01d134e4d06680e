"""Runs cells through a column type the way the engine does."""

from dataclasses import dataclass

import polars as pl

from config.core.storage_types import as_text
from tdm.types.base import Cells, Settlement, Spelling, column_types

BAD = "BAD"


class Native(str):
    """A cell that the source held as a real number, date or boolean."""


@dataclass
class Outcome:
    values: list
    """Canonical text, None, or BAD."""
    messages: list
    settlement: Settlement
    passes: int = 1


def cells_of(cells):
    native = [isinstance(cell, Native) for cell in cells]
    return Cells(pl.Series("column", cells, dtype=pl.String), pl.Series(native) if any(native) else None)


def deliver(type_name, cells, *, given=None, pinned=None, batch_size=1000, **options):
    column_type = column_types[type_name]
    column = column_type(column_type.options_model.parse(options), Spelling(given, pinned))
    values, messages = [], []
    for start in range(0, len(cells) or 1, batch_size):
        batch = cells[start : start + batch_size]
        result = column.convert(cells_of(batch))
        texts, reasons = as_text(result.values).to_list(), [None] * len(batch)
        assert len(texts) == len(batch)
        for problem in result.problems:
            assert len(problem.rows) == len(batch)
            for row in problem.rows.arg_true():
                assert texts[row] is None, "a bad cell has no value and one problem"
                texts[row], reasons[row] = BAD, problem.message
        values += texts
        messages += reasons
    settlement = column.settle()
    if settlement.reread:
        assert given is None
        again = deliver(type_name, cells, given=settlement.spelling, batch_size=batch_size, **options)
        return Outcome(again.values, again.messages, again.settlement, passes=2)
    return Outcome(values, messages, settlement)


def loaded(type_name, cells, **settings):
    outcome = deliver(type_name, cells, **settings)
    assert outcome.settlement.doubt is None
    return outcome.values
