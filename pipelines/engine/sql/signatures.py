"""Declaring a function: its names, and how each argument is read."""

import inspect
from collections.abc import Callable
from typing import Any

import polars as pl
from sqlglot import exp

from config.core.storage_types import Storage
from pipelines.engine.sql.scope import FUNCTIONS, Evaluator, Scope, computed
from pipelines.engine.sql.syntax import written

Reader = Storage | Callable[[Scope, exp.Expr], object]
TEXT, WHOLE, FLOAT, DATE, TIME = Storage.TEXT, Storage.INTEGER, Storage.FLOAT, Storage.DATE, Storage.TIMESTAMP
_LARGEST_COUNT = 500


def fixed_text(scope: Scope, node: exp.Expr) -> str:
    if not node.is_string and not isinstance(node, exp.RawString):
        raise ValueError(f"In place of {written(node)[:60]}, text in quotes is needed.")
    return node.name


def fixed_count(scope: Scope, node: exp.Expr) -> int:
    if not node.is_int or abs(count := int(written(node))) > _LARGEST_COUNT:
        raise ValueError(f"In place of {written(node)[:60]}, a whole number up to {_LARGEST_COUNT:,} is needed.")
    return count


def special(names: str) -> Callable[[Evaluator], Evaluator]:
    """For a function that takes the scope and its arguments' nodes, and decides itself how they are read."""

    def register(evaluator: Evaluator) -> Evaluator:
        for name in names.split():
            FUNCTIONS[name] = _counting_arguments(name, evaluator, inspect.signature(evaluator), 1)
        return evaluator

    return register


def function(names: str, *readers: Reader) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """For a function of Polars expressions. The last reader serves all further arguments."""

    def register(build: Callable[..., pl.Expr]) -> Callable[..., pl.Expr]:
        def evaluator(scope: Scope, *nodes: exp.Expr) -> pl.Series:
            pairs = ((node, readers[min(place, len(readers) - 1)]) for place, node in enumerate(nodes))
            arguments = [scope.read(node, how) if isinstance(how, Storage) else how(scope, node) for node, how in pairs]
            if any(isinstance(each, pl.Series) and len(each) != 1 for each in arguments[1:]):
                arguments[0] = scope.whole(arguments[0]) if isinstance(arguments[0], pl.Series) else arguments[0]
            values = computed(build, *arguments)
            return values.cast(pl.Int64) if values.dtype.is_integer() else values

        for name in names.split():
            FUNCTIONS[name] = _counting_arguments(name, evaluator, inspect.signature(build), 0)
        return build

    return register


def _counting_arguments(name: str, evaluator: Evaluator, signature: inspect.Signature, skipped: int) -> Evaluator:
    def call(scope: Scope, *nodes: exp.Expr) -> pl.Series:
        try:
            signature.bind(*[None] * skipped, *nodes)
        except TypeError:
            parameters = ", ".join(list(signature.parameters)[skipped:])
            raise ValueError(f"Write it like this: {name}({parameters}).") from None
        return evaluator(scope, *nodes)

    return call
