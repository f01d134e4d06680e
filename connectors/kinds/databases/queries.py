"""A user's query, and the variables in it. That it only reads is for the server to hold, not for this file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import accumulate

from config.core.errors import HeadraceError
from config.core.placeholders import PLACEHOLDER, fill


@dataclass(frozen=True)
class _Value:
    """A stretch of the query that becomes one literal."""

    start: int
    end: int
    template: str


class Query:
    """Raises ValueError unless the text is one query whose variables all stand where values do."""

    def __init__(self, text: str, dialect: str) -> None:
        import sqlglot
        from sqlglot import TokenType

        try:
            tokens = sqlglot.tokenize(text, dialect)
        except sqlglot.TokenError:
            raise ValueError("A quote or a comment in the query is not closed") from None
        while tokens and tokens[-1].token_type is TokenType.SEMICOLON:
            tokens.pop()
        kinds = [token.token_type for token in tokens]
        starts = (TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.TABLE, TokenType.L_PAREN)
        if not kinds or kinds[0] not in starts or TokenType.SEMICOLON in kinds:
            raise ValueError("The query must be one SELECT statement")
        depths = list(accumulate((kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN) for kind in kinds))
        if min(depths) < 0 or depths[-1]:
            raise ValueError("The parentheses of the query do not pair up")
        outermost = {kind for kind, depth in zip(kinds, depths, strict=True) if not depth}
        self.sorts_all_rows = TokenType.ORDER_BY in outermost and not {TokenType.LIMIT, TokenType.FETCH} & outermost
        self._text = text[: tokens[-1].end + 1]
        self._values: dict[int, _Value] = {}
        for found in PLACEHOLDER.finditer(self._text):
            token = next((token for token in tokens if token.start <= found.start() <= token.end), None)
            if token is None:  # In a comment.
                continue
            if token.token_type is TokenType.STRING:
                self._values[token.start] = _Value(token.start, token.end + 1, token.text)
            elif token.start == found.start():
                self._values[token.start] = _Value(*found.span(), found[0])
            else:
                raise ValueError(f"{found[0]} can stand only for a value: by itself, or within plain 'quotes'")

    def filled(self, variables: Mapping[str, str], literal: Callable[[str], str]) -> str:
        parts, done = [], 0
        for value in self._values.values():
            parts += [self._text[done : value.start], literal(with_variables(value.template, variables))]
            done = value.end
        return " ".join([*parts, self._text[done:]])


def with_variables(template: str, variables: Mapping[str, str]) -> str:
    # libpq would end the statement at it.
    if "\0" in (text := fill(template, variables)):
        raise HeadraceError("variable_unfit", "A variable holds a NUL character.", "Remove it.")
    return text
