"""An execution's rejected rows, as a file to be corrected and sent back."""

from collections.abc import Iterator

import polars as pl
from django.http import HttpResponseBase

from config.core.sources import HIDDEN, ROW
from config.core.workbook_writing import MOST_SHEET_ROWS, Form, mark_of, unfit_for_workbook
from config.web.exports import download
from pipelines.corrections.references import Titles, tag_of
from pipelines.engine import records
from pipelines.executions.results import record_batches
from pipelines.models import Execution

PROBLEMS, IS_MALFORMED, REPEATED = f"{HIDDEN}problems", f"{HIDDEN}malformed", f"{HIDDEN}repeated"
_LONGEST_PROBLEMS = 10_000


def rejected_download(execution: Execution, format: str | None) -> HttpResponseBase:
    execution.require_kept()  # At once, and not after the download has begun.
    columns, tag = columns_of(execution), tag_of(execution.pk)
    titles = Titles.beside(columns)
    added = {
        titles.row: pl.col(ROW),
        titles.problems: pl.col(PROBLEMS),
        titles.reference: pl.format(f"{tag}-{{}}", pl.col(ROW)),
    }

    def sheet(names: list[str]) -> Iterator[pl.DataFrame]:
        for rows in rejected_rows(execution):
            yield rows.with_columns(value.alias(title) for title, value in added.items())[names]

    if format != "xlsx":
        return download(sheet([*columns, *titles]), "rejected rows", format)
    if (count := execution.counts.rows_rejected) > MOST_SHEET_ROWS:
        cause = f"{count:,} rows were rejected, and a workbook holds {MOST_SHEET_ROWS:,}."
        raise unfit_for_workbook(cause, "Download them as CSV, or correct the whole file and deliver it again.")
    names = [titles.problems, *columns, titles.row, titles.reference, *map(mark_of, columns)]
    return download(sheet(names), f"rejected rows {tag}", format, Form(tag, titles.problems))


def columns_of(execution: Execution) -> list[str]:
    report = execution.parsed_report
    return report.sources[0].columns if report and report.sources else []


def rejected_rows(execution: Execution) -> Iterator[pl.DataFrame]:
    """The cells as the execution saw them, each column's marks, ROW, PROBLEMS, IS_MALFORMED and REPEATED keys."""
    columns = columns_of(execution)
    errors = (batch.filter(file=0) for batch in record_batches(execution, records.ERRORS))
    ahead, is_whole_row = next(errors), pl.col("column").is_null()
    reason = pl.concat_str(
        pl.format("{}: ", pl.coalesce("source", "column")),
        "message",
        pl.when(is_whole_row).then(pl.format(' Left over: "{}".', "value")),
        ignore_nulls=True,
    )
    for rows in (batch.filter(file=0) for batch in record_batches(execution, records.REJECTED_ROWS)):
        last = rows["row"].max() or 0
        while (ahead.is_empty() or ahead["row"][-1] <= last) and (batch := next(errors, None)) is not None:
            ahead = pl.concat([ahead, batch])
        own, ahead = ahead.filter(pl.col("row") <= last), ahead.filter(pl.col("row") > last)
        found = records.with_full_message(own).group_by("row")
        problems = found.agg(
            reason.str.join("\n").str.slice(0, _LONGEST_PROBLEMS).alias(PROBLEMS),
            is_whole_row.any().alias(IS_MALFORMED),
            pl.col("source").filter(pl.col("twin_row").is_not_null()).alias(REPEATED),
            bad=pl.col("source").filter(level="error"),
        )
        yield rows.join(problems, on="row", how="left", maintain_order="left").select(
            *(pl.col("cells").list.get(index).alias(name) for index, name in enumerate(columns)),
            *(pl.col("bad").list.contains(pl.lit(name)).fill_null(False).alias(mark_of(name)) for name in columns),
            pl.col("row").alias(ROW),
            PROBLEMS,
            IS_MALFORMED,
            REPEATED,
        )
