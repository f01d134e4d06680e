"""The short cuts give what Polars' own queries give."""

from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from config.core import frames


@pytest.mark.parametrize("value", ["", 0, float("nan"), False, date(2024, 3, 1), Decimal("1.50"), b""])
def test_only_a_null_is_no_value(value):
    assert frames.has_value(pl.Series([value, None, value])).to_list() == [True, False, True]
    assert frames.has_value(pl.Series([value])).to_list() == [True]


@pytest.mark.parametrize("repeats", [0, 1, 50_000])
def test_positions_and_masks_take_null_for_false(repeats):
    mask = pl.Series([True, None, False] * repeats, dtype=pl.Boolean)
    positions = frames.positions_of(mask)
    assert positions.to_list() == list(range(0, len(mask), 3))
    assert frames.mask_of(positions, len(mask)).to_list() == [True, False, False] * repeats
    assert frames.is_true(mask).to_list() == [True, False, False] * repeats
    batch = pl.DataFrame({"*": range(len(mask))})
    assert_frame_equal(frames.rows_where(batch, mask), batch.filter(mask))
    assert_frame_equal(frames.rows_at(batch, positions), batch.filter(mask))


def test_columns_change_in_a_copy_and_no_name_is_a_pattern():
    batch = pl.DataFrame({"*": [1], "^a$": [2], "a": [3]})
    changed = frames.with_columns(batch, [pl.Series("new", [4]), pl.Series("^a$", ["two"])])
    assert (changed.columns, changed.rows()) == (["*", "^a$", "a", "new"], [(1, "two", 3, 4)])
    assert frames.without_columns(batch, ["*", "^a$", "absent"]).to_dicts() == [{"a": 3}]
    assert batch.to_dicts() == [{"*": 1, "^a$": 2, "a": 3}]
