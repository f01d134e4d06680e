"""A pipeline's variables: constants, and expressions on dates that are interpreted, never run."""

import ast
import datetime as dt
import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, Self

import simpleeval
from pydantic import AfterValidator, Field, model_validator

from config.core.errors import Fault, HeadraceError
from config.core.options import Options
from config.core.placeholders import placeholders_in
from config.core.registry import unknown_name

LAST_SUCCESS = "last_success"
NEVER = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
MAX_VALUE_LENGTH = 2_000

LOOKS_LIKE_EXPRESSION = re.compile(rf"\b(datetime\s*\.\s*\w+[\w.\s]*\(|{LAST_SUCCESS}\s*(\.\s*\w+\s*\(|[-+]\s*date))")

_DATE = {"year", "month", "day", "replace", "strftime", "isoformat", "weekday", "isoweekday", "isocalendar", "ctime"}
_CLOCK = {"hour", "minute", "second", "microsecond", "replace", "strftime", "isoformat", "tzinfo"}
_ATTRIBUTES: dict[type, set[str]] = {
    dt.date: _DATE | {"toordinal"},
    dt.time: _CLOCK,
    dt.datetime: _DATE | _CLOCK | {"toordinal", "date", "time", "timestamp", "astimezone"},
    dt.timedelta: {"days", "seconds", "total_seconds"},
    type(dt.date.min.isocalendar()): {"year", "week", "weekday"},
}
_NODES = (ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.keyword, ast.BinOp, ast.UnaryOp, ast.Expression)
_SYNTAX = (*_NODES, ast.Load, ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.USub)
# The C library pads to whatever width a pattern asks for.
_WIDE_FIELD = re.compile(r"%[-_0^#+]*[0-9]{3}")


class _Names:
    """Stands for the module or one of its classes, with only what an expression may use of it."""

    def __init__(self, _class: Any = None, **names: Any) -> None:
        vars(self).update(names)
        self._class = _class

    def __call__(self, *values: Any, **named: Any) -> Any:
        return self._class(*values, **named)


def _on_numbers(operation: Any) -> Any:
    def checked(left: Any, right: Any) -> Any:
        if isinstance(left, str) or isinstance(right, str):
            raise TypeError("text can only be joined, with +")
        return operation(left, right)

    return checked


_OPERATORS = {
    ast.Add: simpleeval.safe_add,
    ast.Sub: operator.sub,
    ast.USub: operator.neg,
    ast.Mult: _on_numbers(operator.mul),
    ast.FloorDiv: _on_numbers(operator.floordiv),
    ast.Mod: _on_numbers(operator.mod),
}


def _module(now: dt.datetime) -> _Names:
    """All times are in the pipeline's zone unless they name another. None is ever in the server's."""
    zone = now.tzinfo

    def zoned(make: Any) -> Any:
        return lambda *values, **named: (made := make(*values, **named)).replace(tzinfo=made.tzinfo or zone)

    def at(timestamp: float, tz: Any = None) -> dt.datetime:
        return dt.datetime.fromtimestamp(timestamp, tz or zone)

    moments = {name: zoned(getattr(dt.datetime, name)) for name in ("combine", "strptime", "fromisoformat")}
    days = {name: getattr(dt.date, name) for name in ("fromisoformat", "fromordinal", "fromisocalendar")}
    return _Names(
        date=_Names(_class=dt.date, today=now.date, **days),
        datetime=_Names(
            _class=zoned(dt.datetime),
            now=lambda tz=None: now.astimezone(tz or zone),
            today=lambda: now,
            utcnow=lambda: now.astimezone(dt.UTC),
            fromtimestamp=at,
            **moments,
        ),
        time=_Names(_class=dt.time, min=dt.time.min, max=dt.time.max),
        timezone=_Names(_class=dt.timezone, utc=dt.UTC),
        timedelta=_Names(_class=dt.timedelta),
        UTC=dt.UTC,
    )


class _Interpreter(simpleeval.SimpleEval):  # type: ignore[misc]
    def __init__(self, now: dt.datetime, last_success: dt.datetime) -> None:
        names = {"datetime": _module(now), LAST_SUCCESS: last_success.astimezone(now.tzinfo)}
        super().__init__(_OPERATORS, {"str": _digits, "int": int}, names)
        self._zone = now.tzinfo

    def _eval_attribute(self, node: ast.Attribute) -> Any:
        owner = self._eval(node.value)
        known = vars(owner) if isinstance(owner, _Names) else _ATTRIBUTES.get(type(owner), ())
        if node.attr.startswith("_") or node.attr not in known:
            raise TypeError(f'"{node.attr}" is not among the functions of datetime that can be used')
        if node.attr == "astimezone":
            return lambda tz=None: owner.astimezone(tz or self._zone)
        return _strftime(owner) if node.attr == "strftime" else getattr(owner, node.attr)


