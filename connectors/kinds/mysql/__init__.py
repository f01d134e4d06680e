from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager

from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.databases.reading import extract
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.mysql.connection import MysqlConfig, connect
from connectors.kinds.mysql.reading import MysqlReader, MysqlRequest
from connectors.kinds.mysql.session import MysqlSession
from connectors.kinds.site import Endpoint
from connectors.kinds.sql.output import SqlOutput


@kinds.register("mysql")
class Mysql(SqlOutput, Kind[MysqlConfig]):
    label = "MySQL or MariaDB"
    description = "Reads a table or a query, or loads into a table. A missing table is created."
    directions = ("input", "output")
    config_model = MysqlConfig
    address_fields = ("host", "port")
    request_model = MysqlRequest

    @property
    def endpoints(self) -> list[Endpoint]:
        return [(self.config.host, self.config.port)]

    def test(self, direction: Direction) -> None:
        connect(self.config, self.site).close()

    def fetch(self, request: MysqlRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        with closing(MysqlReader(self.config, self.site, request, fetch)) as reader:
            results = list(extract(reader, request, fetch))
        yield from results

    @contextmanager
    def session(self) -> Iterator[MysqlSession]:
        with closing(connect(self.config, self.site)) as connection:
            yield MysqlSession(connection, self.config.database, self.config.loose_keys)
