"""Counting the cells that rules change, while an execution reads its delivery."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from config.core.sources import Table
from pipelines.corrections.rules import AppliedRule
from pipelines.engine.fixes import Fixes, among


class Tally:
    """Stands in for the table. The engine may read it several times, and each whole pass gives the same counts."""

    def __init__(self, table: Table, rules: list[AppliedRule], edits: Fixes, only_rows: pl.Series | None) -> None:
        self._table, self._only_rows, self.rules = table, only_rows, rules
        self.name, self.columns, self.share_read = table.name, table.columns, 0.0
        if hasattr(table, "storages"):
            self.storages = table.storages
        by_hand = {(each.column, each.old or None) for each in edits.replacements}
        self._values: dict[str, list[str]] = defaultdict(list)
        for rule in rules:
            if (rule.column, rule.old) not in by_hand and rule.column in table.columns:
                self._values[rule.column].append(rule.old or "")
        self._edited_rows = {
            column: [*edits.dropped_rows, *(cell.row for cell in edits.cells if cell.column == column)]
            for column in self._values
        }

    def batches(self) -> Iterator[pl.DataFrame]:
        found = Counter[tuple[str, str]]()
        for batch in self._table.batches():
            self.share_read = self._table.share_read
            for column, values in self._values.items():
                cells = batch[column].fill_null("")
                is_changed = cells.is_in(values)
                if self._edited_rows[column]:
                    is_changed &= ~among(batch, self._edited_rows[column])
                if self._only_rows is not None:
                    is_changed &= among(batch, self._only_rows)
                for value, times in cells.filter(is_changed).alias("value").value_counts().rows():
                    found[column, value] += times
            yield batch
        self.rules = [rule.model_copy(update={"cells": found[rule.column, rule.old or ""]}) for rule in self.rules]
