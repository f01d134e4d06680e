"""MySQL's and MariaDB's tables and types."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from config.core.tables import ExistingColumn, decimal_column, integer_column
from connectors.kinds.sql.catalog import MADE_HERE, Check, Column, Constraint, ForeignKey, Table, Unique, quote
from connectors.kinds.sql.session import Session

_DECLARED = {
    Storage.TEXT: "longtext",
    Storage.INTEGER: "bigint",
    Storage.FLOAT: "double",
    Storage.BOOLEAN: "tinyint(1)",
    Storage.DATE: "date",
    Storage.TIMESTAMP: "datetime(6)",
    Storage.TIME: "time(6)",
    Storage.UUID: "char(36) character set ascii",
    Storage.JSON: "json",
}
_WIDEST_DECIMAL = (65, 30)
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
_STORAGE_OF_TYPE = {
    **dict.fromkeys(("float", "double"), Storage.FLOAT),
    **dict.fromkeys(("datetime", "timestamp"), Storage.TIMESTAMP),
    **{storage.value: storage for storage in (Storage.DATE, Storage.TIME, Storage.UUID, Storage.JSON)},
}
_TIMESTAMPS = (datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC), datetime(2038, 1, 19, 3, 14, 7, tzinfo=UTC))
_FOREIGN_CHARACTERS = {
    **dict.fromkeys(("utf8", "utf8mb3", "ucs2"), r"[^\x00-\x{FFFF}]"),
    "ascii": r"[^\x00-\x7F]",
    "latin1": rf"[^\x00-\x7F\xA0-\xFF{bytes(range(0x80, 0xA0)).decode('cp1252', 'ignore')}]",
}
_BINARY_COLLATIONS = {True: "utf8mb4_nopad_bin", False: "utf8mb4_0900_bin"}
_DIALECTS = {True: "mariadb", False: "mysql"}
_COLUMN_FIELDS = (
    "column_name, data_type, column_type, is_nullable = 'NO', column_default, lower(extra), character_maximum_length,"
    " numeric_precision, coalesce(numeric_scale, datetime_precision), character_set_name, collation_name"
)


def column_for(wanted: ExistingColumn, is_mariadb: bool) -> Column:
    """Texts compare exactly, as they do in Headrace."""
    if wanted.declared and wanted.declared[0] == _DIALECTS[is_mariadb]:
        return Column(wanted, wanted.declared[1])
    if wanted.storage is Storage.DECIMAL:
        sizes = (wanted.precision, wanted.scale or 0) if wanted.precision else _WIDEST_DECIMAL
        limits = replace(decimal_column(*sizes), required=wanted.required, in_primary_key=wanted.in_primary_key)
        return Column(limits, f"decimal{sizes}", "decimal")
    declared = _DECLARED[wanted.storage]
    if wanted.storage is Storage.TEXT:
        length = wanted.max_length or (255 if wanted.in_primary_key else None)
        declared = f"varchar({length})" if length else declared
        declared += f" character set utf8mb4 collate {_BINARY_COLLATIONS[is_mariadb]}"
    return Column(wanted, declared, re.split(r"[ (]", declared)[0])


def describe(session: Session, schema: str, table: str, is_mariadb: bool) -> Table | None:
    place = f"table_schema = {session.text(schema)} and table_name = {session.text(table)}"
    found = session.rows(f"select table_type, table_comment from information_schema.tables where {place}")
    if not found:
        return None
    if "VIEW" in found[0][0]:
        raise HeadraceError(
            "not_a_table", f'"{schema}.{table}" exists, but is not a table.', "Choose another table name."
        )
    rows = session.rows(
        f"select {_COLUMN_FIELDS} from information_schema.columns where {place} order by ordinal_position"
    )
    indexes, uniques = _indexes(session, place)
    checks = list(_checks(session, schema, table, [row[0] for row in rows], is_mariadb))
    # MariaDB's json is text with such a check.
    json = [check for check in checks if re.fullmatch(r"json_valid\([^()]*\)", check.condition)]
    columns = {}
    for name, *facts in rows:
        column = _column(session, is_mariadb, *facts)
        is_json = any(name in each.columns for each in json)
        limits = ExistingColumn(Storage.JSON) if is_json else column.limits
        limits = replace(
            limits,
            required=column.limits.required,
            unique=any(list(unique.columns) == [name] for unique in uniques),
            in_primary_key=name in indexes.get("PRIMARY", ()),
        )
        columns[name] = replace(column, limits=limits)
    triggers = session.rows(
        "select 1 from information_schema.triggers where action_timing = 'BEFORE' and event_manipulation != 'DELETE'"
        f" and event_object_schema = {session.text(schema)} and event_object_table = {session.text(table)}"
    )
    constraints = [*uniques, *(check for check in checks if check not in json), *_foreign_keys(session, place)]
    is_ours = found[0][1] == MADE_HERE
    return Table(schema, table, columns, constraints, list(indexes.values()), is_ours, rewrites_rows=bool(triggers))


def _column(session: Session, is_mariadb: bool, *facts: Any) -> Column:
    type, whole_type, required, default, extra, length, precision, scale, charset, collation = facts
    is_generated = bool(re.search(r"auto_increment|(virtual|stored) generated", extra))
    limits = _limits(type, whole_type, length, precision, scale)
    if limits.storage is Storage.TEXT:
        limits = replace(limits, foreign_characters=_FOREIGN_CHARACTERS.get(charset))
    if whole_type == "char(36)" and charset == "ascii":
        limits = ExistingColumn(Storage.UUID)
    if default is None or (is_mariadb and default == "NULL"):
        default = None if is_generated else "null"
    elif not _is_constant(default, extra, type, is_mariadb):
        default = None
    else:
        default = default if is_mariadb or (not charset and type not in ("date", "time")) else session.text(default)
        default = f"convert({default} using {charset}) collate {collation}" if charset else default
    declared = whole_type.replace("timestamp", "datetime") if type == "timestamp" else whole_type
    if type in ("enum", "set"):  # Their values may hold backslashes, which this session reads otherwise.
        declared = f"varchar({max(1, length)})"
    encoding = f" character set {charset} collate {collation}" if charset else ""
    declared += encoding
    if "\\" not in whole_type:
        limits = replace(limits, declared=(_DIALECTS[is_mariadb], whole_type + encoding))
    folds = bool(charset) and collation not in _BINARY_COLLATIONS.values() and limits.storage is Storage.TEXT
    return Column(replace(limits, required=bool(required), is_generated=is_generated), declared, type, default, folds)


def _is_constant(default: str, extra: str, type: str, is_mariadb: bool) -> bool:
    """MariaDB tells a default as SQL, and MySQL as its value."""
    if "\\" in default or "default_generated" in extra or type in ("datetime", "timestamp", "bit"):
        return False
    return not is_mariadb or bool(re.fullmatch(r"'.*'|-?[0-9.]+", default))


def _limits(type: str, whole_type: str, length: int | None, precision: int, scale: int | None) -> ExistingColumn:
    is_signed = "unsigned" not in whole_type
    if whole_type.startswith(("tinyint(1)", "bit(1)")):
        return ExistingColumn(Storage.BOOLEAN)
    if type in _INTEGER_BITS:
        is_widest = type == "bigint" and is_signed
        return (
            ExistingColumn(Storage.INTEGER) if is_widest else integer_column(_INTEGER_BITS[type], is_signed=is_signed)
        )
    if type == "year":
        return ExistingColumn(Storage.INTEGER, minimum=Decimal(1901), maximum=Decimal(2155))
    if type == "decimal":
        column = decimal_column(precision, scale or 0)
        return column if is_signed else replace(column, minimum=Decimal(0))
    if type == "enum":
        values = re.findall(r"'((?:[^']|'')*)'", whole_type)
        return ExistingColumn(Storage.TEXT, choices=tuple(v.replace("''", "'").replace("\\\\", "\\") for v in values))
    if type in ("char", "varchar"):
        return ExistingColumn(Storage.TEXT, max_length=length)
    if storage := _STORAGE_OF_TYPE.get(type):
        period = _TIMESTAMPS if type == "timestamp" else None
        return ExistingColumn(storage, scale=scale, period=period, single_precision=type == "float")
    return ExistingColumn(Storage.TEXT, max_bytes=None if type.startswith("long") else length)


def _indexes(session: Session, place: str) -> tuple[Mapping[str, list[str]], list[Unique]]:
    columns: dict[str, list[str]] = defaultdict(list)
    parts: dict[str, list[str]] = defaultdict(list)
    for index, is_unique, name, prefix in session.rows(
        "select index_name, non_unique = 0, coalesce(column_name, ''), sub_part from information_schema.statistics"
        f" where {place} and index_type != 'FULLTEXT' order by index_name, seq_in_index"
    ):
        columns[index].append(name)
        if is_unique:
            parts[index].append(f"left({quote(name)}, {prefix})" if prefix else quote(name))
    return columns, [Unique(index, columns[index], parts[index]) for index in parts if all(columns[index])]


def _checks(session: Session, schema: str, table: str, names: list[str], is_mariadb: bool) -> Iterator[Check]:
    tables = (
        "" if is_mariadb else "join information_schema.table_constraints using (constraint_schema, constraint_name)"
    )
    for name, clause in session.rows(
        f"select constraint_name, check_clause from information_schema.check_constraints {tables}"
        f" where constraint_schema = {session.text(schema)} and table_name = {session.text(table)}"
        + ("" if is_mariadb else " and enforced = 'YES'")
    ):
        condition = clause if is_mariadb else clause.replace("\\'", "'")
        if "\\" not in condition:
            used = [each for each in names if quote(each) in condition or f"`{each.replace('`', '``')}`" in condition]
            yield Check(name, used, condition)


def _foreign_keys(session: Session, place: str) -> Iterator[Constraint]:
    keys: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for name, schema, parent, ours, theirs in session.rows(
        "select constraint_name, referenced_table_schema, referenced_table_name, column_name, referenced_column_name"
        f" from information_schema.key_column_usage where {place} and referenced_table_name is not null"
        " order by constraint_name, ordinal_position"
    ):
        keys[name, schema, parent][ours] = theirs
    for (name, schema, parent), pairs in keys.items():
        yield ForeignKey(name, list(pairs), (schema, parent), list(pairs.values()))
