"""How two runs of one delivery differ."""

from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

import polars as pl
from pydantic import Field

from config.core.options import Options
from config.core.sources import HIDDEN, ROW
from pipelines.backtests.capturing import Capture, Written
from pipelines.engine.report import Counts, Report
from pipelines.engine.schema import FILE, IDENTITY

Kind = Literal["newly_rejected", "newly_accepted", "newly_left_out", "newly_included", "changed"]

_EXAMPLES_OF_A_KIND, _EXAMPLES_OF_A_COLUMN, _MOST_EXAMPLES, _LONGEST_TEXT = 5, 3, 60, 500
_NTH = f"{HIDDEN}nth"


class Outcome(Options):
    status: Literal["succeeded", "needs_review", "failed"]
    code: str
    message: str
    counts: Counts
    error_rate: float


class Example(Options):
    kind: Kind
    row: int
    input: int = Field(0, description="0 for the delivery, and from 1 for the pipeline's other inputs.")
    column: str | None = None
    value: str | None = Field(None, description="The bad cell as it arrived.")
    before: str | None = Field(None, description="The cell, or else what becomes of the row.")
    after: str | None = None


class Differences(Options):
    untested_reason: str | None = Field(None, description="Why this delivery says nothing about the edit.")
    before: Outcome | None = None
    after: Outcome | None = None
    newly_rejected: int = 0
    newly_accepted: int = Field(0, description="Rows that were rejected, and would load.")
    newly_left_out: int = Field(0, description="Filtered, merged or duplicates.")
    newly_included: int = Field(0, description="Rows that were left out, and would load.")
    changed_rows: int = Field(0, description="They load either way, but not alike.")
    changed_cells: dict[str, int] = Field({}, description="By column.")
    columns_added: list[str] = []
    columns_removed: list[str] = []
    columns_retyped: list[str] = []
    examples: list[Example] = []

    @property
    def stops(self) -> bool:
        return bool(self.before and self.after and self.before.status == "succeeded" != self.after.status)

    @property
    def is_any(self) -> bool:
        ends = {(each.status, each.code) for each in (self.before, self.after) if each}
        return len(ends) > 1 or bool(self.examples or self.column_changes)

    @property
    def column_changes(self) -> list[tuple[str, list[str]]]:
        kinds = {"New columns": self.columns_added, "Removed columns": self.columns_removed}
        return [(title, names) for title, names in (kinds | {"Another type": self.columns_retyped}).items() if names]

    @property
    def cells_by_column(self) -> list[tuple[str, int]]:
        return Counter(self.changed_cells).most_common()


def differences(before: Capture, after: Capture, on_progress: Callable[[], None]) -> Differences:
    found: dict[str, Any] = {"before": _outcome(before.report), "after": _outcome(after.report)}
    if not (before.report.counts.rows_read and after.report.counts.rows_read):
        return Differences(**found)  # One of them stopped before it had judged the rows.
    pairs = _paired(before, after)
    old, new = (
        {
            f"{label}{name}": kind
            for label, pair in pairs.items()
            if (side := pair[place])
            for name, kind in side.columns.items()
        }
        for place in (0, 1)
    )
    found["columns_added"], found["columns_removed"] = (
        [x for x in new if x not in old],
        [x for x in old if x not in new],
    )
    found["columns_retyped"] = [name for name in new if old.get(name, new[name]) != new[name]]
    tally = _Tally()
    for part in range(max(before.last_part(), after.last_part()) + 1):
        loaded = tally.fates(before.fates(part), after.fates(part))
        changed = [
            tally.cells(label, one, other, part, loaded) for label, (one, other) in pairs.items() if one and other
        ]
        tally.rows["changed_rows"] += pl.concat([loaded.clear(), *changed]).n_unique()
        on_progress()
    examples = sorted(tally.examples, key=lambda example: (example.kind == "changed", example.input, example.row))
    return Differences(**found, **tally.rows, changed_cells=tally.by_column, examples=examples[:_MOST_EXAMPLES])


def _outcome(report: Report) -> Outcome:
    return Outcome(**{name: getattr(report, name) for name in Outcome.model_fields})


