from typing import Any

import polars as pl

from config.core.options import Options
from config.core.sources import FAULT, FAULT_VALUE
from connectors.formats.base import ReadOptions as FileOptions
from pipelines.engine.fates import Fate
from pipelines.engine.fixes import among
from pipelines.engine.schema import FILE, REJECTED, Field, Schema
from pipelines.engine.steps.base import Step, steps
from tdm.types.base import Problem


class ReadOptions(Options):
    connector: str
    request: dict[str, Any] | None = None
    """What is asked of an input that is fetched, by its kind's `request_model`."""
    file: FileOptions = FileOptions()


@steps.register("read")
class Read(Step[ReadOptions]):
    label = "Read"
    options_model = ReadOptions
    input_counts = (0,)

    def plan(self, schema: Schema) -> Schema:
        sources = self.attempt.environment.sources
        self._file = list(sources).index(self.name)
        return {column: Field(origins={self._file: column}) for column in sources[self.name].columns}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        batch = batch.with_columns(pl.lit(self._file, pl.UInt16).alias(FILE), pl.lit(False).alias(REJECTED))
        self.attempt.fates.mark(batch, Fate.READ)
        if (rows := self.attempt.tables[self._file].fixes.dropped_rows) and self.attempt.fates.counts(batch):
            dropped = among(batch, rows)
            self.attempt.fates.drop(batch.filter(dropped), Fate.FILTERED, "Dropped by hand")
            batch = batch.filter(~dropped)
        if FAULT not in batch:
            return batch
        faults = [Problem(batch[FAULT] == reason, reason) for reason in batch[FAULT].drop_nulls().unique()]
        return self.attempt.flag(batch, None, Field(), faults).drop(FAULT, FAULT_VALUE, strict=False)
