"""What PostgreSQL refused during a load, in words that name the remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
import psycopg
from psycopg import errors

from config.core.errors import HeadraceError
from connectors.kinds.sql.session import NOT_PERMITTED, still_pointed_at

_FIXES: dict[type[psycopg.Error], str] = {
    errors.InsufficientPrivilege: "Grant the connector's user that right, and run the delivery again.",
    errors.UniqueViolation: "To update rows that are already there, use the upsert mode with that key.",
    errors.NotNullViolation: "Map a value to that column, or give it a default in the database.",
    errors.ForeignKeyViolation: "A row refers to one that is missing, or would be deleted. Correct either table.",
    errors.CharacterNotInRepertoire: "PostgreSQL cannot store that character. Remove it from the file.",
    errors.ReadOnlySqlTransaction: "Point the output connector at a server that takes writes.",
}


class ConstraintBroken(HeadraceError):
    pass


@contextmanager
def reported(rows: pl.Series | None = None) -> Iterator[None]:
    """`rows` are the numbers in the file of the rows that are being copied."""
    try:
        yield
    except psycopg.Error as error:
        # The error's detail is left out: it can quote rows of the table, which may be another customer's.
        reason = error.diag.message_primary or str(error).partition("\n")[0]
        # Class 54 is for what is too large, such as an index entry, and will be so again.
        if isinstance(error, psycopg.OperationalError) and not (error.sqlstate or "").startswith("54"):
            cause = f"The load was interrupted: {reason}."
            raise HeadraceError("destination_interrupted", cause, "Run the delivery again.", retryable=True) from None
        if isinstance(error, psycopg.IntegrityError) and reason.startswith("update or delete on table"):
            raise still_pointed_at([error.diag.table_name or ""]) from None
        place = ""
        if rows is not None and (
            found := re.search(r"^COPY .*?, line (\d+)(?:, column (.+))?", error.diag.context or "", re.M)
        ):
            place = f" at row {rows[int(found[1]) - 1]}" + (f', column "{found[2]}"' if found[2] else "")
        fix = _FIXES.get(type(error), "Correct the file or the table, and run the delivery again.")
        code = NOT_PERMITTED if isinstance(error, errors.InsufficientPrivilege) else "destination_refused"
        kind = ConstraintBroken if isinstance(error, psycopg.IntegrityError) else HeadraceError
        raise kind(code, f"The database refused the load{place}: {reason}.", fix) from None
