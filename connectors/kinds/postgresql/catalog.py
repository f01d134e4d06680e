"""PostgreSQL's tables and types."""

import re
from collections.abc import Iterator
from dataclasses import replace

from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from config.core.tables import ExistingColumn, decimal_column, integer_column
from connectors.kinds.postgresql.connection import Connection
from connectors.kinds.sql.catalog import MADE_HERE, Check, Column, Constraint, ForeignKey, Table, Unique, quote

_TYPE_OF_STORAGE = {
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
_STORAGE_OF_TYPE = {type: storage for storage, type in _TYPE_OF_STORAGE.items()} | {
    "int2": Storage.INTEGER,
    "int4": Storage.INTEGER,
    "float4": Storage.FLOAT,
    "money": Storage.DECIMAL,
    "timestamp": Storage.TIMESTAMP,
    "json": Storage.JSON,
}
_VARHDRSZ = 4
_DIALECT = "postgresql"

_TABLE = """
    select c.oid, c.relkind in ('r', 'p'), pg_relation_size(c.oid),
           c.relkind = 'r' and not (c.relrowsecurity or c.relhasrules or c.relhassubclass)
               and not exists (select from pg_trigger where tgrelid = c.oid and not tgisinternal),
           exists (select from pg_trigger where tgrelid = c.oid and tgtype & 3 = 3 and tgtype & 20 != 0),
           has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
               and not row_security_active(c.oid),
           obj_description(c.oid, 'pg_class')
    from pg_class c join pg_namespace n on n.oid = c.relnamespace where n.nspname = %s and c.relname = %s
"""
_COLUMNS = """
    with recursive typed as (
        select attnum, attname, atttypid as type, atttypmod as modifier, attnotnull as required, attcollation,
               attidentity != '' or attgenerated != '' as computed, pg_get_expr(adbin, adrelid) as initial
        from pg_attribute left join pg_attrdef on (adrelid, adnum) = (attrelid, attnum)
        where attrelid = %(table)s and attnum > 0 and not attisdropped
        union all
        select attnum, attname, typbasetype, greatest(modifier, typtypmod), required or typnotnull, attcollation,
               computed, coalesce(initial, typdefault)
        from typed join pg_type t on t.oid = type where typtype = 'd'
    )
    select attname, typname, format_type(type, -1), modifier, required, computed, initial,
           exists (select from pg_index where indrelid = %(table)s and indisunique and indpred is null
                   and indnatts = 1 and indkey[0] = attnum),
           exists (select from pg_index where indrelid = %(table)s and indisprimary and attnum = any(indkey)),
           (select array_agg(enumlabel::text order by enumsortorder) from pg_enum where enumtypid = type),
           typname = 'citext' or exists (select from pg_collation where oid = attcollation and not collisdeterministic),
           case when typnamespace = 'pg_catalog'::regnamespace then format_type(type, modifier) end
    from typed join pg_type t on t.oid = type where typtype != 'd' order by attnum
"""
_UNIQUES = """
    select c.relname, not indimmediate, coalesce(pg_get_expr(indpred, indrelid), 'true'),
           array(select (select attname::text from pg_attribute where attrelid = indrelid and attnum = indkey[k - 1])
                 from generate_series(1, indnkeyatts) k order by k),
           array(select pg_get_indexdef(indexrelid, k, false) from generate_series(1, indnkeyatts) k order by k),
           array(select attname::text from pg_depend join pg_attribute on (attrelid, attnum) = (refobjid, refobjsubid)
                 where classid = 'pg_class'::regclass and objid = indexrelid and refobjid = indrelid)
    from pg_index join pg_class c on c.oid = indexrelid where indrelid = %(table)s and indisunique order by c.relname
"""
_NAMES = """array(select attname::text from unnest({0}) with ordinality k (number, place)
                  join pg_attribute on attrelid = {1} and attnum = number order by place)"""
_CHECKS_AND_KEYS = f"""
    select conname, {_NAMES.format("conkey", "conrelid")}, pg_get_expr(conbin, conrelid),
           nspname, relname, {_NAMES.format("confkey", "confrelid")}
    from pg_constraint k left join pg_class c on c.oid = confrelid left join pg_namespace n on n.oid = relnamespace
    where conrelid = %(table)s and contype in ('c', 'f') and not exists (
        select from pg_constraint whole where whole.oid = k.conparentid and whole.conrelid = k.conrelid
    ) order by conname
"""
_DOMAIN_CHECKS = """
    select conname, attname, pg_get_expr(conbin, 0) from pg_attribute join pg_constraint on contypid = atttypid
    where attrelid = %(table)s and not attisdropped and contype = 'c'
"""
_CONSTANT = re.compile(r"(true|false|-?[0-9.]+|'([^']|'')*')(::[\w .\"\[\]]+)?")


def column_for(wanted: ExistingColumn) -> Column:
    type = _TYPE_OF_STORAGE[wanted.storage]
    if wanted.declared and wanted.declared[0] == _DIALECT:
        return Column(wanted, wanted.declared[1])
    if wanted.max_length and wanted.storage is Storage.TEXT:
        return Column(wanted, f"varchar({wanted.max_length})", "varchar")
    if wanted.precision and wanted.storage is Storage.DECIMAL:
        return Column(wanted, f"numeric({wanted.precision}, {wanted.scale or 0})", type)
    return Column(wanted, type, type)


def describe(connection: Connection, schema: str, table: str) -> Table | None:
    found = connection.execute(_TABLE, [schema, table]).fetchone()
    if not found:
        return None
    oid, is_table, size, is_plain, rewrites_rows, is_readable, comment = found
    if not is_table:
        raise HeadraceError(
            "not_a_table", f'"{schema}.{table}" exists, but is not a table.', "Choose another table name."
        )
    return Table(
        schema,
        table,
        dict(_columns(connection, oid)),
        list(_constraints(connection, oid)),
        is_made_here=comment == MADE_HERE,
        rewrites_rows=rewrites_rows,
        is_readable=is_readable,
        is_plain=is_plain,
        bytes=size,
    )


def _columns(connection: Connection, oid: int) -> Iterator[tuple[str, Column]]:
    for row in connection.execute(_COLUMNS, {"table": oid}).fetchall():
        name, type, cast, modifier, required, computed, initial, unique, in_key, labels, folds, built_in = row
        limits = replace(
            _limits(type, modifier),
            required=required,
            unique=unique,
            in_primary_key=in_key,
            is_generated=computed or (initial or "").startswith(("nextval", "gen_random_uuid", "uuid_gen", "uuidv")),
            choices=tuple(labels) if labels else None,
            declared=(_DIALECT, built_in) if built_in else None,
        )
        is_constant = not computed and (not initial or _CONSTANT.fullmatch(initial))
        # `cast` has no length: a cast to varchar(5) would cut.
        yield name, Column(limits, cast, type, (initial or "null") if is_constant else None, folds)


def _constraints(connection: Connection, oid: int) -> Iterator[Constraint]:
    table = {"table": oid}
    for name, is_deferrable, condition, plain, expressions, others in connection.execute(_UNIQUES, table).fetchall():
        parts = [quote(column) if column else part for column, part in zip(plain, expressions, strict=True)]
        yield Unique(name, list(dict.fromkeys([*filter(None, plain), *others])), parts, condition, is_deferrable)
    for name, columns, condition, schema, parent, theirs in connection.execute(_CHECKS_AND_KEYS, table).fetchall():
        yield Check(name, columns, condition) if condition else ForeignKey(name, columns, (schema, parent), theirs)
    for name, column, condition in connection.execute(_DOMAIN_CHECKS, table).fetchall():
        yield Check(name, [column], f"(select {condition} from (select {quote(column)} as value) cell)")


def _limits(type: str, modifier: int) -> ExistingColumn:
    column = ExistingColumn(_STORAGE_OF_TYPE.get(type, Storage.TEXT), single_precision=type == "float4")
    if type in ("int2", "int4"):
        return integer_column(8 * int(type[-1]))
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
        return decimal_column(precision, (packed_scale ^ 1024) - 1024)  # Eleven bits, signed.
    if type in ("timestamp", "timestamptz", "time"):
        return replace(column, scale=modifier)
    return column
