"""SQLite's tables and types. It enforces no type or length itself, so Headrace does."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from config.core.storage_types import Storage
from config.core.tables import ExistingColumn, decimal_column
from connectors.kinds.sql.catalog import Column, Constraint, ForeignKey, Table, Unique, quote

SCHEMA = "main"

# All else is text, since SQLite would turn a decimal into a float. The first word records the storage type.
_DECLARED = {storage: f"{storage} text" for storage in Storage} | {
    Storage.TEXT: "text",
    Storage.INTEGER: "integer",
    Storage.FLOAT: "float",
    Storage.BOOLEAN: "boolean",
}
_OTHER_NAMES = {"int": Storage.INTEGER, "bigint": Storage.INTEGER, "real": Storage.FLOAT, "bool": Storage.BOOLEAN}


def column_for(wanted: ExistingColumn) -> Column:
    sizes = [wanted.max_length] if wanted.max_length else [wanted.precision, wanted.scale or 0] * bool(wanted.precision)
    return Column(wanted, _DECLARED[wanted.storage] + (f"({','.join(map(str, sizes))})" if sizes else ""))


def describe(rows: Callable[[str], list[tuple[Any, ...]]], table: str, literal: str) -> Table | None:
    # ADBC takes a column's type from its first values, so none may be null.
    described = rows(
        f"""select name, lower(type), "notnull", coalesce(dflt_value, 'null'), pk"""
        f" from pragma_table_info({literal}, '{SCHEMA}')"
    )
    if not described:
        return None
    primary_key = [name for name, *_, place in sorted(described, key=lambda each: each[-1]) if place]
    indexes: dict[str, list[str]] = defaultdict(list, {"primary key": primary_key} if primary_key else {})
    for index, name in rows(
        f"select i.name, coalesce(c.name, '') from pragma_index_list({literal}) i, pragma_index_info(i.name) c"
        """ where i."unique" and not i.partial and i.origin != 'pk' order by c.seqno"""
    ):
        indexes[index].append(name)
    constraints: list[Constraint] = [
        Unique(index, names, list(map(quote, names))) for index, names in indexes.items() if all(names)
    ]
    keys: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for number, parent, ours, theirs in rows(
        'select id, "table", "from", coalesce("to", (select name from pragma_table_info("table") where pk = seq + 1))'
        f" from pragma_foreign_key_list({literal})"
    ):
        keys[number, parent][ours] = theirs
    for (_, parent), pairs in keys.items():
        constraints.append(ForeignKey("its foreign key", list(pairs), (SCHEMA, parent), list(pairs.values())))
    columns = {}
    for name, declared, required, default, _ in described:
        is_numbered = primary_key == [name] and declared == "integer"
        limits = replace(
            _limits(declared),
            required=bool(required),
            unique=[name] in indexes.values(),
            in_primary_key=name in primary_key,
            is_generated=is_numbered,
        )
        is_constant = re.fullmatch(r"null|true|false|'.*'|-?[0-9.]+", default, re.I) and not is_numbered
        columns[name] = Column(limits, _DECLARED[limits.storage], default=default if is_constant else None)
    return Table(SCHEMA, table, columns, constraints, is_made_here=True)


def _limits(declared: str) -> ExistingColumn:
    word, sizes = re.split(r"[ (]", declared)[0], [int(size) for size in re.findall(r"(?<=[(,]) ?-?\d+", declared)]
    storage = {storage.value: storage for storage in Storage}.get(word) or _OTHER_NAMES.get(word, Storage.TEXT)
    if storage is Storage.DECIMAL and len(sizes) == 2:
        return decimal_column(*sizes)
    return ExistingColumn(storage, max_length=sizes[0] if sizes and storage is Storage.TEXT else None)
