"""A formula's text as a tree."""

from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import Any, ClassVar

from sqlglot import Parser, Tokenizer, TokenType, exp

from pipelines.engine.unparsable import parsing, too_deep

_MOST_BRACKETS, _MOST_LEVELS = 15, 100
_BRACKETS = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_AGGREGATES = {"SUM", "COUNT", "AVG", "MIN", "MAX", "MEDIAN", "STRING_AGG", "ARRAY_AGG", "LAG", "LEAD", "ROW_NUMBER"}


class _Parser(Parser):
    """Leaves each call as its name and arguments, rather than rewriting it by some dialect's rules."""

    NO_PAREN_IF_COMMANDS = False
    FUNCTIONS: ClassVar[dict[str, Callable[..., Any]]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Callable[..., Any]]] = {"CAST": Parser.FUNCTION_PARSERS["CAST"]}


@lru_cache(maxsize=1000)
def parse(formula: str) -> exp.Expr:
    with parsing("formula"):
        tokens = Tokenizer().tokenize(formula)
        if max(accumulate(_BRACKETS.get(token.token_type, 0) for token in tokens), default=0) > _MOST_BRACKETS:
            raise too_deep("formula")
        trees = _Parser().parse_into(exp.Condition, tokens, formula)
    if len(trees) != 1 or trees[0] is None:
        raise ValueError("A formula is one expression.")
    for node in trees[0].walk():
        is_aggregate = isinstance(node, exp.Anonymous) and node.name.upper() in _AGGREGATES
        if is_aggregate or isinstance(node, exp.Query | exp.Window | exp.Table | exp.Unnest):
            raise ValueError("A formula sees only its own row: it cannot add up rows, or query a table or file.")
        if node.depth > _MOST_LEVELS:
            raise too_deep("formula")
    return trees[0]


def is_own_value(column: exp.Column) -> bool:
    """A bare `value` is the text that is being transformed. In quotes it is a column of the file."""
    return column.name.lower() == "value" and not column.this.args.get("quoted")


def columns_in(tree: exp.Expr) -> list[str | None]:
    """From left to right. None stands for `value`."""
    found = tree.find_all(exp.Column, bfs=False)
    return list(dict.fromkeys(None if is_own_value(column) else column.name for column in found))
