"""What an input that is asked for its data is given, and what it gives back."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from config.core.errors import HeadraceError

Marks = Mapping[str, str | None]
"""Cursors and seen files, under keys of the kind's choosing. None forgets one."""


@dataclass(frozen=True)
class Fetch:
    folder: Path
    """Empty, for the files that arrive."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The kind fills them into its request, as only it knows how each place is escaped."""
    marks: Mapping[str, str] = field(default_factory=dict)
    """All that earlier fetches of this pipeline from this connector left, also with other requests."""
    sample_rows: int | None = None
    """For a preview, which takes one arrival: the newest file, or about this many records. No mark is stored."""
    note: Callable[[str], None] = lambda sentence: None
    """Adds a sentence to the execution's message, such as why something was left where it is."""
    pause: Callable[[float], None] = time.sleep
    """Waits, and raises once the fetch should stop. Call it with 0 between pages and batches."""
    needs_all: bool = False
    """Stored rows that the delivery lacks will be removed, so a part of the input must not pass for the whole."""
    only_new: bool = False
    """The rows will be appended, so a request to read all files as one is for those that have not been taken."""
    may_repeat: bool = False
    """The rows will be upserted, so it does no harm if one comes again."""


@dataclass(frozen=True)
class Arrival:
    """It becomes one delivery, whose transaction also stores the marks. The file is gone once the kind goes on."""

    path: Path
    name: str
    marks: Marks = field(default_factory=dict)
    cut_file: str = ""
    """The name of a file in it that ends like an upload which broke off."""


@dataclass(frozen=True)
class Passed:
    """Marks that move without a delivery."""

    marks: Marks
    refusal: HeadraceError | None = None
    """What can never be taken, such as a file past the limit, shows as a failed execution and holds up no other."""
    is_empty_table: bool = False
    """The input answered in full, with no rows and so no columns."""
