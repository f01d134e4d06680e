"""Suggests a type for a column of a sample file."""

import polars as pl

from tdm.types.base import Cells, column_types
from tdm.types.reading import trimmed

# What every cell must look like before a type is tried. Types accept more than it is safe to assume.
_LOOKS = {
    "integer": r"^[-−]?(?:[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+|[0-9]{1,3}(?:\.[0-9]{3}){2,})$",
    "decimal": r"^[^0-9]*[0-9]",
    "boolean": r"^[^0-9]+$",
    "date": r"[0-9][^0-9]+[0-9]",
    "datetime": r"[0-9][^0-9]+[0-9]",
    "percentage": "%$",
    "time": ":",
    "email": "@",
    "url": "://",
    "uuid": "-",
}
# Leading zeros, phone numbers, long ids, codes such as 12E3 or TOP10, and the numbers of list items.
_CODE = (
    r"^[^0-9.,]*0[0-9]|^\+|^[0-9]{10,}$|^[0-9]+(?: [0-9]+)+$|^[0-9]{3}(?:\.[0-9]{3}){3}$"
    r"|^[0-9]+[eE][0-9]+$|E\+[1-9][0-9]$|^[A-Za-z]+-?[0-9]+$|[0-9][-.]$"
)
_VERSION = r"^[0-9]\.[0-9]{1,2}\.[0-9]{2}$"


def guess_type(cells: Cells) -> str:
    """The type into which every filled cell converts without loss, else "string"."""
    text = trimmed(cells.text)
    filled = text.is_not_null()
    sample = Cells(text.filter(filled), None if cells.native is None else cells.native.filter(filled))
    if sample.text.is_empty():
        return "string"
    return next((name for name in _LOOKS if _is_plausible(name, sample.text) and _converts(name, sample)), "string")


def _is_plausible(name: str, text: pl.Series) -> bool:
    if not text.str.contains(_LOOKS[name]).all():
        return False
    match name:
        case "integer" | "decimal":
            return not text.str.contains(_CODE).any()
        case "boolean":
            # A column of nothing but "F" or "NO" is as likely to hold sexes or countries.
            return text.str.contains("(?i)^(?:true|false|yes)$").any() or _values(name, Cells(text)).n_unique() > 1
        case "date" | "datetime":
            return not text.str.contains(_VERSION).all()
    return True


def _values(name: str, cells: Cells) -> pl.Series:
    column_type = column_types[name]
    return column_type(column_type.options_model()).convert(cells).values


def _converts(name: str, cells: Cells) -> bool:
    return not _values(name, cells).has_nulls()
