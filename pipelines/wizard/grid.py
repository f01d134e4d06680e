"""A preview's first rows, ready to be drawn."""

from dataclasses import dataclass

import polars as pl

from config.core.sources import ROW
from config.core.storage_types import as_text
from pipelines.engine.preview import Preview
from pipelines.engine.schema import REJECTED
from tdm.columns import Column

_CELLS_SHOWN, _LEAST_ROWS, _MOST_ROWS = 1000, 10, 50


@dataclass(frozen=True)
class Cell:
    text: str | None
    message: str = ""
    level: str = ""


@dataclass(frozen=True)
class Row:
    number: int
    cells: list[Cell]
    is_rejected: bool
    fault: str


@dataclass(frozen=True)
class Grid:
    titles: list[str]
    rows: list[Row]


def result_grid(result: Preview, columns: list[Column], *, only_problems: bool) -> Grid:
    present = set(result.rows.columns)
    columns = [column for column in columns if column.key in present]
    rows = result.rows.filter(pl.col(ROW).is_in(result.errors["row"].implode())) if only_problems else result.rows
    rows = rows.head(max(_LEAST_ROWS, min(_MOST_ROWS, _CELLS_SHOWN // max(1, len(columns)))))
    errors = result.errors.filter(pl.col("row").is_in(rows[ROW].implode()))
    problems = {
        (e["row"], e["column"]): Cell(e["value"], e["message"], e["level"]) for e in errors.iter_rows(named=True)
    }
    texts = {column.key: as_text(rows[column.key]).to_list() for column in columns}
    return Grid(
        [column.title for column in columns],
        [
            Row(
                number,
                [problems.get((number, key)) or Cell(text[index]) for key, text in texts.items()],
                rows[REJECTED][index],
                problems.get((number, None), Cell(None)).message,
            )
            for index, number in enumerate(rows[ROW])
        ],
    )
