"""PIVOT and UNPIVOT, rewritten as plain queries."""

from collections.abc import Callable
from functools import reduce

from sqlglot import exp

from pipelines.engine.sql.selects import column_named, is_aggregate
from pipelines.engine.sql.syntax import written


def without_pivots(table: exp.Expr, new_name: Callable[[], str]) -> exp.Expr:
    pivots = table.args.pop("pivots", None) or ()
    for pivot in pivots:
        if len(pivot.fields) != 1 or not isinstance(pivot.fields[0], exp.In) or pivot.args.get("group"):
            raise ValueError("Write it like this: PIVOT (sum(amount) FOR month IN (1 AS jan, 2 AS feb)).")
        query = _unpivoted(table, pivot) if pivot.unpivot else _pivoted(table, pivot, new_name)
        table = exp.Subquery(this=query, alias=pivot.args.get("alias"))
    return table


def _pivoted(table: exp.Expr, pivot: exp.Pivot, new_name: Callable[[], str]) -> exp.Query:
    """First a row for each value, and then these side by side. So a value that no row has gives null, as in Spark."""
    columns, values = _parts(pivot.fields[0].this), pivot.fields[0].expressions
    if not all(any(map(is_aggregate, each.walk())) for each in pivot.expressions):
        raise ValueError("PIVOT takes aggregates, such as sum(amount).")
    if len({written(_bare(value)) for value in values}) < len(values):
        raise ValueError("PIVOT takes each value once.")
    which, number = exp.Case(), new_name()
    for place, value in enumerate(values):
        if len(parts := _parts(_bare(value))) != len(columns):
            raise ValueError(f"{written(value)[:60]} needs a value for each column after FOR.")
        tests = (exp.NullSafeEQ(this=a.copy(), expression=b.copy()) for a, b in zip(columns, parts, strict=True))
        which = which.when(exp.and_(*tests), exp.Literal.number(place))
    aggregates = {new_name(): each for each in pivot.expressions}
    used = [column.copy() for part in (*columns, *pivot.expressions) for column in part.find_all(exp.Column)]
    long = exp.select(exp.Star(), which.as_(number, quoted=True)).from_(table)
    long = long.select(*(each.unalias().as_(name, quoted=True) for name, each in aggregates.items()))
    long = long.group_by(exp.Star(except_=used), which)
    wide = exp.select(exp.Star()).from_(long.subquery()).group_by(exp.Star())
    for place, value in enumerate(values):
        for name, each in aggregates.items():
            only = exp.Case().when(column_named(number).eq(place), column_named(name))
            title = _title(value) + (f"_{each.alias or written(each)}" if len(aggregates) > 1 else "")
            wide.append(
                "expressions", exp.Anonymous(this="first", expressions=[only, exp.true()]).as_(title, quoted=True)
            )
    return wide


def _unpivoted(table: exp.Expr, pivot: exp.Pivot) -> exp.Query:
    label, items = pivot.fields[0].this, pivot.fields[0].expressions
    columns = [_bare(item) for item in items]
    if len(pivot.expressions) != 1 or not all(isinstance(column, exp.Column) for column in columns):
        raise ValueError("Write it like this: UNPIVOT (amount FOR month IN (jan, feb)).")
    parts: list[exp.Query] = []
    for item, column in zip(items, columns, strict=True):
        name = exp.Literal.string(_title(item)).as_(label.name, quoted=True)
        value = column.as_(pivot.expressions[0].name, quoted=True)
        part = exp.select(exp.Star(except_=[each.copy() for each in columns]), name, value).from_(table.copy())
        parts.append(part if pivot.args.get("include_nulls") else part.where(column.is_(exp.null()).not_()))
    return reduce(lambda above, part: exp.Union(this=above, expression=part, distinct=False), parts)


def _bare(item: exp.Expr) -> exp.Expr:
    bare: exp.Expr = item.this if isinstance(item, exp.PivotAlias) else item
    return bare


def _parts(node: exp.Expr) -> list[exp.Expr]:
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]


def _title(item: exp.Expr) -> str:
    return item.alias or (item.name if isinstance(item, exp.Literal | exp.Column) else written(item).lower())
