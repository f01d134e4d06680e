"""A SELECT statement as steps, so that its rows keep their numbers and it can reach nothing but the given tables."""

from typing import Any

from sqlglot import exp

from pipelines.dialects.yaml.branch import Branch
from pipelines.engine.sql.aggregates import FUNCTIONS as AGGREGATES
from pipelines.engine.sql.selects import (
    aliased,
    column_named,
    is_aggregate,
    only_argument,
    refuse_others,
    resolve_aliases,
)
from pipelines.engine.sql.syntax import function_name, parse_statement, written
from pipelines.engine.steps.select_columns import ALL, WORKING_PREFIX

Tables = dict[str, str]
"""By its name in the statement, the step that gives a table's rows."""

_CLAUSES = {
    "expressions",
    "from_",
    "joins",
    "where",
    "group",
    "having",
    "qualify",
    "distinct",
    "order",
    "limit",
    "with_",
}
_RUNNING = "BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"


class Statement:
    def __init__(self, branch: Branch) -> None:
        self._branch, self._names = branch, 0

    def add(self, statement: str, tables: Tables) -> None:
        self._query(parse_statement(statement), {name.casefold(): rows for name, rows in tables.items()})

    def add_column(self, name: str, expression: exp.Expr) -> None:
        """One that window functions take part in."""
        self._windows(whole := exp.Paren(this=expression.copy()))
        self._branch.compute({name: written(whole)})
        self._branch.add("select_columns", {})

    def _windows(self, tree: exp.Expr) -> None:
        for window in list(tree.find_all(exp.Window)):
            window.replace(column_named(self._window(window)))

    def _query(self, query: exp.Expr, tables: Tables) -> str:
        while isinstance(query, exp.Subquery):
            refuse_others(query, ["this", "alias"])
            query = query.this
        if not isinstance(query, exp.Select | exp.Union):
            raise ValueError("The statement must be a SELECT, or a UNION of such.")
        for table in query.ctes:
            tables = tables | {table.alias.casefold(): self._source(table, tables)}
        if isinstance(query, exp.Select):
            self._select(query, tables)
        else:
            refuse_others(query, ["this", "expression", "distinct", "with_", "order", "limit"])
            self._branch.add(
                "union", {"by": "position"}, [self._query(part, tables) for part in (query.left, query.right)]
            )
            if query.args.get("distinct"):
                self._branch.add("distinct", {})
            self._sort(query)
            self._branch.add("select_columns", {})
        return self._branch.input

    def _source(self, table: exp.Expr, tables: Tables) -> str:
        if table.alias_column_names:
            raise ValueError("Name a table's columns in its SELECT.")
        if isinstance(table, exp.Subquery | exp.CTE):
            return self._query(table if isinstance(table, exp.Subquery) else table.this, tables)
        if not isinstance(table, exp.Table) or table.db or table.name.casefold() not in tables:
            raise ValueError("SQL sees only {DATA_FRAME}, and the steps that options of this step refer to.")
        refuse_others(table, ["this", "alias"])
        return tables[table.name.casefold()]

    def _select(self, select: exp.Select, tables: Tables) -> None:
        refuse_others(select, _CLAUSES)
        select.set("with_", None)
        self._from(select, tables)
        if where := select.args.get("where"):
            self._branch.add("where", {"condition": written(where.pop().this)})
        select.set("expressions", [each if each.is_star else aliased(each) for each in select.expressions])
        resolve_aliases(select)
        if select.args.get("group") or any(map(is_aggregate, select.walk())):
            self._group(select)
        if having := select.args.get("having"):
            self._branch.add("where", {"condition": written(having.this)})
        self._windows(select)
        if qualify := select.args.get("qualify"):
            self._branch.add("where", {"condition": written(qualify.this)})
        include = [
            {"column": ALL} if each.is_star else {"column": self._held(each.this, copy=True), "name": each.alias}
            for each in select.expressions
        ]
        stars = [star for each in select.expressions if each.is_star for star in each.find_all(exp.Star)]
        chosen = {
            "include": include,
            "exclude": [name.name for star in stars for name in star.args.get("except_") or ()],
        }
        if select.args.get("distinct"):
            self._branch.add("distinct", {"columns": None if stars else [each["column"] for each in include]})
        self._sort(select)
        self._branch.add("select_columns", chosen)

    def _from(self, select: exp.Select, tables: Tables) -> None:
        source, joins = select.args.get("from_"), select.args.get("joins") or []
        if not source or len(joins) > 1:
            raise ValueError("A SELECT reads FROM {DATA_FRAME}, with at most one JOIN. For more, use WITH.")
        parts = [source.this, *(join.this for join in joins)]
        inputs = [self._source(part.pop(), tables) for part in parts]
        sides = dict(
            zip((part.alias_or_name.casefold() for part in parts), ["left", "right"] if joins else [""], strict=True)
        )
        if select.find(exp.Subquery, exp.Exists):
            raise ValueError("A query can stand only after FROM, JOIN or WITH.")
        for column in list(select.find_all(exp.Column)):
            first, *rest = (part.name for part in column.parts)
            if rest and first.casefold() in sides:
                if column.is_star and joins:
                    raise ValueError("After a JOIN, select * or name the columns.")
                names = [*filter(None, [sides[first.casefold()]]), *rest]
                column.replace(column.this if column.is_star else exp.column(*reversed(names[-4:]), quoted=True))
        self._branch.rows = inputs[0]
        for join in joins:
            refuse_others(join, ["this", "on", "using", "side", "kind"])
            kind, on = join.kind.lower(), join.args.get("on")
            keys = [{"left": name.name, "right": name.name} for name in join.args.get("using") or ()]
            how = kind if kind in ("semi", "anti") else join.side.lower() or ("inner" if on or keys else "cross")
            self._branch.add(
                "join_tables", {"how": how, "keys": keys, "condition": written(on) if on else None}, inputs
            )
        select.set("joins", None)

    def _group(self, select: exp.Select) -> None:
        group = select.args["group"].pop() if select.args.get("group") else exp.Group()
        refuse_others(group, ["expressions", "all"])
        plain = [
            each.this
            for each in select.expressions
            if each.find(exp.Column) and not any(map(is_aggregate, each.walk()))
        ]
        keys = {key.copy(): self._held(key) for key in (plain if group.args.get("all") else group.expressions)}
        aggregates = []
        for call in [node for node in select.walk() if is_aggregate(node)]:
            argument, name = only_argument(call), self._new_name()
            is_distinct = isinstance(argument, exp.Distinct)
            column = self._held(only_argument(argument) if is_distinct else argument) if not argument.is_star else None
            aggregates.append(
                {"name": name, "function": AGGREGATES[function_name(call)], "column": column, "distinct": is_distinct}
            )
            call.replace(column_named(name))
        select.transform(
            lambda node: column_named(keys[node]) if node in keys and not isinstance(node, exp.Column) else node,
            copy=False,
        )
        self._branch.add("group", {"keys": list(keys.values()), "aggregates": aggregates})

    def _window(self, window: exp.Window) -> str:
        refuse_others(window, ["this", "partition_by", "order", "spec", "over"])
        frame, arguments = window.args.get("spec"), window.this.expressions
        extent = written(frame).upper().split(" ", 1) if frame else ["RANGE", _RUNNING]
        if extent[1] != _RUNNING or len(arguments) > 2 or (arguments[1:] and not arguments[1].is_int):
            raise ValueError(f"{written(window)[:60]} is not among the window functions that can be used.")
        options: dict[str, Any] = {
            "name": self._new_name(),
            "function": AGGREGATES.get(name := function_name(window.this), name),
            "column": self._held(arguments[0]) if arguments and not arguments[0].is_star else None,
            "offset": arguments[1].name if arguments[1:] else 1,
            "partitionBy": [self._held(each) for each in window.args.get("partition_by") or ()],
            "orderBy": self._sort_keys(window),
            "withTies": extent[0] == "RANGE" or not window.args.get("order"),
        }
        self._branch.add("window", options)
        return str(options["name"])

    def _sort(self, query: exp.Expr) -> None:
        limit = query.args["limit"].expression if query.args.get("limit") else None
        if (keys := self._sort_keys(query)) or limit:
            self._branch.add("sort", {"by": keys, "limit": written(limit) if limit else None})

    def _sort_keys(self, node: exp.Expr) -> list[dict[str, Any]]:
        return [
            {
                "column": self._held(key.this),
                "descending": bool(key.args.get("desc")),
                "nullsLast": not key.args.get("nulls_first"),
            }
            for key in (node.args["order"].expressions if node.args.get("order") else ())
        ]

    def _held(self, expression: exp.Expr, *, copy: bool = False) -> str:
        """The name of a column that holds its values."""
        if isinstance(expression, exp.Column) and not copy:
            return ".".join(part.name for part in expression.parts)
        self._branch.compute({(name := self._new_name()): written(expression)})
        return name

    def _new_name(self) -> str:
        self._names += 1
        return f"{WORKING_PREFIX}{self._names}"
