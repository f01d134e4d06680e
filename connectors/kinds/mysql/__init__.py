from collections.abc import Generator
from contextlib import AbstractContextManager, closing

from config.core.destinations import ExistingColumn, Transaction
from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.databases.reading import extract
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.mysql.connection import MysqlConfig, connect
from connectors.kinds.mysql.reading import MysqlReader, MysqlRequest
from connectors.kinds.site import Endpoint


@kinds.register("mysql")
class Mysql(Kind[MysqlConfig]):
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

    def fetch(self, request: MysqlRequest, fetch: Fetch) -> Generator[Arrival, None, None]:
        with closing(MysqlReader(self.config, self.site, request, fetch)) as reader:
            arrival = extract(reader, request, fetch)
        if arrival:
            yield arrival

    def describe(self, table: str, schema: str | None = None) -> dict[str, ExistingColumn]:
        from connectors.kinds.mysql import output

        return output.describe(self.config, self.site, table, schema)

    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        from connectors.kinds.mysql import output

        return output.begin(self.config, self.site, execution_id, ledger_schema)
