from collections import Counter
from typing import Annotated

import polars as pl
from pydantic import Field

from config.core.options import Name, Options
from pipelines.engine.schema import REJECTED, Schema, SourceName, require_columns
from pipelines.engine.steps.base import Step, steps
from tdm.checks import is_blank

SCREENS = "screens"

ScreenMap = Annotated[dict[Name, Annotated[list[SourceName], Field(min_length=1)]], Field(min_length=1, max_length=500)]
"""By screen, the fields that must be filled together."""


class ScreenOptions(Options):
    screens: ScreenMap | None = None
    """None where each execution brings its own."""


class ScreenCompleteness(Options):
    name: str
    fields: list[str]
    rows_complete: int
    rows_partial: int
    rows_empty: int
    completeness: float = Field(description="The percentage of rows with all of its fields.")


@steps.register("screens")
class Screens(Step[ScreenOptions]):
    label = "Measure screens"
    options_model = ScreenOptions
    follows_a_load = True

    def plan(self, schema: Schema) -> Schema:
        self._screens = {name: list(dict.fromkeys(fields)) for name, fields in (self.options.screens or {}).items()}
        wanted = (field for fields in self._screens.values() for field in fields)
        require_columns(schema, wanted, "The screen map names it: correct that.")
        self._rows, self._complete, self._empty = 0, Counter[str](), Counter[str]()
        return schema

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        if self.attempt.fates.counts(batch):
            good = batch.filter(~batch[REJECTED]) if batch[REJECTED].any() else batch
            self._rows += good.height
            for name, fields in self._screens.items():
                blanks = pl.DataFrame([is_blank(good[field]) for field in fields]).sum_horizontal()
                self._complete[name] += int((blanks == 0).sum())
                self._empty[name] += int((blanks == len(fields)).sum())
        return batch

    def publish(self) -> None:
        found = self.attempt.sections.setdefault(SCREENS, [])
        for name, fields in self._screens.items() if self._rows else ():
            complete, empty = self._complete[name], self._empty[name]
            figures = ScreenCompleteness(
                name=name,
                fields=fields,
                rows_complete=complete,
                rows_partial=self._rows - complete - empty,
                rows_empty=empty,
                completeness=10_000 * complete // self._rows / 100,  # Down, so that 100 means all.
            )
            found.append(figures.as_json())
