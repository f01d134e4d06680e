"""What a column type is: it turns a batch of text cells into typed values, and names the cells that it cannot."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeVar

import polars as pl

from config.core.options import Options
from config.core.registry import Registry
from config.core.storage_types import Storage

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Cells:
    text: pl.Series
    native: pl.Series | None = None
    """True where the text is the canonical spelling of a value that the source had typed."""


@dataclass(frozen=True)
class Problem:
    rows: pl.Series
    """A Boolean mask over the batch. Null counts as false."""
    message: str
    """A sentence for the person who made the file. It does not repeat the value, so that alike problems group."""


@dataclass(frozen=True)
class Converted:
    values: pl.Series
    """Null where the cell is empty or has a problem."""
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Spelling:
    """What is known beforehand of how a column writes its dates or numbers."""

    given: str | None = None
    """Stated by a person, or settled by an earlier pass over this delivery. Cells that do not fit it are bad."""
    pinned: str | None = None
    """Settled by an earlier delivery. It decides doubtful cells unless this delivery contradicts it."""
    disputed_by: str | None = None
    """Another that the feed has had at about this time. Against it, the pinned one decides nothing by itself."""


@dataclass(frozen=True)
class Settlement:
    """What the whole delivery says about a column's spelling."""

    spelling: str | None = None
    """The spelling to pin. None where no cell depended on one."""
    reread: bool = False
    """Batches were converted on a guess that proved wrong: convert them again with `spelling` given."""
    doubt: str | None = None
    """Why the data cannot settle it, with an example cell. A person then picks one of `choices`."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """Spelling -> label."""


class ColumnType(ABC, Generic[OptionsT]):
    """One instance converts one column in one pass over a delivery, batch by batch."""

    label: ClassVar[str]
    storage: ClassVar[Storage]
    options_model: ClassVar[type[Options]] = Options
    """Its fields stand beside `key` and `type` in a TDM column."""
    spellings: ClassVar[Mapping[str, str]] = {}
    """Spelling -> label, for the types whose cells can be read in more than one way."""

    def __init__(self, options: OptionsT, spelling: Spelling | None = None) -> None:
        self.options = options
        self.spelling = spelling or Spelling()

    @classmethod
    def check_format(cls, format: str) -> None:
        """Raise ValueError unless a mapping may give this as its `format`."""
        if format not in cls.spellings:
            choices = " or ".join(f'"{name}"' for name in cls.spellings)
            raise ValueError(f"The format must be {choices}." if choices else "This type of column takes no format.")

    @abstractmethod
    def convert(self, cells: Cells) -> Converted: ...

    def settle(self) -> Settlement:
        """Called once, after the last batch."""
        return Settlement()


column_types: Registry[type[ColumnType[Any]]] = Registry("column type", "tdm.types")
