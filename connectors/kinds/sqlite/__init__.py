"""The built-in destination: a SQLite file for each connector."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from config.core.destinations import LEDGER
from config.core.options import Options
from connectors.kinds.base import Kind, kinds
from connectors.kinds.sql.catalog import all_of, quote
from connectors.kinds.sql.output import SqlOutput
from connectors.kinds.sql.session import Session

_ROWS_PER_READ = 10_000


def _matching(columns: Iterable[str]) -> str:
    return all_of(f"{quote(name)} = ?" for name in columns)


@kinds.register("sqlite")
class BuiltIn(SqlOutput, Kind[Options]):
    label = "Built-in database"
    description = "Needs no set-up. Headrace keeps the rows, and you can view and download them."
    directions = ("output",)

    @property
    def path(self) -> Path:
        return self.site.folder / "rows.sqlite3"

    @contextmanager
    def session(self) -> Iterator[Session]:
        # The driver imports Arrow's datasets, which would slow down every start.
        from connectors.kinds.sqlite.session import opened

        self.site.folder.mkdir(parents=True, exist_ok=True)
        with opened(self.path) as session:
            yield session

    def tables(self) -> list[str]:
        if not self.path.exists():
            return []
        with self._reader() as reader:
            found = reader.execute(
                "select name from sqlite_schema where type = 'table' and name != ? order by 1", [LEDGER]
            )
            return [name for (name,) in found]

    def count(self, table: str, where: Mapping[str, str]) -> int:
        with self._reader() as reader:
            query = f"select count(*) from {quote(table)} where {_matching(where)}"
            return int(reader.execute(query, list(where.values())).fetchone()[0])

    def rows(self, table: str, where: Mapping[str, str], offset: int = 0, limit: int = -1) -> Iterator[pl.DataFrame]:
        """As text, in the order of loading. There is at least one batch, which may be empty."""
        with self._reader() as reader:
            declared = dict(reader.execute("select name, lower(type) from pragma_table_info(?)", [table]))
            wording = {"boolean": "case {} when 1 then 'true' when 0 then 'false' end"}
            cells = ", ".join(wording.get(declared[name], "{}").replace("{}", quote(name)) for name in declared)
            found = reader.execute(
                f"select {cells} from {quote(table)} where {_matching(where)} order by _rowid_ limit ? offset ?",
                [*where.values(), limit, offset],
            )
            types = {
                name: {"integer": pl.Int64, "float": pl.Float64}.get(declared[name], pl.String) for name in declared
            }
            while True:
                rows = found.fetchmany(_ROWS_PER_READ)
                yield pl.DataFrame(rows, schema=types, orient="row").cast(pl.String)
                if len(rows) < _ROWS_PER_READ:
                    return

    def _reader(self) -> closing[sqlite3.Connection]:
        # ADBC guesses a column's type from its first rows, which fails where those are empty.
        return closing(sqlite3.connect(self.path, timeout=30, check_same_thread=False))