def _strftime(moment: Any) -> Any:
    def written(format: str) -> str:
        if _WIDE_FIELD.search(format) or len(format) > MAX_VALUE_LENGTH:
            raise ValueError("the pattern is too wide")
        if isinstance(moment, dt.datetime):  # The C library would count these seconds in the server's zone.
            format = re.sub("%[%s]", lambda code: str(int(moment.timestamp())) if code[0] == "%s" else "%%", format)
        return str(moment.strftime(format))

    return written


def _digits(value: object) -> str:
    if not isinstance(value, int | float | str | dt.date | dt.time):
        raise TypeError("str() takes a number, a date or a time")
    return str(value)


def evaluate(expression: str, now: dt.datetime, last_success: dt.datetime = NEVER) -> str:
    """Raises a ValueError that says what is wrong. `now` is in the pipeline's time zone."""
    try:
        tree = ast.parse(expression.strip(), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError("This is no expression. Check its brackets and quotes.") from None
    if not all(isinstance(node, _SYNTAX) for node in ast.walk(tree)):
        raise ValueError("An expression can use only the functions of datetime, with +, -, *, // and %.")
    try:
        value = _Interpreter(now, last_success).eval(expression, tree.body)
    except (simpleeval.NameNotDefined, simpleeval.FunctionNotDefined):
        raise ValueError(f"An expression can use only datetime, {LAST_SUCCESS}, str and int.") from None
    except (simpleeval.InvalidExpression, ArithmeticError, TypeError, ValueError, OSError, RecursionError) as error:
        raise ValueError(f"The expression cannot be worked out: {str(error).rstrip('.')[:200]}.") from None
    except re.error:
        raise ValueError("The expression cannot be worked out: its pattern repeats a field.") from None
    if not isinstance(value, str):
        raise ValueError("The result must be text. End the expression with, say, .strftime('%Y-%m-%d').")
    return _storable(value)


def _storable(value: str) -> str:
    if len(value) > MAX_VALUE_LENGTH or re.search("[\x00-\x1f\ud800-\udfff]", value):
        raise ValueError(f"A value is one line of at most {MAX_VALUE_LENGTH:,} characters.")
    return value


def _works(expression: str) -> str:
    evaluate(expression, dt.datetime.now(dt.UTC))
    return expression


Expression = Annotated[str, Field(max_length=1_000)]


class Variable(Options):
    name: str = Field(title="Name", pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$", max_length=60)
    value: Annotated[str, AfterValidator(_storable)] | None = Field(None, description="A constant.")
    expression: Annotated[Expression, AfterValidator(_works)] | None = Field(
        None, description="Functions of Python's datetime that give text."
    )

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if (self.value is None) == (self.expression is None):
            raise ValueError("Give either a value or an expression.")
        if LOOKS_LIKE_EXPRESSION.search(self.value or ""):
            raise ValueError('This value would be sent as it stands. Give it as the "expression".')
        return self


def _distinct(variables: list[Variable]) -> list[Variable]:
    names = [LAST_SUCCESS]
    for variable in variables:
        if variable.name in names:
            raise ValueError(f'There is a variable "{variable.name}" already.')
        names.append(variable.name)
    return variables


Variables = Annotated[list[Variable], Field(max_length=50), AfterValidator(_distinct)]


def resolve(variables: Iterable[Variable], now: dt.datetime, last_success: dt.datetime = NEVER) -> dict[str, str]:
    values = {LAST_SUCCESS: last_success.astimezone(dt.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    for variable in variables:
        try:
            values[variable.name] = (
                evaluate(variable.expression, now, last_success) if variable.expression else variable.value or ""
            )
        except ValueError as error:  # Such as the 31st, in a month that has none.
            raise HeadraceError("variable_failed", f'Variable "{variable.name}": {error}', "Correct it.") from None
    return values


def unknown_placeholders(
    document: Mapping[str, Any], variables: Iterable[Variable], built_in: Iterable[str] = ()
) -> Iterator[Fault]:
    known = [LAST_SUCCESS, *built_in, *(variable.name for variable in variables)]
    for path, name in placeholders_in(dict(document)):
        if name not in known:
            yield Fault(path, unknown_name("variable", name, known))


def uses_last_success(request: Mapping[str, Any] | None, variables: Iterable[Variable]) -> bool:
    names = {LAST_SUCCESS, *(variable.name for variable in variables if LAST_SUCCESS in (variable.expression or ""))}
    return any(name in names for _, name in placeholders_in(dict(request or {})))
