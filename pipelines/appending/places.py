"""Where a version's rows come from, and where they are added to earlier ones."""

import hashlib
import json
from collections.abc import Iterable

from config.core.placeholders import placeholders_in
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.union import UnionOptions
from pipelines.models import Version


def overwrites(load: LoadOptions) -> bool:
    """A file output knows no mode but append, and may put its file in place of the last one."""
    options = load.options or {}
    names = {name for _, name in placeholders_in(options)}
    return options.get("ifExists") == "replace" and "load" not in names


def places_of(loads: Iterable[LoadOptions]) -> list[str]:
    """The options of an output that is no database say which file, mailbox or address it writes to."""
    places = [(load.connector, load.schema_name, load.table_name, load.options) for load in loads if not load.is_stage]
    return [hashlib.sha256(json.dumps(place, sort_keys=True).encode()).hexdigest()[:16] for place in places]


def appending_loads(version: Version) -> list[LoadOptions]:
    return [load for load in version.loads if load.mode == "append" and not load.is_stage and not overwrites(load)]


def only_appends(version: Version) -> bool:
    """Then no load needs the rows that it has had."""
    return places_of(appending_loads(version)) == places_of(version.loads)


def feeding_reads(version: Version) -> list[str]:
    """The steps whose rows go on as rows. A table that those are joined or compared with is needed whole."""
    definition = version.parsed_definition
    found = {name for name, load in definition.options_of(LoadOptions).items() if not load.is_stage}
    for step in reversed(definition.steps):
        if step.name in found:
            found.update(step.inputs if isinstance(step.options, UnionOptions) else step.inputs[:1])
    first, feeding = next(iter(version.reads)), [name for name in version.reads if name in found]
    # A delivery that comes only once is the news, on whichever side of a join it stands.
    return feeding if first in feeding or (feeding and combines(version)) else [first]


def combines(version: Version) -> bool:
    return bool((version.first_read.request or {}).get("combine"))


def takes_only_new_files(version: Version) -> bool:
    """Of those that it combines. With a second feed, a fetch without new files must still lead to an execution."""
    is_alone = feeding_reads(version) == list(version.reads)[:1]
    return combines(version) and is_alone and version.guards.repeats and only_appends(version)
