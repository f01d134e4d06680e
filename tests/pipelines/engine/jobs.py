"""Running the engine on rows that a test writes down."""

import csv
import io
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.core.options import Options
from config.core.sources import ROW
from config.core.storage_types import as_text
from connectors.kinds.site import Site
from connectors.kinds.sqlite import BuiltIn
from pipelines.dialects.mapped import Destination, MappedPipeline
from pipelines.engine import records
from pipelines.engine.environment import Environment
from pipelines.engine.preview import FrameTable, preview
from pipelines.engine.report import Report
from pipelines.engine.runner import execute
from pipelines.engine.schema import REJECTED
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.read import ReadOptions
from tdm.columns import Column

FATES = ("read", "rejected", "deduplicated", "filtered", "merged", "loaded")
CHANGES = ("inserted", "updated", "unchanged", "removed")


@dataclass
class Batched(FrameTable):
    size: int = 1000
    passes: int = 0

    def batches(self):
        self.passes += 1
        return self.frame.iter_slices(self.size)


def table(content, size=1000):
    """From CSV text, or from lists of cells by column. The first record is row 2."""
    if isinstance(content, str):
        header, *rows = csv.reader(io.StringIO(content))
        content = {name: [(row or [""])[place] or None for row in rows] for place, name in enumerate(header)}
    frame = pl.DataFrame(content, schema=dict.fromkeys(content, pl.String))
    return Batched("people.csv", list(content), frame.with_row_index(ROW, 2), size=size)


def mapped(columns, *, threshold=0, stamped=False, destination=None, **more):
    """`columns` are keys, or whole columns. Each is mapped from the header of its name, unless `mappings` is given."""
    columns = [Column.parse({"key": column} if isinstance(column, str) else column) for column in columns]
    document = {
        "name": "People",
        "inputConnectorId": "in",
        "outputConnectorId": "out",
        "tdmId": "model",
        "mappings": [{"source": column.key, "target": column.key} for column in columns],
        "errorConfig": {"errorThreshold": threshold},
    }
    place = Destination.parse({"tableName": "people"} | (destination or {}))
    return MappedPipeline.parse(document | more).definition(columns, place, stamped)


def built_in(folder):
    return BuiltIn(Options(), Site(folder))


@dataclass
class Outcome:
    report: Report
    records: dict[str, pl.DataFrame]

    @property
    def code(self):
        return self.report.code

    @property
    def counts(self):
        """Those that are not zero, without the word "rows"."""
        counts = self.report.counts.model_dump(by_alias=False)
        return {name[5:]: count for name, count in counts.items() if count and name[5:] in FATES}

    @property
    def changes(self):
        counts = {name: getattr(self.report.counts, f"rows_{name}") for name in CHANGES}
        return {name: count for name, count in counts.items() if count}

    @property
    def errors(self):
        return self.records[records.ERRORS].select("row", "column", "value").rows()

    @property
    def rejected(self):
        return self.records[records.REJECTED_ROWS]["row"]


def run(definition, source, destination, **environment):
    """`source` is a table or its content, or a list of these."""
    sources = [
        one if isinstance(one, FrameTable) else table(one) for one in (source if isinstance(source, list) else [source])
    ]
    with tempfile.TemporaryDirectory() as name:
        given = {
            "execution_id": uuid.uuid4().hex,
            "sources": dict(zip(definition.options_of(ReadOptions), sources, strict=True)),
            "destinations": {load.connector: destination for load in definition.options_of(LoadOptions).values()},
            "folder": Path(name),
        }
        report = execute(definition, Environment(**given | environment))
        found = {
            record: pl.read_parquet(path) if (path := Path(name, record)).exists() else pl.DataFrame(schema=schema)
            for record, schema in records.SCHEMAS.items()
        }
    return Outcome(report, found)


def stored(database, name="people"):
    """The rows of a table in the built-in database, as text."""
    return pl.concat(database.rows(name, {})).rows() if name in database.tables() else []


def computed(content, transformations, source=None, type="string", **options):
    """The preview of one column, and its values as text. A rejected row shows as "bad"."""
    mapping = {"source": source, "target": "result", "transformations": transformations}
    sample = content if isinstance(content, FrameTable) else table(content)
    result = preview(mapped([{"key": "result", "type": type}], mappings=[mapping]), sample, {}, **options)
    values = zip(as_text(result.rows["result"]), result.rows[REJECTED], strict=True) if result.rows.height else ()
    return result, ["bad" if is_rejected else value for value, is_rejected in values]
