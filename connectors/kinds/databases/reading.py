"""A table or a query into an extract. It is one statement, so it sees one snapshot."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import polars as pl

from config.core.errors import HeadraceError
from config.core.registry import unknown_name
from config.core.storage_types import Storage
from config.core.words import quoted
from connectors.formats.cells import floats_as_text
from connectors.formats.extract import ExtractWriter
from connectors.formats.names import distinct_names
from connectors.formats.refusals import naming
from connectors.kinds.databases.cursors import PEERS, Cursor
from connectors.kinds.databases.readers import Column, Reader
from connectors.kinds.databases.requests import DatabaseRequest
from connectors.kinds.fetches import Arrival, Fetch, Passed


def extract(reader: Reader, request: DatabaseRequest, fetch: Fetch) -> Iterator[Arrival | Passed]:
    columns = reader.open()
    if not columns:
        raise HeadraceError("source_refused", "The table or query has no columns.", "Select at least one.")
    names = distinct_names(dict(enumerate(column.name for column in columns)))
    known = dict(zip(names.values(), columns, strict=True))
    chosen = {name: known[name] for name in (_find(wanted, known) for wanted in request.columns)} or known
    # A row is never an empty line, since the count of peers always leads it.
    outputs, rest, cursor = {PEERS: Column(PEERS, "0", Storage.INTEGER)}, "", None
    if request.cursor_column:
        cursor = Cursor(reader, known, _find(request.cursor_column, known), list(chosen), fetch.marks)
    if fetch.sample_rows is not None:
        rest, cursor = f"limit {fetch.sample_rows:d}", None
    elif cursor:
        if missed := cursor.look_back(fetch):
            yield Passed({}, missed)
        outputs, rest = cursor.outputs, cursor.clauses
    outputs |= chosen
    path, name = fetch.folder / "extract", f"{reader.table or 'query'}.parquet"
    storages = {name: column.storage for name, column in chosen.items()}
    with naming(name), closing(ExtractWriter(path, storages)) as writer:

        def store(block: bytes) -> None:
            batch = _batch(block, outputs)
            if (new := cursor.unseen(batch) if cursor else batch).height:
                writer.write(pl.DataFrame([new[name] for name in chosen]))

        _while_receiving(reader.read(list(outputs.values()), rest), store)
    if cursor and cursor.has_repeated:
        fetch.note("A column is gone, so rows that share a cursor value with a new row were read again.")
    if cursor and cursor.has_begun and not writer.rows:
        yield Passed(cursor.marks())
        return
    if misfits := [name for name in chosen if name in writer.misfits]:
        fetch.note(f"Taken as text, for values such as infinity, a zero date or over 38 digits: {quoted(misfits)}.")
    yield Arrival(path, name, cursor.marks() if cursor else {})


def _find(wanted: str, known: dict[str, Column]) -> str:
    """By its name in the database, or by the one that tells it from its namesakes."""
    for name, column in known.items():
        if wanted in (column.name, name):
            return name
    if alike := [name for name in known if name.casefold() == wanted.casefold()]:
        return alike[0]
    raise HeadraceError("source_refused", unknown_name("column", wanted, list(known)))


def _while_receiving(blocks: Iterator[bytes], store: Callable[[bytes], None]) -> None:
    """One block is stored while the next arrives, or the server would wait for each."""
    with ThreadPoolExecutor(1, "extract") as worker:
        storing = worker.submit(lambda: None)
        for block in blocks:
            storing.result()
            storing = worker.submit(store, block)
        storing.result()


def _batch(block: bytes, outputs: dict[str, Column]) -> pl.DataFrame:
    # A database quotes properly, so Polars' strict reader will do. To it, "" is an empty text and nothing is null.
    try:
        table = pl.read_csv(block, has_header=False, schema=dict.fromkeys(map(str, range(len(outputs))), pl.String))
    except pl.exceptions.ComputeError:
        cause = "The database sent text that is not valid UTF-8."
        raise HeadraceError("source_refused", cause, "Correct it, or read that column as bytes.") from None
    texts = zip(outputs.items(), table.iter_columns(), strict=True)
    return pl.DataFrame({name: _canonical(text, column) for (name, column), text in texts})


def _canonical(text: pl.Series, column: Column) -> pl.Series:
    match column.storage:
        case Storage.BOOLEAN:
            return (text == "t").cast(pl.String)
        case Storage.TIMESTAMP:
            stamps = text.str.replace(" ", "T", literal=True)
            return stamps.str.replace("+00", "+00:00", literal=True)
        case Storage.FLOAT:
            values = text.cast(pl.Float64).cast(pl.Float32 if column.is_single_float else pl.Float64)
            return floats_as_text(values).zip_with(values.is_finite().fill_null(False), text)
    return text
