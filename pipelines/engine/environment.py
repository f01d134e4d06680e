"""What the caller hands to the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from config.core.destinations import Destination
from config.core.errors import HeadraceError, ReviewNeeded
from config.core.sources import Table
from pipelines.engine.fixes import Fixes


def ignore(*_: object) -> None:
    pass


def _no_api(*_: object) -> list[str]:
    raise HeadraceError("needs_execution", "Only an execution sends a request for each row.")


@dataclass(frozen=True)
class Overlap:
    """Rows that an append may find in its destination already."""

    rows: pl.Series | None
    """Those of the delivery that were appended before. None where some were, and it is not known which."""
    if_not_found: ReviewNeeded | None
    """For a table that has rows, but not these: they may have been deleted, or be there with other values."""


@dataclass(frozen=True)
class Environment:
    execution_id: str
    sources: Mapping[str, Table]
    """By the name of the step that reads it."""
    destinations: Mapping[str, Destination]
    """By connector."""
    folder: Path
    """Empty. It takes the spools, and afterwards holds the files that `records` names."""
    customer: str = ""
    """What rows in a shared table are stamped with."""
    variables: Mapping[str, str] = field(default_factory=dict)
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    """What every step takes for the present."""
    pinned: Mapping[str, str] = field(default_factory=dict)
    """By column, the spellings that earlier deliveries settled."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """By column, the spellings that a person chose for this delivery."""
    fixes: Fixes = field(default_factory=Fixes)
    """Hand edits of the first source."""
    good_rows_only: bool = False
    """A person has waived the threshold, and the rule that a replace has no rejected rows."""
    shrinking_confirmed: bool = False
    """A person has agreed that a replace or a sync leaves fewer than half of the rows."""
    only_rows: pl.Series | None = None
    """In a child execution, the rows of the first source that its parent rejected. Only these are counted, reported
    and loaded, and nothing is deleted. The other rows are loaded already, so they keep their unique keys."""
    earlier_fixes: Fixes = field(default_factory=Fixes)
    """In a child execution, the parent's: the other rows are seen with these."""
    earlier_dropped_rows: pl.Series | None = None
    """In a child execution, the rows that the parent filtered or deduplicated. They are not loaded, so win nothing."""
    overlap: Overlap | None = None
    """A database is asked for these rows, and any other destination is taken to have them."""
    provenance: Mapping[str, Any] | None = None
    """It goes into the report, and so into the destination's ledger."""
    is_sample: bool = False
    """The same few rows will come again, so their conversions are worth remembering."""
    is_dry_run: bool = False
    """The destinations are asked what a load would do, and nothing is published."""
    ask: Callable[[str, Mapping[str, Any], Mapping[str, str]], list[str]] = _no_api
    """Gives the pages of an API's reply, for a connector, a request and further variables."""
    on_progress: Callable[[int, float], None] = ignore
    """Called with the rows read and the share of the input done. It may raise to stop the run."""
    on_rejected: Callable[[pl.DataFrame], None] | None = None
    """Called with rejected rows as they leave the flow, converted as far as they got."""
    before_commit: Callable[[], None] = ignore
    """The last moment at which raising leaves the destinations untouched."""
