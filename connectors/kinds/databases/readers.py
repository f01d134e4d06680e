"""What a database kind provides for reading."""

import csv
import io
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from connectors.formats.limits import MB
from connectors.kinds.databases.queries import Query, with_variables
from connectors.kinds.databases.requests import DatabaseRequest
from connectors.kinds.fetches import Fetch

BLOCK_BYTES = 6 * MB
POLL_SECONDS = 0.5
LOCK_SECONDS = 600


@dataclass(frozen=True)
class Column:
    name: str
    alias: str
    """What statements call it, as names may repeat."""
    storage: Storage
    spelling: str = "{}"
    """SQL that gives all of its value as text."""
    can_be_cursor: bool = True
    is_single_float: bool = False
    is_key: bool = False
    """It is of a table's primary key."""

    @property
    def spelt(self) -> str:
        return self.spelling.format(self.alias)


class Reader(ABC):
    """One read-only transaction, which is never committed."""

    is_null = "is null"

    def __init__(self, request: DatabaseRequest, fetch: Fetch, default_schema: str) -> None:
        self.request, self._fetch = request, fetch
        self.schema = with_variables(request.schema_name, fetch.variables) if request.schema_name else default_schema
        self.table = request.table_name and with_variables(request.table_name, fetch.variables)
        self._deadline = time.monotonic() + request.timeout_seconds
        self._next_pause = 0.0
        self._source, self._aliases = "", ""

    @abstractmethod
    def identifier(self, name: str) -> str: ...

    @abstractmethod
    def literal(self, text: str) -> str: ...

    def value_of(self, column: Column, text: str) -> str:
        """SQL for a value that the column has given."""
        return self.literal(text)

    @abstractmethod
    def _describe(self, source: str) -> list[Column]:
        """Without running it. The server refuses all but one whole statement, which thus cannot leave parentheses."""

    @abstractmethod
    def read(self, outputs: list[Column], rest: str) -> Iterator[bytes]:
        """Blocks of whole CSV rows, in which only null is empty and unquoted. `rest` follows the FROM clause."""

    @abstractmethod
    def open_writers(self, cursor: Column, floor: str | None, newest: int) -> range:
        """The numbers among which are those of all unfinished transactions that could add a row above `floor`.

        One that writes only among the `newest` rows need not count.
        """

    @abstractmethod
    def close(self) -> None: ...

    def query(self, query: Query) -> str:
        return query.filled(self._fetch.variables, self.literal)

    def open(self) -> list[Column]:
        self._source = self._table_or_query()
        columns = self._describe(self._source)
        self._aliases = ", ".join(each.alias for each in columns)
        return columns

    def values(self, outputs: list[Column], rest: str) -> list[list[str]]:
        """A few rows, without nulls."""
        return list(csv.reader(io.StringIO(b"".join(self.read(outputs, rest)).decode(), newline="")))

    def within(self, column: Column, above: str | None, last: str | None = None) -> str:
        """A condition, which no null meets."""
        limits = [(">", above), ("<=", last)]
        parts = [f"{column.alias} {sign} {self.value_of(column, text)}" for sign, text in limits if text is not None]
        return " and ".join(parts) or f"not ({column.alias} {self.is_null})"

    def _table_or_query(self) -> str:
        request = self.request
        if not self.table:
            return self.query(Query(request.query or "", request.dialect))
        # The user may have the right to read only some columns.
        names = dict.fromkeys(filter(None, [*request.columns, request.cursor_column])) if request.columns else ()
        listed = ", ".join(map(self.identifier, names)) or "*"
        return f"select {listed} from {self.identifier(self.schema)}.{self.identifier(self.table)}"

    def check_time(self) -> None:
        if (now := time.monotonic()) >= self._next_pause:
            self._next_pause = now + POLL_SECONDS
            self._fetch.pause(0)
        if now > self._deadline:
            cause = f"Reading from the database took longer than the limit of {self.request.timeout_seconds:,} s."
            raise HeadraceError("source_too_slow", cause, "Ask for less, add an index, or raise timeoutSeconds.")


def refused(reason: str) -> HeadraceError:
    fix = "Check the table or query, which may only read, and the rights of the connector's user."
    return HeadraceError("source_refused", f"The database refused the read: {reason.rstrip('.')}.", fix)


def interrupted(reason: str) -> HeadraceError:
    cause = f"Reading from the database was interrupted: {reason.rstrip('.')}."
    return HeadraceError("source_interrupted", cause, "Run the pipeline again.", retryable=True)
