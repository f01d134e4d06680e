"""Cleaning the names of fields that stand in a cell's JSON."""

import json
import re

import polars as pl

from config.core.storage_types import Storage
from pipelines.engine.schema import Field

_TEXT = re.compile(r'("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")(\s*:)?|".*', re.DOTALL)
_ODD_KEY = r'(?:\\"|[^"\w])\w*"\s*:'


def may_hold_json(field: Field) -> bool:
    return field.storage is Storage.JSON or (field.may_nest and field.storage is Storage.TEXT)


def with_clean_keys(cells: pl.Series, field: Field) -> pl.Series:
    if not may_hold_json(field):
        return cells
    # The objects of a nested file have become columns, so what else begins like one is text.
    is_json = cells.str.starts_with("[") | (field.storage is Storage.JSON)
    odd = cells.filter(is_json & cells.str.contains(_ODD_KEY)).unique()
    return cells.replace(odd, pl.Series([_TEXT.sub(_cleaned, cell) for cell in odd], dtype=pl.String))


def _cleaned(text: re.Match[str]) -> str:
    """The text is rewritten in place, so that numbers keep their digits."""
    return '"' + re.sub(r"\W", "_", json.loads(text[1], strict=False)) + '":' if text[2] else text[0]
