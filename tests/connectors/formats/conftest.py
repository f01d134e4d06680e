import io
import zipfile
from dataclasses import dataclass

import openpyxl
import polars as pl
import pytest

from config.core.errors import HeadraceError
from config.core.sources import FAULT_VALUE, ROW, native_mask
from connectors.formats import decoding
from connectors.formats.base import FileTable, ReadOptions
from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample


@dataclass
class Read:
    table: FileTable
    frame: pl.DataFrame

    @property
    def columns(self):
        return self.table.columns

    @property
    def rows(self):
        return [list(row) for row in self.frame[self.columns].iter_rows()]

    @property
    def numbers(self):
        return self.frame[ROW].to_list()

    @property
    def faults(self):
        if FAULT_VALUE not in self.frame.columns:
            return {}
        return dict(self.frame[[ROW, FAULT_VALUE]].drop_nulls().iter_rows())

    def native(self, column):
        return self.frame.get_column(native_mask(column), default=pl.Series([False] * self.frame.height)).to_list()


@pytest.fixture(scope="session")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("deliveries") / "stored"

    def store(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return store


@pytest.fixture(scope="session")
def read(stored):
    def read(content, name="orders", **options):
        with open_table(stored(content), name, ReadOptions(**options)) as table:
            return Read(table, take_sample(table, None).frame)

    return read


@pytest.fixture
def refused(read):
    def refused(content, **options):
        with pytest.raises(HeadraceError) as caught:
            read(content, **options)
        assert str(caught.value).startswith('"orders" ')
        return caught.value

    return refused


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of a few kilobytes as long as one that is read in many blocks."""
    monkeypatch.setattr("connectors.formats.batching.ENOUGH_ROWS", 1)
    monkeypatch.setattr(decoding, "HEAD_BYTES", 1024)
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 4096)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def xlsx(rows, change=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    if change:
        change(book)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
