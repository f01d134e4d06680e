"""What a run would have loaded, on disk, and cut by row number so that two runs are compared a part at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import polars as pl

from config.core.destinations import Destination, Target
from config.core.sources import ROW
from config.core.storage_types import Storage, as_text
from pipelines.engine import records
from pipelines.engine.definition import Definition
from pipelines.engine.environment import ignore
from pipelines.engine.nowhere import Nowhere
from pipelines.engine.report import Report
from pipelines.engine.schema import FILE, IDENTITY
from pipelines.engine.spool import Spool
from pipelines.engine.steps.load import LoadOptions

ROWS_PER_PART = 50_000
_COLUMNS_AT_A_TIME = 25
_IDENTITY = {FILE: pl.UInt16, ROW: pl.UInt32}


@dataclass
class Written:
    """The rows of one load, as text. A wide table's columns are kept in several groups."""

    columns: dict[str, Storage]
    folder: Path
    parts: dict[int, dict[int, Spool]] = field(default_factory=lambda: defaultdict(dict))

    def add(self, batch: pl.DataFrame) -> None:
        for group, names in enumerate(self.groups()):
            text = pl.DataFrame([batch[FILE], batch[ROW], *(as_text(batch[name]) for name in names)])
            numbered = text.with_columns((pl.col(ROW) // ROWS_PER_PART).alias(f"{ROW} part"))
            for (part,), rows in numbered.partition_by(f"{ROW} part", as_dict=True, include_key=False).items():
                self.parts[part].setdefault(group, Spool(self.folder, memory_bytes=0)).add(rows)

    def groups(self) -> Iterator[list[str]]:
        names = list(self.columns)
        return (names[start : start + _COLUMNS_AT_A_TIME] for start in range(0, len(names), _COLUMNS_AT_A_TIME))

    def rows(self, part: int, names: list[str]) -> pl.DataFrame:
        """These columns, after the identity."""
        spools = self.parts.get(part)
        if not spools:
            return pl.DataFrame(schema=_IDENTITY | dict.fromkeys(names, pl.String))
        found: dict[str, pl.Series] = {}
        for group, own in enumerate(self.groups()):
            if (wanted := [name for name in own if name in names]) or not group:
                frames = (pl.DataFrame([batch[name] for name in (*IDENTITY, *wanted)]) for batch in spools[group])
                found |= pl.concat(frames).to_dict()
        return pl.DataFrame([found[name] for name in (*IDENTITY, *names)])


class Capture:
    report: Report

    def __init__(self, definition: Definition, folder: Path) -> None:
        self._loads, self.folder = definition.options_of(LoadOptions), folder
        self.written: dict[str, Written] = {}
        """By step, apart from stages."""

    def destinations(self) -> dict[str, Destination]:
        connectors = {load.connector for load in self._loads.values()}
        return {connector: Nowhere(taker_for=partial(self._open, connector)) for connector in connectors}

    def _open(self, connector: str, target: Target) -> Callable[[pl.DataFrame], None]:
        """Each reading of the delivery starts afresh."""
        place = (connector, target.schema, target.table)
        step = next(
            name for name, load in self._loads.items() if (load.connector, load.schema_name, load.table_name) == place
        )
        if self._loads[step].is_stage:
            return ignore
        # Such as the time of the load, which differs from any run to the next.
        by_the_server = {*target.owner, *(value.column for value in target.values)}
        columns = {name: storage for name, storage in target.columns.items() if name not in by_the_server}
        self.written[step] = Written(columns, self.folder)
        return self.written[step].add

    def last_part(self) -> int:
        recorded = (
            self._scan(name).select(pl.max("row")).collect().item() or 0 for name in (records.ERRORS, records.DROPPED)
        )
        return max(
            *(row // ROWS_PER_PART for row in recorded),
            *(part for each in self.written.values() for part in each.parts),
        )

    def fates(self, part: int) -> pl.DataFrame:
        """One for each row that has one, with the first bad cell of a rejected row. A merged row has none."""
        near = pl.col("row").is_between(part * ROWS_PER_PART, (part + 1) * ROWS_PER_PART - 1)
        errors = records.with_full_message(self._scan(records.ERRORS).filter(near, level="error").collect())
        dropped = self._scan(records.DROPPED).filter(near).collect()
        loaded = (
            each.rows(part, []).select(file=FILE, row=ROW, fate=pl.lit("loaded")) for each in self.written.values()
        )
        highest_first = [
            errors.select("file", "row", "column", "value", "message", fate=pl.lit("rejected")),
            *loaded,
            dropped.select("file", "row", "fate", message=pl.format('By the step "{}".', "step")),
        ]
        return pl.concat(highest_first, how="diagonal").unique(["file", "row"], keep="first")

    def _scan(self, name: str) -> pl.LazyFrame:
        path = self.folder / name
        return pl.scan_parquet(path, glob=False) if path.exists() else pl.LazyFrame(schema=records.SCHEMAS[name])
