"""Spark's arrays, which are JSON text here."""

import polars as pl
from sqlglot import exp

from config.core.frames import only
from pipelines.engine.sql.scope import Scope
from pipelines.engine.sql.syntax import function_name

_ITEM = r'"(?:[^"\\]|\\.)*"|-?[0-9][-+0-9.eE]*|true|false|null'
_LIST = rf"^\[\s*(?:(?:{_ITEM})\s*,?\s*)*\]$"


def as_json(lists: pl.Expr) -> pl.Expr:
    wrapped = pl.struct(lists.alias("v")).struct.json_encode()
    return pl.when(lists.is_not_null()).then(wrapped.str.slice(len('{"v":')).str.head(-1))


def are_lists(scope: Scope, node: exp.Expr, text: pl.Series) -> pl.Series:
    """Plain text that only looks like one is none."""
    may_be = function_name(node.unnest()) == "split" or node.unnest() in scope.json_columns
    return text.str.contains(_LIST) if may_be else pl.Series([False])


def refuse_lists(scope: Scope, node: exp.Expr, rows: pl.Series) -> None:
    scope.fail(node, rows, "This is a list, and the function takes text. Try split_part or concat_ws.")


def with_lists_joined(scope: Scope, node: exp.Expr, text: pl.Series, separator: str) -> pl.Series:
    """Null where a list has no items, so that it adds no separator."""
    if not (rows := are_lists(scope, node, text)).any():
        return text
    items = only(rows, text).str.extract_all(_ITEM).list.eval(pl.element().str.json_path_match("$")).list.drop_nulls()
    return only(items.list.len() > 0, items.list.join(separator)).zip_with(rows, text)
