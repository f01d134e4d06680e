"""Under which name a finished file goes into a store, and how it does so only once."""

import posixpath
import re
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from functools import partial
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from config.core.destinations import OUTPUT_VARIABLES, Target
from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.placeholders import PLACEHOLDER, fill
from connectors.kinds.stores.paths import PathText, parts_of
from connectors.kinds.stores.store import Store
from connectors.writing.formats import known_format
from connectors.writing.transaction import FilePlan, FinishedFile

_DEFAULT_NAME = "{{table}}-{{load}}.csv"
_MOST_NAMESAKES = 20
# Coded rather than replaced, so that two customers never come to share a name.
_UNFIT_IN_A_NAME = re.compile(r'[%/\\:*?"<>|\x00-\x1f\x7f]|^\.')


def _named(path: str) -> str:
    return known_format(path + _DEFAULT_NAME if path.endswith("/") or not path else path)


class FileOutput(Options):
    path: Annotated[PathText, AfterValidator(_named)] = Field(
        _DEFAULT_NAME,
        title="File",
        description="End it in .csv, .xlsx, .jsonl or .parquet. Folders and variables work here, and so do {{table}},"
        " {{customer}} and {{load}}, which is new for each delivery.",
    )
    if_exists: Literal["keep_both", "replace", "fail"] = Field(
        "keep_both",
        title="If the name is taken",
        description="To keep both, the new file's name gets the load's id. Rows that are fixed later always do.",
    )
    separator: Literal[",", ";", "|"] = Field(",", title="Separator in a CSV file")
    for_spreadsheets: bool = Field(
        False,
        title="People will open the CSV file in a spreadsheet",
        description="Marks it as UTF-8 for Excel, and puts an apostrophe before text that would run as a formula.",
    )


class Giving:
    """The files of one execution."""

    def __init__(self, notes: MutableMapping[str, str]) -> None:
        self._notes = notes
        self._names: list[str] = []

    def plan(self, target: Target) -> FilePlan:
        options = FileOutput.parse(target.options)
        is_own = {"customer", "load"} & set(PLACEHOLDER.findall(options.path))
        if target.owner and options.if_exists == "replace" and not is_own:
            cause = "Through a shared connector, this file would replace that of another customer."
            raise HeadraceError("path_refused", cause, "Put {{customer}} into its path.")
        # A pipeline's own variable may hold folders, as in 2031/03. A table's or a customer's name is one name.
        names = {
            name: _UNFIT_IN_A_NAME.sub(lambda found: f"%{ord(found[0]):02X}", value)
            for name, value in target.variables.items()
            if name in OUTPUT_VARIABLES
        }
        self._names.append("/".join(parts_of(fill(options.path, {**target.variables, **names}))))
        return FilePlan(self._names[-1], options.for_spreadsheets, options.separator)

    def was_put(self, store: Store, key: str) -> bool:
        return store.was_put(self._notes[key], partial(self._notes.__setitem__, key))

    def deliver(self, store: Store, file: FinishedFile) -> None:
        remember = partial(self._notes.__setitem__, file.key)
        has_a_sibling = file.target.is_partial or self._names.count(file.name) > 1
        if_exists = "keep_both" if has_a_sibling else FileOutput.parse(file.target.options).if_exists
        for path in _names_for(file) if if_exists == "keep_both" else [file.name]:
            with suppress(FileExistsError):
                store.put(file.path, path, if_exists == "replace", remember)
                return
        cause = f'There is a file "{file.name}" already.'
        raise HeadraceError("file_exists", cause, "Move it away, or put {{load}} into the path. Then run it again.")


def _names_for(file: FinishedFile) -> Iterator[str]:
    stem, extension = posixpath.splitext(file.name)
    load = file.target.variables["load"]
    # Fixed rows under the fixed name would pass for the whole, and the next delivery would replace them.
    if load in file.name or not file.target.is_partial:
        yield file.name
    yield f"{stem}-{load}{extension}"
    yield from (f"{stem}-{load}-{number}{extension}" for number in range(2, _MOST_NAMESAKES))
