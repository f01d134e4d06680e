"""CAST. A number that was worked out is cut or rounded as in Spark. Text, and so a file's cell, never is."""

import polars as pl
from sqlglot import exp

from config.core.frames import only
from config.core.storage_types import Storage, as_text
from pipelines.engine.sql.arithmetic import MOST_DIGITS, rounded
from pipelines.engine.sql.casts import NUMBERS
from pipelines.engine.sql.moments import as_seconds
from pipelines.engine.sql.scope import Scope, computed, operator
from pipelines.engine.sql.signatures import special
from pipelines.engine.sql.syntax import parse_type, written

Type = exp.DataType.Type
_BITS = {Type.TINYINT: 8, Type.SMALLINT: 16, Type.INT: 32, Type.BIGINT: 64}
_STORAGES = {
    **dict.fromkeys([Type.TEXT, Type.VARCHAR, Type.CHAR], Storage.TEXT),
    **dict.fromkeys(_BITS, Storage.INTEGER),
    **dict.fromkeys([Type.FLOAT, Type.DOUBLE], Storage.FLOAT),
    **dict.fromkeys([Type.TIMESTAMP, Type.TIMESTAMPTZ, Type.TIMESTAMPLTZ, Type.TIMESTAMPNTZ], Storage.TIMESTAMP),
    **dict.fromkeys([Type.ARRAY, Type.MAP, Type.STRUCT], Storage.JSON),
    Type.DECIMAL: Storage.DECIMAL,
    Type.BOOLEAN: Storage.BOOLEAN,
    Type.DATE: Storage.DATE,
}


def storage_for(target: exp.DataType) -> Storage:
    if target.this not in _STORAGES:
        raise ValueError(f"No column can have the type {written(target)[:60]} here.")
    return _STORAGES[target.this]


def _converted(scope: Scope, node: exp.Expr, target: exp.DataType) -> pl.Series:
    values, storage = scope.evaluate(node), storage_for(target)
    if isinstance(values.dtype, pl.Datetime) and storage in NUMBERS:
        values = values.dt.epoch("s") if storage is Storage.INTEGER else as_seconds(values.dt.epoch("us"))
    if storage is Storage.DECIMAL:
        return _decimal(scope, node, values, *(int(part.name) for part in target.expressions[:2]))
    if values.dtype.is_numeric() and storage is Storage.TIMESTAMP:
        return scope.call("timestamp_seconds", node)
    if storage is not Storage.INTEGER:
        return scope.read(node, storage, values)
    if values.dtype.is_numeric() and not values.dtype.is_integer():
        values = computed(lambda number: pl.when(number < 0).then(number.ceil()).otherwise(number.floor()), values)
    values, bits = scope.read(node, storage, values), _BITS[target.this]
    fits = values.is_between(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    scope.fail(node, ~fits, f"This number is too large for the type {written(target)}.")
    return only(fits, values)


def _decimal(scope: Scope, node: exp.Expr, values: pl.Series, digits: int = 10, scale: int = 0) -> pl.Series:
    if not 0 <= scale <= digits <= MOST_DIGITS or not digits:
        raise ValueError(f"A decimal has from 1 to {MOST_DIGITS} digits, and no more places than digits.")
    exact = scope.read(node, Storage.DECIMAL, rounded(values, scale) if values.dtype.is_numeric() else values)
    result = exact.cast(pl.Decimal(digits, scale), strict=False)
    scope.fail(node, result.is_null() & exact.is_not_null(), f"This is too large for decimal({digits},{scale}).")
    changed = as_text(result) != as_text(exact)
    scope.fail(node, changed, f"This has more than {scale} decimal places. Use round to shorten it.")
    return only(~changed, result).cast(pl.Decimal(MOST_DIGITS, scale))


@operator(exp.Cast, exp.TryCast)
def _cast(scope: Scope, node: exp.Cast) -> pl.Series:
    if isinstance(node, exp.TryCast) and node.args.get("safe"):
        return scope.trying(lambda trial: _converted(trial, node.this, node.to))
    return _converted(scope, node.this, node.to)


def _shorthand(name: str) -> None:
    special(name)(lambda scope, value: _converted(scope, value, parse_type(name)))


for _name in ("string", "int", "bigint", "double", "float", "boolean", "date", "timestamp"):
    _shorthand(_name)