def _paired(before: Capture, after: Capture) -> dict[str, tuple[Written | None, Written | None]]:
    """By what is put before their columns' names."""
    if len(before.written) == len(after.written) == 1:
        return {"": (*before.written.values(), *after.written.values())}  # type: ignore[dict-item]
    return {f"{step}: ": (before.written.get(step), after.written.get(step)) for step in before.written | after.written}


class _Tally:
    def __init__(self) -> None:
        self.rows, self.by_column, self.examples = Counter[str](), Counter[str](), list[Example]()

    def fates(self, before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows that load either way."""
        both = before.join(after, on=["file", "row"], how="full", coalesce=True, suffix=" after")
        old, new = pl.col("fate").fill_null(""), pl.col("fate after").fill_null("")
        kinds: dict[Kind, pl.Expr] = {
            "newly_rejected": (old != "rejected") & (new == "rejected"),
            "newly_accepted": (old == "rejected") & (new == "loaded"),
            "newly_left_out": ~new.is_in(["loaded", "rejected"]) & ((old == "rejected") | (_share(new) < _share(old))),
            "newly_included": (old != "rejected") & (_share(new) > _share(old)),
        }
        for kind, applies in kinds.items():
            rows = both.filter(applies)
            for row in (
                rows.sort("file", "row").head(max(0, _EXAMPLES_OF_A_KIND - self.rows[kind])).iter_rows(named=True)
            ):
                cell = {name: row[f"{name} after"] or row[name] for name in ("column", "value")}
                fates = {"before": _in_words(row, ""), "after": _in_words(row, " after")}
                self._show(kind, row["file"], row["row"], **cell, **fates)
            self.rows[kind] += rows.height
        return both.filter(old == "loaded", new == "loaded").select(
            pl.col("file").alias(FILE), pl.col("row").alias(ROW)
        )

    def cells(self, label: str, before: Written, after: Written, part: int, loaded: pl.DataFrame) -> pl.DataFrame:
        """Returns the rows that change. Where a step makes several of one, they are compared in their order."""
        changed = [loaded.clear()]
        for group in after.groups():
            names = [name for name in group if name in before.columns]
            old, new = (
                _numbered(side.rows(part, names), loaded, tag) for side, tag in ((before, "old"), (after, "new"))
            )
            both = old.join(new, on=[*IDENTITY, _NTH], how="full", coalesce=True)
            for place, name in enumerate(names):
                cells = both.select(*IDENTITY, before=f"old {place}", after=f"new {place}")
                if (cells := cells.filter(pl.col("before").ne_missing(pl.col("after")))).height:
                    wanted = max(0, _EXAMPLES_OF_A_COLUMN - self.by_column[label + name])
                    for file, row, was, would_be in cells.sort(IDENTITY).head(wanted).iter_rows():
                        self._show("changed", file, row, column=label + name, before=was, after=would_be)
                    self.by_column[label + name] += cells.height
                    changed.append(cells.select(IDENTITY))
        return pl.concat(changed)

    def _show(self, kind: Kind, file: int, row: int, **texts: str | None) -> None:
        # PostgreSQL's JSON holds no NUL.
        short = {name: text and text[:_LONGEST_TEXT].replace("\0", "\u2400") for name, text in texts.items()}
        self.examples.append(Example.model_validate({"kind": kind, "input": file, "row": row} | short))


def _share(fate: pl.Expr) -> pl.Expr:
    """How much of a row is loaded. One that has no fate is merged into another."""
    return fate.replace_strict({"loaded": 2, "": 1}, default=0)


def _numbered(rows: pl.DataFrame, loaded: pl.DataFrame, tag: str) -> pl.DataFrame:
    """Its columns are named by their places, since Polars takes some names for patterns."""
    rows.columns = [*IDENTITY, *(f"{tag} {place}" for place in range(rows.width - len(IDENTITY)))]
    nth = pl.lit(0, pl.Int64) if rows[ROW].n_unique() == rows.height else pl.int_range(pl.len()).over(IDENTITY)
    return rows.with_columns(nth.alias(_NTH)).join(loaded, on=IDENTITY, how="semi")


def _in_words(row: dict[str, Any], side: str) -> str:
    fates = {"loaded": "Loaded.", "rejected": "Rejected.", "filtered": "Filtered out.", "deduplicated": "A duplicate."}
    fate = fates.get(row[f"fate{side}"], "Merged into another row, or not read.")
    return " ".join(filter(None, [fate, row[f"message{side}"]]))
