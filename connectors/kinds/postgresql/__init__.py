from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from config.core.destinations import ExistingColumn, Transaction
from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.databases.reading import extract
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.postgresql.catalog import describe
from connectors.kinds.postgresql.connection import PostgresConfig, connect
from connectors.kinds.postgresql.errors import reported
from connectors.kinds.postgresql.reading import PostgresReader, PostgresRequest
from connectors.kinds.postgresql.session import Session
from connectors.kinds.postgresql.transaction import PostgresTransaction
from connectors.kinds.site import Endpoint


@kinds.register("postgresql")
class Postgres(Kind[PostgresConfig]):
    label = "PostgreSQL"
    description = "Reads a table or a query, or loads into a table. A missing table is created."
    directions = ("input", "output")
    config_model = PostgresConfig
    address_fields = ("host", "port")
    request_model = PostgresRequest

    @property
    def endpoints(self) -> list[Endpoint]:
        return [(self.config.host, self.config.port)]

    def test(self, direction: Direction) -> None:
        connect(self.config, self.site).close()

    def fetch(self, request: PostgresRequest, fetch: Fetch) -> Generator[Arrival, None, None]:
        with closing(PostgresReader(self.config, self.site, request, fetch)) as reader:
            arrival = extract(reader, request, fetch)
        if arrival:
            yield arrival

    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]:
        with closing(connect(self.config, self.site)) as connection, reported():
            found = describe(connection, schema or self.config.schema_name, table)
        return {name: column.limits for name, column in found.columns.items()} if found else {}

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator[Transaction]:
        with closing(connect(self.config, self.site)) as connection, closing(Session(connection)) as session:
            yield PostgresTransaction(session, execution_id, self.config.schema_name, ledger_schema)
