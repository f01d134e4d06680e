"""Taking JSON text apart, one level at a time. The parts stay text, so numbers keep their digits."""

from collections.abc import Iterable

import msgspec
import polars as pl

from config.core.errors import HeadraceError
from config.core.frames import only
from config.core.sources import native_mask
from connectors.formats.limits import MAX_COLUMNS

_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw] | None)
_LIST = msgspec.json.Decoder(list[msgspec.Raw] | None)


def _text(raw: msgspec.Raw | None) -> str | None:
    return None if raw is None or (text := bytes(raw).decode()) == "null" else text


def fields_of(objects: pl.Series) -> dict[str, pl.Series]:
    """Each field's JSON. Raises msgspec.DecodeError where a cell is no object."""
    parsed = [_OBJECT.decode(text or "null") or {} for text in objects.to_list()]
    names = dict.fromkeys(name for fields in parsed for name in fields)
    refuse_too_many(names)
    return {name: pl.Series([_text(fields.get(name)) for fields in parsed], dtype=pl.String) for name in names}


def items_of(lists: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The JSON of all items, and the place of each one's row."""
    parsed = [_LIST.decode(text or "null") or [] for text in lists.to_list()]
    places = pl.Series([place for place, items in enumerate(parsed) for _ in items], dtype=pl.UInt32)
    return pl.Series([_text(item) for items in parsed for item in items], dtype=pl.String), places


def openings(values: pl.Series) -> set[str]:
    return set(values.drop_nulls().str.strip_chars_start().str.head(1).unique())


def as_cells(name: str, values: pl.Series) -> dict[str, pl.Series]:
    """JSON as a file's cells: text without its quotes, and numbers and booleans as native."""
    is_text = values.str.starts_with('"').fill_null(False)
    text = only(is_text, values).str.json_decode(pl.String).zip_with(is_text, values)
    return {name: text, native_mask(name): values.str.contains("^[-0-9tf]").fill_null(False)}


def refuse_too_many(names: Iterable[str]) -> None:
    if len(list(names)) > MAX_COLUMNS:
        cause = f"The JSON has more than {MAX_COLUMNS:,} different fields, which is the limit."
        raise HeadraceError("over_limit", cause, "Take out the ones that you need with get_json_object.")
