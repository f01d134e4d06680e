import polars as pl

from config.core.sources import native_mask
from connectors.formats.batching import worthwhile


def test_short_batches_are_joined_in_order_whatever_masks_they_have():
    plain = pl.DataFrame({"n": ["1"] * 5000})
    typed = pl.DataFrame({"n": ["2"] * 5000, native_mask("n"): True})
    first, second, third = worthwhile([plain, plain, plain.clear(), typed, plain])
    assert second.rows() == [("1", False)] * 5000 + [("2", True)] * 5000
    assert first.equals(plain) and third.equals(plain)


def test_long_rows_are_not_heaped_up():
    long_rows = pl.DataFrame({"text": ["x" * 2**20] * 30})
    assert [batch.height for batch in worthwhile([long_rows] * 5)] == [30, 60, 60]


def test_a_first_batch_of_a_few_rows_waits_for_more():
    few = pl.DataFrame({"n": ["1"] * 300})
    assert [batch.height for batch in worthwhile([few] * 5)] == [600, 900]
