"""Queries within a SELECT's expressions, rewritten as joins."""

from collections.abc import Callable

from sqlglot import exp

from pipelines.engine.sql.selects import aliased, column_named, is_grouped, refuse_others

_PLACES = "A query can stand after FROM, JOIN or WITH, for one value, or after IN or EXISTS in a part of WHERE."


def as_joins(select: exp.Select, new_name: Callable[[], str]) -> list[exp.Query]:
    """Returns the queries for one value that may be needed again after grouping."""
    values = []
    if where := select.args.get("where"):
        for part in list(where.this.flatten(unnest=False)) if isinstance(where.this, exp.And) else [where.this]:
            _test_as_join(select, part, new_name)
    while query := _next_query(select):
        if isinstance(query.parent, exp.In) or not isinstance(query, exp.Subquery) or _clause(query) == "joins":
            raise ValueError(_PLACES)
        is_needed_later, value = _clause(query) != "where", _value_as_join(select, query, new_name())
        values += [value] if is_needed_later else []
    return values


def _test_as_join(select: exp.Select, part: exp.Expr, new_name: Callable[[], str]) -> None:
    test, is_negated = part, False
    while isinstance(test, exp.Not | exp.Paren):
        test, is_negated = test.this, is_negated != isinstance(test, exp.Not)
    is_negated ^= bool(test.args.get("negate"))
    rest: exp.Expr = exp.true()
    if isinstance(test, exp.Exists):
        table, condition = _searched(test.this.unnest(), new_name())
    elif isinstance(test, exp.In) and test.args.get("query"):
        value = column_named(name := new_name())
        table = _one_column(test.args["query"], name).distinct().subquery()
        condition = exp.EQ(this=test.this.copy(), expression=value.copy())
        if is_negated:  # A null on either side leaves it unknown, unless the query has no rows.
            has_null = exp.Anonymous(this="max", expressions=[exp.cast(value.is_(exp.null()), "int")])
            rest = exp.Case(this=exp.select(has_null).from_(table.copy()).subquery())
            rest = rest.when("1", exp.false()).when("0", test.this.is_(exp.null()).not_()).else_(exp.true())
    else:
        return
    select.append("joins", exp.Join(this=table, on=condition, kind="ANTI" if is_negated else "SEMI"))
    part.replace(rest)


def _searched(query: exp.Expr, alias: str) -> tuple[exp.Expr, exp.Expr]:
    """The table of EXISTS and its condition, in which a plain name is one of that table's."""
    refuse_others(query, ["expressions", "from_", "where"])
    if not isinstance(query, exp.Select) or not query.args.get("from_") or is_grouped(query):
        raise ValueError("Write it like this: EXISTS (SELECT 1 FROM table WHERE condition).")
    table, where = query.args["from_"].this, query.args.get("where")
    for column in where.find_all(exp.Column) if where else ():
        if column.table.casefold() in ("", table.alias_or_name.casefold()):
            column.set("table", exp.to_identifier(alias))
    table.set("alias", exp.TableAlias(this=exp.to_identifier(alias)))
    return table, where.this if where else exp.true()


def _value_as_join(select: exp.Select, query: exp.Subquery, name: str) -> exp.Query:
    inner = query.unnest()
    is_total = isinstance(inner, exp.Select) and is_grouped(inner) and not inner.args.get("group")
    if not is_total and not ((limit := inner.args.get("limit")) and limit.expression.name == "1"):
        raise ValueError("A query that stands for one value needs an aggregate without GROUP BY, or LIMIT 1.")
    value = _one_column(query, name)
    select.append("joins", exp.Join(this=value.subquery(), on=exp.true(), side="LEFT"))
    query.replace(column_named(name))
    return value


def _one_column(query: exp.Subquery, name: str) -> exp.Select:
    items = inner.selects if isinstance(inner := query.unnest(), exp.Query) else []
    if len(items) != 1 or items[0].is_star:
        raise ValueError("A query after IN, or for one value, selects one column.")
    return exp.select(column_named(aliased(items[0]).alias).as_(name, quoted=True)).from_(query.copy())


def _next_query(select: exp.Select) -> exp.Expr | None:
    def is_table(node: exp.Expr) -> bool:
        return node.arg_key == "this" and isinstance(node.parent, exp.From | exp.Join)

    found = (node for node in select.walk(prune=is_table) if not is_table(node))
    return next((node for node in found if isinstance(node, exp.Subquery | exp.Exists)), None)


def _clause(node: exp.Expr) -> str | None:
    while node.parent and not isinstance(node.parent, exp.Select):
        node = node.parent
    return node.arg_key
