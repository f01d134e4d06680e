"""Reading a window function's call and its frame."""

from typing import Any

from sqlglot import exp

from pipelines.engine.sql.aggregates import FUNCTIONS as AGGREGATES
from pipelines.engine.sql.selects import refuse_others
from pipelines.engine.sql.syntax import function_name, written

_TOTALS = ("count", "sum", "avg")
_MOST_ROWS = 2**32


def resolve_defaults(tree: exp.Expr) -> None:
    """The third argument of `lag` and `lead` stands in where there is no such row, and not for an empty cell."""
    for window in list(tree.find_all(exp.Window)):
        if function_name(window.this) in ("lag", "lead") and len(window.this.expressions) == 3:
            default, probe = window.this.expressions[2].pop(), window.copy()
            probe.this.expressions[0].replace(exp.true())
            window.replace(exp.If(this=probe, true=window.copy(), false=default))


def window_options(window: exp.Window) -> dict[str, Any]:
    """Those of the step that name no column."""
    refuse_others(window, ["this", "partition_by", "order", "spec", "over"])
    name, (_, *further) = function_name(window.this), window.this.expressions or [None]
    function, frame = AGGREGATES.get(name, name), window.args.get("spec")
    refusal = ValueError(f"{written(window)[:60]} is not among the window functions that can be used.")
    if name == "count_if" or further[1:] or (further and not further[0].is_int):
        raise refusal
    options = {"function": function, "offset": further[0].to_py() if further else 1}
    first, last = (_bound(frame, "start"), _bound(frame, "end")) if frame else (-_MOST_ROWS, 0)
    by_rows = frame and frame.text("kind").upper() == "ROWS"
    if (first, last) == (-_MOST_ROWS, 0):
        return options | {"withTies": not by_rows}
    if (first, last) == (-_MOST_ROWS, _MOST_ROWS):
        if function in (*_TOTALS, "min", "max"):
            window.set("order", None)
        return options
    if not by_rows or function not in _TOTALS or first > last:
        raise refusal
    return options | {"frame": (first, last), "withTies": False}


def _bound(frame: exp.WindowSpec, end: str) -> int:
    """In rows from the current one."""
    given, sign = frame.args.get(end), -1 if frame.text(f"{end}_side").upper() == "PRECEDING" else 1
    if not isinstance(given, exp.Expr):
        return sign * _MOST_ROWS if str(given).upper() == "UNBOUNDED" else 0
    if not given.is_int:
        raise ValueError(f"In place of {written(given)[:60]}, a whole number of rows is needed.")
    return sign * min(int(written(given)), _MOST_ROWS)
