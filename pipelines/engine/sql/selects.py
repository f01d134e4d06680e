"""Looking at the parts of a SELECT."""

from collections.abc import Iterable

from sqlglot import exp

from pipelines.engine.sql.aggregates import FUNCTIONS as AGGREGATES
from pipelines.engine.sql.syntax import function_name, written


def refuse_others(node: exp.Expr, known: Iterable[str]) -> None:
    if others := [name for name, part in node.args.items() if part and name not in known]:
        raise ValueError(f"The statement cannot use {others[0].strip('_').upper().replace('_', ' ')} there.")


def column_named(name: str) -> exp.Column:
    return exp.column(name, quoted=True)


def is_aggregate(node: exp.Expr) -> bool:
    return function_name(node) in AGGREGATES and not (isinstance(node.parent, exp.Window) and node.arg_key == "this")


def aliased(item: exp.Expr) -> exp.Expr:
    name = item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else written(item)
    return exp.alias_(item.unalias(), name, quoted=True)


def resolve_aliases(select: exp.Select) -> None:
    """In later clauses, puts each selected expression in place of its number or its name."""
    items = select.expressions
    named = {each.alias.casefold(): each.this for each in items if not each.is_star}
    for clause in filter(None, map(select.args.get, ("group", "having", "qualify", "order"))):
        is_order = isinstance(clause, exp.Order)
        for column in list(clause.find_all(exp.Column)):
            meant = None if column.table else named.get(name := column.name.casefold())
            # Outside ORDER BY, a name that its own expression reads is the table's column.
            is_own = meant and any(each.name.casefold() == name for each in meant.find_all(exp.Column))
            is_within = any(map(is_aggregate, _ancestors(column)))
            if meant and not is_within and (is_order or not is_own or isinstance(clause, exp.Having)):
                column.replace(meant.copy())
        for number in (each.this if is_order else each for each in clause.expressions):
            if number.is_int:
                if any(each.is_star for each in items) or not 1 <= int(number.name) <= len(items):
                    raise ValueError(f"There is no named column {number.name} in the SELECT.")
                number.replace(items[int(number.name) - 1].this.copy())


def only_argument(call: exp.Expr) -> exp.Expr:
    if len(call.expressions) != 1:
        raise ValueError(f"{written(call)[:60]} takes one argument here.")
    argument: exp.Expr = call.expressions[0]
    return argument


def _ancestors(node: exp.Expr) -> Iterable[exp.Expr]:
    while node.parent:
        yield (node := node.parent)
