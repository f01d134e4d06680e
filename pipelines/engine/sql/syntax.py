"""Spark SQL as a tree."""

import logging
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Any, ClassVar

from sqlglot import TokenType, exp
from sqlglot.dialects.spark import Spark

from config.core.sources import HIDDEN
from pipelines.engine.unparsable import parsing, too_deep

MOST_CHARACTERS, _MOST_LEVELS = 20_000, 120
_SPARK = Spark()

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # Its warnings quote the statement.


class _Parser(Spark.parser_class):  # type: ignore[misc, valid-type]
    """Leaves each call as its name and arguments, unless it has a syntax of its own."""

    FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {
        name: Spark.parser_class.FUNCTION_PARSERS[name]
        for name in ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")
    }


@lru_cache(maxsize=1000)
def _parsed(text: str, into: type[exp.Expr] | None) -> exp.Expr:
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"SQL can have at most {MOST_CHARACTERS:,} characters.")
    if "\0" in text or HIDDEN in text:
        raise ValueError("The SQL holds a control character.")
    with parsing("SQL"):
        parser, tokens = _Parser(dialect=_SPARK), _SPARK.tokenize(text)
        for token, following in pairwise(tokens):
            if token.token_type in (TokenType.LEFT, TokenType.RIGHT) and following.token_type == TokenType.DOT:
                token.token_type = TokenType.VAR
        trees = [
            tree for tree in (parser.parse_into(into, tokens, text) if into else parser.parse(tokens, text)) if tree
        ]
    if len(trees) != 1:
        raise ValueError("Give one piece of SQL.")
    if any(node.depth > _MOST_LEVELS for node in trees[0].walk()):
        raise too_deep("SQL")
    tree: exp.Expr = trees[0]
    return tree


def parse(expression: str) -> exp.Expr:
    """The tree is shared, so copy it before changing it."""
    return _parsed(expression, exp.Condition)


def parse_statement(statement: str) -> exp.Expr:
    return _parsed(statement, None).copy()


def parse_type(name: str) -> exp.DataType:
    try:
        tree = _parsed(name, exp.DataType)
    except ValueError:
        tree = None
    if not isinstance(tree, exp.DataType):
        raise ValueError(f'There is no type "{name[:60]}". Try string, int, bigint, double, decimal(10,2) or date.')
    return tree


def parse_struct(schema: str) -> exp.DataType:
    """Of `id INT, name STRING`, with or without `STRUCT<>` around it."""
    return parse_type(schema if schema.strip().lower().startswith("struct<") else f"STRUCT<{schema}>")


def parse_fields(schema: str) -> list[tuple[str, exp.DataType]]:
    tree = parse_struct(schema)
    if not all(isinstance(field, exp.ColumnDef) and field.kind for field in tree.expressions):
        raise ValueError("Write a schema like this: id INT, name STRING.")
    return [(field.name, field.kind) for field in tree.expressions]


def written(node: exp.Expr) -> str:
    return node.sql(_SPARK, comments=False)


def column_sql(name: str) -> str:
    return written(exp.column(name, quoted=True))


def text_sql(text: str) -> str:
    return written(exp.Literal.string(text))


def function_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else ""
