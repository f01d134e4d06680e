"""Looking at the parts of a SELECT."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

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


def is_grouped(select: exp.Select) -> bool:
    own = select.walk(prune=lambda node: node is not select and isinstance(node, exp.Query))
    return bool(select.args.get("group") or select.args.get("having")) or any(map(is_aggregate, own))


def resolve_filters(select: exp.Select) -> None:
    """`sum(x) FILTER (WHERE y)` becomes `sum(IF(y, x))`, since aggregates pass over nulls."""
    for whole in list(select.find_all(exp.Filter)):
        call = whole.this
        if AGGREGATES.get(function_name(call), "first") in ("first", "last"):
            raise ValueError(f"{written(call)[:60]} cannot have a FILTER.")
        argument = only_argument(call)
        argument = only_argument(argument) if isinstance(argument, exp.Distinct) else argument
        argument.replace(exp.If(this=whole.expression.this, true=exp.true() if argument.is_star else argument.copy()))
        whole.replace(call)


def aliased(item: exp.Expr) -> exp.Expr:
    name = item.alias or (item.name if isinstance(item, exp.Column) else written(item))
    return exp.Alias(this=item.unalias().copy(), alias=exp.to_identifier(name, quoted=True))


def resolve_aliases(select: exp.Select) -> list[str]:
    """In later clauses, puts each selected expression in place of its number or its name.

    Returns the names that Spark would take for the table's column, if it has one."""
    items, group, doubtful = select.expressions, select.args.get("group"), []
    named = {each.alias.casefold(): each.this for each in items if not each.is_star}
    for clause in filter(None, map(select.args.get, ("group", "having", "qualify", "order"))):
        parts = [each.this if isinstance(clause, exp.Order) else each for each in clause.expressions]
        numbers = [each for each in parts if each.is_int]
        for column in list(clause.find_all(exp.Column)):
            meant = None if column.table else named.get(column.name.casefold())
            if not meant or any(map(is_aggregate, _ancestors(column))):
                continue
            if isinstance(clause, exp.Group | exp.Qualify):
                if _has_name(meant.find_all(exp.Column), column) and not meant.find(exp.Window):
                    continue
                doubtful.append(column.name)
            is_key = isinstance(clause, exp.Having) and group and _has_name(group.expressions, column)
            if not is_key or _has_name([meant], column):
                column.replace(meant.copy())
        for number in numbers:
            number.replace(_numbered(items, number).this)
    return doubtful


def _has_name(nodes: Iterable[exp.Expr], column: exp.Column) -> bool:
    return any(isinstance(each, exp.Column) and each.name.casefold() == column.name.casefold() for each in nodes)


def null_columns(query: exp.Expr) -> list[str]:
    """Those that are a plain NULL in each of its SELECTs, and so have no type."""
    selects = _selects_of(query)
    if selects[1:] and any(item.is_star for items in selects for item in items):
        return []
    columns = zip(*selects, strict=False)
    return [aliased(items[0]).alias for items in columns if all(isinstance(each.unalias(), exp.Null) for each in items)]


def _selects_of(query: exp.Expr) -> list[list[exp.Expr]]:
    query = query.unnest()
    return (
        _selects_of(query.left) + _selects_of(query.right)
        if isinstance(query, exp.SetOperation)
        else [query.expressions]
    )


def resolve_names(query: exp.SetOperation) -> None:
    """Its columns are named by its first SELECT, so those of a later one may repeat, as in `NULL, NULL`."""
    for key in query.args["order"].expressions if query.args.get("order") else ():
        if key.this.is_int:
            key.set("this", column_named(_numbered(query.selects, key.this).alias))
    names = [aliased(item).alias.casefold() for item in query.right.selects]
    for place, (name, item) in enumerate(zip(names, query.right.selects, strict=True)):
        if name in names[:place] and not item.is_star:
            item.replace(item.unalias().as_(f"{name} {place}", quoted=True))


def _numbered(items: list[exp.Expr], number: exp.Expr) -> exp.Expr:
    if any(each.is_star for each in items) or not 1 <= int(number.name) <= len(items):
        raise ValueError(f"There is no named column {number.name} in the SELECT.")
    return aliased(items[int(number.name) - 1])


@dataclass
class Copies:
    """What a table's columns are called in a SELECT that joins, where namesakes would clash."""

    names: dict[exp.Expr, str] = field(default_factory=dict)
    prefix: str | None = None
    """Of all its columns, for `table.*`."""


def resolve_tables(select: exp.Select, tables: list[str], new_name: Callable[[], str]) -> list[Copies]:
    """Takes the table's name off each column. With several tables, the column becomes a copy that has to be made."""
    tables, copies = [name.casefold() for name in tables], [Copies() for _ in tables]
    for column in list(select.find_all(exp.Column)):
        first, *rest = (part.name for part in column.parts)
        if not rest or first.casefold() not in tables:
            continue
        own = copies[tables.index(first.casefold())]
        bare = column.this if column.is_star else exp.column(*reversed(rest), quoted=True)
        if len(tables) == 1:
            column.replace(bare)
        elif isinstance(column.parent, exp.Star):
            raise ValueError("After a JOIN, write it like this: table.* EXCEPT (name).")
        elif column.is_star:
            own.prefix = own.prefix or new_name()
            column.set("table", exp.to_identifier(own.prefix))
        else:
            name = next((name for known, name in own.names.items() if _alike(known, bare)), None)
            column.replace(column_named(name or own.names.setdefault(bare, new_name())))
    _share_group_keys(select, copies)
    return copies


def _share_group_keys(select: exp.Select, copies: list[Copies]) -> None:
    """A key may have its table's name in GROUP BY and none in the SELECT, or the other way round."""
    joins = select.args.get("joins") or []
    merged = {name.name.casefold() for join in joins for name in join.args.get("using") or ()}
    seen = [copies[0], *(own for own, join in zip(copies[1:], joins, strict=True) if join.kind not in ("SEMI", "ANTI"))]
    for column in list(select.find_all(exp.Column)) if select.args.get("group") else ():
        found = [name for own in seen for known, name in own.names.items() if _alike(known, column)]
        if len(found) == 1 and column.name.casefold() not in merged and not _is_in_join(column, select):
            column.replace(column_named(found[0]))


def _is_in_join(node: exp.Expr, select: exp.Select) -> bool:
    return any(isinstance(each, exp.Join) and each.parent is select for each in _ancestors(node))


def _alike(one: exp.Expr, other: exp.Expr) -> bool:
    return written(one).replace("`", "").casefold() == written(other).replace("`", "").casefold()


def skips_nulls(call: exp.Expr) -> bool:
    """Takes `IGNORE NULLS`, or the second argument that means the same, off `first` and `last`."""
    if isinstance(call.parent, exp.IgnoreNulls):
        call.parent.replace(call)
        return True
    flag = call.expressions[-1] if len(call.expressions) == 2 else None
    return AGGREGATES[function_name(call)] in ("first", "last") and isinstance(flag, exp.Boolean) and flag.pop().this


def only_argument(call: exp.Expr) -> exp.Expr:
    if len(call.expressions) != 1:
        raise ValueError(f"{written(call)[:60]} takes one argument here.")
    argument: exp.Expr = call.expressions[0]
    return argument


def _ancestors(node: exp.Expr) -> Iterable[exp.Expr]:
    while node.parent:
        yield (node := node.parent)
