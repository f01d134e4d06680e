"""The same orders in each format, beside pandas, which only reads them."""

import gzip
import io
import json
import zipfile
from functools import partial

import pandas as pd
import polars as pl

from config.core.storage_types import Storage
from config.core.workbook_writing import write_workbook
from connectors.formats.base import formats as registry
from connectors.formats.extract import ExtractWriter
from tests.benchmarks.bench import timed
from tests.benchmarks.loads import as_csv, good_orders, loaded
from tests.benchmarks.matrix import Case, group, lacking

_OFFICE = "urn:oasis:names:tc:opendocument:xmlns"


def _written(write):
    def content(frame):
        write(frame, buffer := io.BytesIO())
        return buffer.getvalue()

    return content


def _zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _markup(frame, document, row, cell, header=True):
    """The orders hold nothing that needs escaping."""
    texts = frame.cast(pl.String).fill_null("")
    texts = pl.concat([pl.DataFrame([texts.columns], texts.schema, orient="row"), texts]) if header else texts
    cells = pl.concat_str(pl.format(cell.replace("NAME", name), name) for name in frame.columns)
    return document.replace("{}", texts.select(pl.format(row, cells).str.join("\n")).item()).encode()


def _xml(frame):
    return _markup(frame, "<orders>{}</orders>", "<order>{}</order>", "<NAME>{}</NAME>", header=False)


def _html(frame):
    return _markup(frame, '<html><meta charset="utf-8"><table>{}</table></html>', "<tr>{}</tr>", "<td>{}</td>")


def _xml_workbook(frame):
    book = '<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet><Table>{}</Table></Worksheet>'
    return _markup(frame, book + "</Workbook>", "<Row>{}</Row>", '<Cell><Data Type="String">{}</Data></Cell>')


def _ods(frame):
    names = " ".join(f'xmlns:{name}="{_OFFICE}:{name}:1.0"' for name in ("office", "table", "text"))
    content = _markup(
        frame,
        f'<office:document-content {names}><office:body><office:spreadsheet><table:table table:name="Orders">{{}}'
        "</table:table></office:spreadsheet></office:body></office:document-content>",
        "<table:table-row>{}</table:table-row>",
        '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>',
    )
    manifest = f'<manifest:manifest xmlns:manifest="{_OFFICE}:manifest:1.0"/>'
    media = "application/vnd.oasis.opendocument.spreadsheet"
    return _zipped({"mimetype": media, "META-INF/manifest.xml": manifest, "content.xml": content})


def _extract(frame, file):
    writer = ExtractWriter(file, dict.fromkeys(frame.columns, Storage.TEXT))
    writer.write(frame.cast(pl.String))
    writer.close()


_excel = partial(pd.read_excel, engine="calamine")
_cells_of_xml = partial(pd.read_xml, iterparse={"Cell": ["Data"]})
_HELD_IN_MEMORY = ("workbook", "xml workbook", "html")
# By file name: the format, the usual rows, the writer, and pandas' reader.
FILES = {
    "orders.csv": ("delimited", 50_000, as_csv, pd.read_csv),
    "orders.tsv": ("delimited", 50_000, partial(as_csv, separator="\t"), pd.read_table),
    "orders.csv.gz": ("gzip", 50_000, lambda frame: gzip.compress(as_csv(frame), 1), pd.read_csv),
    "orders.zip": ("zip", 50_000, lambda frame: _zipped({"orders.csv": as_csv(frame)}), pd.read_csv),
    "orders.parquet": ("parquet", 50_000, _written(pl.DataFrame.write_parquet), pd.read_parquet),
    "orders.extract": ("extract", 50_000, _written(_extract), pd.read_parquet),
    "orders.json": ("json", 20_000, _written(pl.DataFrame.write_json), pd.read_json),
    "orders.jsonl": ("json", 20_000, _written(pl.DataFrame.write_ndjson), partial(pd.read_json, lines=True)),
    "orders.lists.json": (
        "json",
        10_000,
        lambda frame: json.dumps([frame.columns, *frame.rows()]).encode(),
        pd.read_json,
    ),
    "orders.xml": ("xml", 10_000, _xml, pd.read_xml),
    "orders.xlsx": ("workbook", 10_000, _written(lambda frame, file: write_workbook([frame], file, "")), _excel),
    "orders.ods": ("workbook", 5_000, _ods, _excel),
    "orders.2003.xml": ("xml workbook", 3_000, _xml_workbook, _cells_of_xml),
    "orders.html": ("html", 3_000, _html, pd.read_html),
}


@group
def formats(bench, servers):
    def run(name, write, read, rows):
        frame, path = good_orders(rows), bench.folder / name
        path.write_bytes(content := write(frame))
        figure = loaded(bench, frame, content=content, name=name)
        figure.beside["pandas' read"] = timed(lambda: read(path))
        return figure

    yield from lacking(registry, [kind for kind, *_ in FILES.values()])
    for name, (kind, usual, write, read) in FILES.items():
        yield Case(name.partition(".")[2], usual, partial(run, name, write, read), kind not in _HELD_IN_MEMORY)
