"""A SELECT statement as steps, so that its rows keep their numbers and it can reach nothing but the given tables."""

from typing import Any

from sqlglot import exp

from pipelines.dialects.yaml.branch import Branch
from pipelines.engine.schema import WORKING_PREFIX
from pipelines.engine.sql.aggregates import FUNCTIONS as AGGREGATES
from pipelines.engine.sql.pivots import without_pivots
from pipelines.engine.sql.selects import (
    Copies,
    aliased,
    column_named,
    is_aggregate,
    is_grouped,
    null_columns,
    only_argument,
    refuse_others,
    resolve_aliases,
    resolve_filters,
    resolve_names,
    resolve_tables,
    skips_nulls,
)
from pipelines.engine.sql.subqueries import as_joins
from pipelines.engine.sql.syntax import function_name, parse_statement, written
from pipelines.engine.sql.windows import resolve_defaults, window_options
from pipelines.engine.steps.select_columns import ALL

Tables = dict[str, str]
"""By its name in the statement, the step that gives a table's rows."""

_CLAUSES = "expressions from_ joins where group having qualify distinct order limit offset with_"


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
        resolve_defaults(tree)
        for window in list(tree.find_all(exp.Window)):
            window.replace(column_named(self._window(window)))

    def _query(self, query: exp.Expr, tables: Tables) -> str:
        while isinstance(query, exp.Subquery):
            refuse_others(query, ["this", "alias"])
            query = query.this
        if not isinstance(query, exp.Select | exp.SetOperation):
            raise ValueError("The statement must be a SELECT, or several with UNION, EXCEPT or INTERSECT between them.")
        for table in query.ctes:
            tables = tables | {table.alias.casefold(): self._source(table, tables)}
        if isinstance(query, exp.Select):
            self._select(query, tables)
        else:
            self._combine(query, tables)
        return self._branch.input

    def _combine(self, query: exp.SetOperation, tables: Tables) -> None:
        refuse_others(query, ["this", "expression", "distinct", "with_", "order", "limit", "offset"])
        resolve_names(query)
        untyped = [null_columns(query.left), null_columns(query.right)]
        inputs, is_distinct = [self._query(part, tables) for part in (query.left, query.right)], query.args["distinct"]
        if isinstance(query, exp.Union):
            self._branch.add("union", {"by": "position", "untyped": untyped}, inputs)
        else:
            self._branch.add("among", {"negated": isinstance(query, exp.Except), "oneForOne": not is_distinct}, inputs)
        if is_distinct:
            self._branch.add("distinct", {})
        self._sort(query, self._sort_keys(query))
        self._branch.add("select_columns", {})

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
        refuse_others(select, _CLAUSES.split())
        select.set("with_", None)
        select.set("expressions", [each if each.is_star else aliased(each) for each in select.expressions])
        for clause in filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())]):
            clause.set("this", without_pivots(clause.this, self._new_name))
        resolve_filters(select)
        values = as_joins(select, self._new_name)
        aliases = resolve_aliases(select)
        self._from(select, tables)
        if aliases:
            self._branch.add("compute", {"columns": [], "aliases": aliases})
        if where := select.args.get("where"):
            self._branch.add("where", {"condition": written(where.pop().this)})
        if is_grouped(select):
            self._group(select)
            for value in values:
                inputs = [self._branch.input, self._query(value, tables)]
                self._branch.add("join_tables", {"how": "left", "condition": "true"}, inputs)
        if having := select.args.get("having"):
            self._branch.add("where", {"condition": written(having.this)})
        self._windows(select)
        if qualify := select.args.get("qualify"):
            self._branch.add("where", {"condition": written(qualify.this)})
        self._choose(select)

    def _choose(self, select: exp.Select) -> None:
        include, exclude = list[dict[str, str]](), list[str]()
        for each in select.expressions:
            if not each.is_star:
                include.append({"column": self._held(each.this, copy=True), "name": each.alias})
                continue
            star, prefix = (each.this, each.table) if isinstance(each, exp.Column) else (each, "")
            refuse_others(star, ["except_"])
            include.append({"column": prefix or ALL})
            exclude += [f"{prefix}.{name.name}" if prefix else name.name for name in star.args.get("except_") or ()]
        keys = self._sort_keys(select, copy=True)
        include += [{"column": key["column"]} for key in keys]
        self._branch.add("select_columns", {"include": include, "exclude": exclude})
        if distinct := select.args.get("distinct"):
            refuse_others(distinct, [])
            self._branch.add("distinct", {})
        self._sort(select, keys)
        if keys:
            self._branch.add("select_columns", {})

    def _from(self, select: exp.Select, tables: Tables) -> None:
        source, joins = select.args.get("from_"), select.args.get("joins") or []
        if not source:
            raise ValueError("A SELECT reads FROM {DATA_FRAME}.")
        parts = [source.this, *(join.this for join in joins)]
        inputs = [self._source(part.pop(), tables) for part in parts]
        copies = resolve_tables(select, [part.alias_or_name for part in parts], self._new_name)
        first, *others = (self._with_copies(rows, own) for rows, own in zip(inputs, copies, strict=True))
        self._branch.rows = first
        for join, other in zip(joins, others, strict=True):
            refuse_others(join, ["this", "on", "using", "side", "kind"])
            kind, on = join.kind.lower(), join.args.get("on")
            keys = [{"left": name.name, "right": name.name} for name in join.args.get("using") or ()]
            how = kind if kind in ("semi", "anti") else join.side.lower() or ("inner" if on or keys else "cross")
            options = {"how": how, "keys": keys, "condition": written(on) if on else None}
            self._branch.add("join_tables", options, [self._branch.input, other])
        select.set("joins", None)

    def _with_copies(self, rows: str, copies: Copies) -> str:
        self._branch.rows = rows
        if copies.prefix:
            self._branch.add("select_columns", {"include": [{"column": ALL}, {"column": ALL, "name": copies.prefix}]})
        self._branch.compute({name: written(column) for column, name in copies.names.items()})
        return self._branch.input

    def _group(self, select: exp.Select) -> None:
        group = select.args["group"].pop() if select.args.get("group") else exp.Group()
        refuse_others(group, ["expressions", "all"])
        plain = [
            each.this for each in select.expressions if not each.is_star and not any(map(is_aggregate, each.walk()))
        ]
        given = plain if group.args.get("all") else group.expressions
        keys = {key.copy(): self._held(key) for key in given if not key.is_star}
        star = next((key for key in given if key.is_star), None)  # That of a PIVOT.
        but = [self._held(column) for column in star.args.get("except_") or ()] if star else None
        aggregates = []
        for call in [node for node in select.walk() if is_aggregate(node)]:
            aggregate = {"name": (name := self._new_name()), "skipsNulls": skips_nulls(call)}
            argument = only_argument(call)
            if argument.is_star and function_name(call) != "count":
                raise ValueError(f"{written(call)[:60]} needs a column.")
            if function_name(call) == "count_if":
                argument = exp.If(this=argument.copy(), true=exp.true())
            is_distinct = isinstance(argument, exp.Distinct)
            column = self._held(only_argument(argument) if is_distinct else argument) if not argument.is_star else None
            function = AGGREGATES[function_name(call)]
            aggregates.append(aggregate | {"function": function, "column": column, "distinct": is_distinct})
            call.replace(column_named(name))
        worked_out = {key for key in keys if key.find(exp.Column) and not isinstance(key, exp.Column)}
        select.transform(
            lambda node: column_named(keys[node]) if node in worked_out else node,
            copy=False,
        )
        self._branch.add("group", {"keys": list(keys.values()), "allKeysBut": but, "aggregates": aggregates})

    def _window(self, window: exp.Window) -> str:
        options, arguments, name = window_options(window), window.this.expressions, self._new_name()
        columns = {
            "column": self._held(arguments[0]) if arguments and not arguments[0].is_star else None,
            "partitionBy": [self._held(each) for each in window.args.get("partition_by") or ()],
            "orderBy": self._sort_keys(window),
        }
        self._branch.add("window", {"name": name, **options, **columns})
        return name

    def _sort(self, query: exp.Expr, keys: list[dict[str, Any]]) -> None:
        given = {name: written(query.args[name].expression) for name in ("limit", "offset") if query.args.get(name)}
        if (bounds := {name: text for name, text in given.items() if text != "ALL"}) or keys:
            self._branch.add("sort", {"by": keys, **bounds})

    def _sort_keys(self, node: exp.Expr, *, copy: bool = False) -> list[dict[str, Any]]:
        return [
            {
                "column": self._held(key.this, copy=copy),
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
