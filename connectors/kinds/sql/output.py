"""What the kinds that load into a database offer, given a session."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from config.core.destinations import LEDGER, Target, Transaction
from config.core.errors import HeadraceError
from config.core.tables import ExistingColumn, can_hold
from connectors.kinds.sql.catalog import Table
from connectors.kinds.sql.layout import Layout
from connectors.kinds.sql.session import Session
from connectors.kinds.sql.transaction import SqlTransaction


class SqlOutput:
    def session(self) -> AbstractContextManager[Session]:
        raise NotImplementedError

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator[Transaction]:
        with self.session() as session:
            pipeline, is_of_one, load = execution_id.partition("/")
            if is_of_one:
                # Its executions never overlap, so any other session is that of a worker which was given up.
                session.seize("pipeline", pipeline, load.partition(" ")[2])
            yield SqlTransaction(session, execution_id, ledger_schema)

    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]:
        with self.session() as session:
            found = session.describe(session.schema(schema), table)
        return {name: column.limits for name, column in found.columns.items()} if found else {}

    def create_table(self, table: str, columns: Mapping[str, ExistingColumn], schema: str | None = None) -> bool:
        with self.session() as session:
            wanted = Table(session.schema(schema), table, {name: session.column_for(c) for name, c in columns.items()})
            session.take_turn(wanted)
            is_new = session.create(wanted)
            session.commit()
        return is_new

    def receipts(self, pipeline_id: str, ledger_schema: str | None, known: Collection[str]) -> dict[str, str]:
        with self.session() as session:
            if not (ledger := session.describe(session.schema(ledger_schema), LEDGER)):
                return {}
            # Unlike LIKE, a range uses the index in any collation.
            own = f"execution_id between {session.text(pipeline_id)} and {session.text(f'{pipeline_id}z')}"
            ids = (id for (id,) in session.rows(f"select execution_id from {ledger.sql} where {own}"))
            if not (wanted := ", ".join(session.text(id) for id in ids if id.partition(" ")[0] not in known)):
                return {}
            return dict(
                session.rows(f"select execution_id, receipt from {ledger.sql} where execution_id in ({wanted})")
            )

    def faults(self, target: Target) -> list[HeadraceError]:
        with self.session() as session:
            try:
                return list(_faults(Layout(session, target)))
            except HeadraceError as error:
                if error.retryable:
                    raise
                return [error]


def _faults(layout: Layout) -> Iterator[HeadraceError]:
    target, columns = layout.target, layout.table.columns
    if target.inserts and (lack := layout.lacking_values()):
        yield lack
    own = {*target.owner, *(value.column for value in target.values)}
    for name, column in layout.existing.items():
        if name not in own and not can_hold(column.storage, target.columns[name]):
            link = layout.links.get(name)
            place = f'"{link.reference.column}" of "{link.parent.name}"' if link else "the table's column"
            cause = f'"{name}" is of the type {target.columns[name]}, and {place} of the type {column.storage}.'
            yield HeadraceError("type_does_not_fit", cause, "Change the type in the model, or map another column.")
    for name, link in layout.links.items():
        if (id := link.parent.columns[link.id].limits.storage) is not columns[name].limits.storage:
            cause = (
                f'The column "{name}" cannot hold the "{link.id}" of "{link.parent.name}", which is of the type {id}.'
            )
            yield HeadraceError("type_does_not_fit", cause, "Correct the reference's idColumn.")
    values = [(value, layout.table) for value in target.values]
    values += [(value, link.parent) for link in layout.links.values() for value in link.reference.column_values]
    if mark := target.mark:
        values.append((mark.absent, layout.table))
        if columns[mark.column].limits.required and not mark.present and mark.column not in target.columns:
            cause = f'The mark column "{mark.column}" cannot be empty.'
            yield HeadraceError("column_lacks_value", cause, "Give an absentValue and a presentValue.")
    for value, table in values:
        try:
            layout.value(value, table)
        except HeadraceError as error:
            yield error
    layout.owned("t")
