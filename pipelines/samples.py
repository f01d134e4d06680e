"""The first rows of a file, as the wizard and the preview endpoint see them."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from config.core.options import Options
from config.core.sources import FAULT, ROW, TOTALS
from connectors.formats.base import ReadOptions
from connectors.formats.reading import open_table
from connectors.formats.sample import take_sample

DEFAULT_SAMPLE_SIZE = 10_000
MAX_SAMPLE_SIZE = 1_100_000


class AboutFile(Options):
    name: str
    columns: list[str]
    row_count: int | None = None
    sheets: list[str]
    sheet: str | None = None
    alike_sheets: list[str] = []
    header_row: int | None = None
    code_page: str | None = None
    """If one had to be guessed."""
    is_in_doubt: bool = False
    top_rows: list[tuple[int, list[str | None]]]


@dataclass(frozen=True)
class Sample:
    about: AboutFile
    frame: pl.DataFrame
    """One batch, as the engine takes it."""

    @property
    def cells(self) -> pl.DataFrame:
        present = self.frame.to_dict()
        return pl.DataFrame([present[name] for name in self.about.columns])

    @property
    def size(self) -> int:
        return self.frame.height

    @property
    def accented_words(self) -> list[str]:
        """A few by which a person can tell whether the code page is right."""
        text = pl.concat([pl.Series(self.about.columns), *self.cells.head(DEFAULT_SAMPLE_SIZE)])
        return (
            text.str.extract(r"(\w{0,20}[^\x00-\x7f\s]\S{0,20})")
            .drop_nulls()
            .unique(maintain_order=True)
            .head(6)
            .to_list()
        )

    @property
    def is_partial(self) -> bool:
        return self.about.row_count != self.frame.height

    @property
    def malformed_rows(self) -> list[int]:
        return self.frame[ROW].filter(self.frame[FAULT].is_not_null()).to_list() if FAULT in self.frame else []

    @property
    def totals(self) -> dict[str, int]:
        """By mark, the first row that has it."""
        return dict(self.frame[TOTALS, ROW].drop_nulls().reverse().rows()) if TOTALS in self.frame else {}


def read_sample(path: Path, name: str, options: ReadOptions, size: int | None, count: bool) -> Sample:
    with open_table(path, name, options) as table:
        taken = take_sample(table, size, count)
        found = {
            "row_count": taken.row_count,
            "code_page": table.guesser.code_page,
            "is_in_doubt": table.guesser.is_in_doubt,
        }
        described = {field: getattr(table, field) for field in AboutFile.model_fields if field not in found}
        return Sample(AboutFile.model_validate(described | found), taken.frame)
