"""For every writer: deleting and counting rows, without taking the database's word for what it did."""

from config.core.destinations import Totals
from config.core.errors import HeadraceError
from connectors.kinds.sql.catalog import quote
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.session import ONCE, Session


def delete_rows(session: Session, layout: Layout, condition: str) -> int:
    """Unlike TRUNCATE, this lets readers see the old rows until the commit."""
    table = layout.table
    for name in _ties(layout) if session.checks_keys_row_by_row else ():
        session.update(table.sql, {name: "null"}, ONCE, f"t.{quote(name)} is not null and {condition}")
    deleted = session.delete(table.sql, condition)
    if not table.is_plain and session.count(f"{table.sql} t where {condition}"):
        cause = f'The table "{table.name}" kept old rows that were to be deleted, so nothing was changed.'
        raise HeadraceError("rows_not_deleted", cause, "Look for triggers, rules or row security on the table.")
    return deleted


def _ties(layout: Layout) -> set[str]:
    """The columns by which the table's rows point at each other, as far as they can be emptied first."""
    table, target = layout.table, layout.target
    names = {name for key in table.foreign_keys if key.parent == (table.schema, table.name) for name in key.columns}
    return {name for name in names - {*target.owner, target.window} if not table.columns[name].limits.required}


def totals(session: Session, rows: str, values: dict[str, str]) -> Totals:
    counts = [*map(session.count_of_nulls, values.values()), "count(*)"]
    # SQLite returns no more columns than a table can have.
    parts = (counts[start : start + 1000] for start in range(0, len(counts), 1000))
    *empty, total = (count for part in parts for count in session.rows(f"select {', '.join(part)} from {rows}")[0])
    return Totals(total, {name: total - count for name, count in zip(values, empty, strict=True)})
