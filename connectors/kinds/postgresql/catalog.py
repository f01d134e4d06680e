"""What a table that exists looks like."""

from dataclasses import dataclass, replace
from decimal import Decimal

from config.core.destinations import ExistingColumn
from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from connectors.kinds.postgresql.connection import Connection

TYPE_OF_STORAGE = {
    Storage.TEXT: "text",
    Storage.INTEGER: "int8",
    Storage.DECIMAL: "numeric",
    Storage.FLOAT: "float8",
    Storage.BOOLEAN: "bool",
    Storage.DATE: "date",
    Storage.TIMESTAMP: "timestamptz",
    Storage.TIME: "time",
    Storage.UUID: "uuid",
    Storage.JSON: "jsonb",
}
_STORAGE_OF_TYPE = {type: storage for storage, type in TYPE_OF_STORAGE.items()} | {
    "int2": Storage.INTEGER,
    "int4": Storage.INTEGER,
    "float4": Storage.FLOAT,
    "money": Storage.DECIMAL,
    "timestamp": Storage.TIMESTAMP,
    "json": Storage.JSON,
}
_VARHDRSZ = 4

_TABLE = """
    select c.oid, c.relkind in ('r', 'p'), pg_relation_size(c.oid),
           c.relkind = 'r' and not (c.relrowsecurity or c.relhasrules or c.relhassubclass)
               and not exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal),
           array(select distinct conrelid::regclass::text from pg_constraint
                 where confrelid = c.oid and conrelid != c.oid and confdeltype in ('c', 'n', 'd'))
    from pg_class c join pg_namespace n on n.oid = c.relnamespace where n.nspname = %s and c.relname = %s
"""
_COLUMNS = """
    with recursive typed as (
        select attnum, attname, atttypid as type, atttypmod as modifier, attnotnull as required,
               attidentity != '' or attgenerated != '' or exists (
                   select from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)
                   and pg_get_expr(adbin, adrelid) ~ '^(nextval|gen_random_uuid|uuid_generate|uuidv)'
               ) as generated
        from pg_attribute where attrelid = %(table)s and attnum > 0 and not attisdropped
        union all
        select attnum, attname, typbasetype, greatest(modifier, typtypmod), required or typnotnull, generated
        from typed join pg_type t on t.oid = type where typtype = 'd'
    )
    select attname, typname, format_type(type, -1), modifier, required, generated,
           exists (select from pg_index where indrelid = %(table)s and indisunique and indpred is null
                   and indnatts = 1 and indkey[0] = attnum),
           exists (select from pg_index where indrelid = %(table)s and indisprimary and attnum = any(indkey)),
           (select array_agg(enumlabel::text order by enumsortorder) from pg_enum where enumtypid = type)
    from typed join pg_type t on t.oid = type where typtype != 'd' order by attnum
"""


@dataclass(frozen=True)
class CatalogColumn:
    type: str
    """The name of its type, or of the type under its domain."""
    cast: str
    """That type in SQL, without a length: a cast to varchar(5) would cut."""
    limits: ExistingColumn
    in_primary_key: bool


@dataclass(frozen=True)
class CatalogTable:
    columns: dict[str, CatalogColumn]
    bytes: int
    is_plain: bool
    """Nothing, such as a trigger or a partition, stands between a written row and the table."""
    dependants: list[str]
    """The tables whose rows are deleted or changed when one of this table's is deleted."""


def describe(connection: Connection, schema: str, table: str) -> CatalogTable | None:
    found = connection.execute(_TABLE, [schema, table]).fetchone()
    if not found:
        return None
    oid, is_table, size, is_plain, dependants = found
    if not is_table:
        raise HeadraceError(
            "not_a_table", f'"{schema}.{table}" exists, but is not a table.', "Choose another table name."
        )
    columns = {}
    for name, type, cast, modifier, required, generated, unique, in_key, labels in connection.execute(
        _COLUMNS, {"table": oid}
    ):
        choices = tuple(labels) if labels else None
        limits = replace(
            _limits(type, modifier), required=required, unique=unique, is_generated=generated, choices=choices
        )
        columns[name] = CatalogColumn(type, cast, limits, in_key)
    return CatalogTable(columns, size, is_plain, dependants)


def _limits(type: str, modifier: int) -> ExistingColumn:
    column = ExistingColumn(_STORAGE_OF_TYPE.get(type, Storage.TEXT), single_precision=type == "float4")
    if type in ("int2", "int4"):
        half = Decimal(2 ** (8 * int(type[-1]) - 1))
        return replace(column, minimum=-half, maximum=half - 1)
    if type == "money":
        return replace(column, scale=2)
    if type == "char":
        return replace(column, max_length=1)
    if modifier < 0:
        return column
    if type in ("varchar", "bpchar"):
        return replace(column, max_length=modifier - _VARHDRSZ)
    if type == "numeric":
        precision, packed_scale = divmod(modifier - _VARHDRSZ, 2**16)
        scale = (packed_scale ^ 1024) - 1024  # Eleven bits, signed.
        largest = Decimal(f"{'9' * precision}e{-scale}")
        return replace(column, minimum=largest.copy_negate(), maximum=largest, scale=scale)
    if type in ("timestamp", "timestamptz", "time"):
        return replace(column, scale=modifier)
    return column
