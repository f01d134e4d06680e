"""One connection and one transaction do the DDL, all writes and the ledger row."""

from psycopg.sql import SQL, Identifier

from config.core.destinations import LEDGER, TableWriter, Target
from config.core.errors import HeadraceError
from connectors.kinds.postgresql.errors import NOT_PERMITTED
from connectors.kinds.postgresql.session import Session
from connectors.kinds.postgresql.writers import open_writer

_LEDGER_COLUMNS = SQL(
    "execution_id text primary key, receipt text not null, loaded_at timestamptz not null default now()"
)


class PostgresTransaction:
    def __init__(self, session: Session, execution_id: str, default_schema: str, ledger_schema: str | None) -> None:
        self._session, self._execution_id = session, execution_id
        self._default_schema, self._ledger_schema = default_schema, ledger_schema or default_schema
        self._ledger = Identifier(self._ledger_schema, LEDGER)

    def receipt(self) -> str | None:
        # An earlier attempt may still be committing.
        self._session.lock("execution", self._execution_id, LEDGER)
        if not self._session.describe(self._ledger_schema, LEDGER):
            return None
        query = "select receipt from {ledger} where execution_id = {id}"
        found = self._session.run(query, ledger=self._ledger, id=self._execution_id).fetchone()
        return found[0] if found else None

    def open_table(self, target: Target) -> TableWriter:
        return open_writer(self._session, target.schema or self._default_schema, target)

    def commit(self, receipt: str) -> None:
        try:
            self._session.create_missing(self._ledger_schema, LEDGER, _LEDGER_COLUMNS)
        except HeadraceError as error:
            if error.code != NOT_PERMITTED:
                raise
            table = self._ledger.as_string()
            raise HeadraceError(
                NOT_PERMITTED,
                f"The connector's user may not create {table}, which keeps a load from being made twice.",
                f"Let it create tables in that schema. Or run CREATE TABLE {table} ({_LEDGER_COLUMNS.as_string()}),"
                " and grant it SELECT and INSERT on that.",
            ) from None
        self._session.run(
            "insert into {ledger} (execution_id, receipt) values ({id}, {receipt})",
            ledger=self._ledger,
            id=self._execution_id,
            receipt=receipt,
        )
        self._session.commit()
