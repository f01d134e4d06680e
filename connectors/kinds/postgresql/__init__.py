from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.databases.reading import extract
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.postgresql.connection import PostgresConfig, connect
from connectors.kinds.postgresql.reading import PostgresReader, PostgresRequest
from connectors.kinds.postgresql.session import PostgresSession
from connectors.kinds.site import Endpoint
from connectors.kinds.sql.output import SqlOutput


@kinds.register("postgresql")
class Postgres(SqlOutput, Kind[PostgresConfig]):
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

    def fetch(self, request: PostgresRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        with closing(PostgresReader(self.config, self.site, request, fetch)) as reader:
            results = list(extract(reader, request, fetch))
        yield from results

    @contextmanager
    def session(self) -> Iterator[PostgresSession]:
        schema = self.config.schema_name
        with closing(connect(self.config, self.site)) as link, closing(PostgresSession(link, schema)) as session:
            yield session
