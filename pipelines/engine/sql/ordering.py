"""The order of values. Text that is a number or an ISO time goes by its size."""

from collections.abc import Sequence

import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from pipelines.engine.schema import SourceName
from pipelines.engine.sql.casts import cast, whole_numbers
from tdm.types.base import Problem

_DAY_FIRST_OR_SECOND = r"[0-9]{1,2}(?:[./-][0-9]{1,2}[./-][0-9]{4}|/[0-9]{1,2}/[0-9]{2}|[ -]%s[ -][0-9]{2,4})"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"(?:{_DAY_FIRST_OR_SECOND % _MONTH}|[0-9]{{2}}\.[0-9]{{2}}\.[0-9]{{2}}|{_MONTH} [0-9]{{1,2}}, [0-9]{{4}})"
_NUMBER = r"[-+]?(?:[0-9]+,[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+)"
_AMOUNT = "-?[$€£] ?[0-9][0-9.,]*|-?[0-9][0-9.,]* ?[$€£%]"
_NO_ORDER = (
    "A date or a number that is written so would be ordered by its characters."
    " Convert it first, as with to_date(day, 'dd.MM.yyyy')."
)


class SortKey(Options):
    column: SourceName
    descending: bool = False
    nulls_last: bool = False


def unordered(values: pl.Series) -> list[Problem]:
    """Texts whose characters give another order than what they mean."""
    if values.dtype != pl.String:
        return []
    return [Problem(values.str.contains(rf"^\s*(?:{_DATE}(?:[ T][0-9].*)?|{_NUMBER}|{_AMOUNT})\s*$"), _NO_ORDER)]


def sizes_among(text: pl.Series) -> pl.Series:
    """Null where a text is neither a number nor a time."""
    if (whole := whole_numbers(text)) is not None:
        return whole
    return _with_times(cast(text, Storage.DECIMAL).values, text)


def _with_times(numbers: pl.Series, text: pl.Series) -> pl.Series:
    if not text.str.contains("^[0-9]{4}-[0-9]").any():
        return numbers
    return numbers.fill_null(cast(text, Storage.TIMESTAMP).values.dt.epoch("us").cast(numbers.dtype, strict=False))


def sort_values(values: pl.Series) -> list[pl.Series]:
    """Of text, the numbers come first, by their size."""
    if values.dtype != pl.String:
        return [values]
    numbers = _with_times(values.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(float("inf")), values)
    return [numbers.fill_null(float("inf")).zip_with(values.is_not_null(), numbers), values]


def order_of(rows: pl.DataFrame, keys: Sequence[SortKey]) -> pl.Series:
    """The places of the rows, in order. Ties stay as they came."""
    parts = [(key, values) for key in keys for values in sort_values(rows[key.column])]
    frame = pl.DataFrame({str(place): values for place, (_, values) in enumerate(parts)})
    descending, nulls_last = [key.descending for key, _ in parts], [key.nulls_last for key, _ in parts]
    order = pl.arg_sort_by(frame.columns, descending=descending, nulls_last=nulls_last, maintain_order=True)
    return frame.select(order).to_series()
