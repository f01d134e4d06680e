"""A file from before a repair says nothing of it, and would bring the trouble back with each deployment.

So a pipeline remembers which places were repaired, and in which version. While the file says of such a place what that
version said, the place stays as it is stored. Once the file says anything else, the file holds."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

from config.access.actors import Actor
from pipelines.dialects.base import Document
from pipelines.dialects.mapped import MappedPipeline
from pipelines.drift.rewriting import has_own_mappings, keyed_anew, repaired
from pipelines.engine.renaming import find_header, respelt, with_rename
from pipelines.engine.steps.convert import ConvertOptions
from pipelines.engine.steps.map import find_column
from pipelines.models import Pipeline, Version
from pipelines.saving import rehearsal, save_pipeline
from tdm.types.base import column_types

Part = Literal["renamedColumns", "formats", "fileOptions"]
_SHEETS = ("sheet", "allSheets")
"""Either says which sheets are read, so they are one place."""


def remember(pipeline: Pipeline, part: Part, names: Iterable[str]) -> None:
    """Call it before the repair is saved."""
    places = dict.fromkeys(names, pipeline.version.number) | pipeline.repaired_places.get(part, {})
    _store(pipeline, pipeline.repaired_places | {part: places})


def deploy(actor: Actor, document: Document, pipeline: Pipeline | None) -> Pipeline:
    """Saves a file over the pipeline of its name. Call it within a transaction."""
    if pipeline is None or not pipeline.repaired_places:
        return save_pipeline(actor, document, pipeline)
    with rehearsal():
        as_filed = save_pipeline(actor, document, Pipeline.unscoped.get(pk=pipeline.pk))
    kept = _KeptRepairs(pipeline, as_filed)
    _store(pipeline, {part: {name: base.number for name, base in each.items()} for part, each in kept.places.items()})
    return save_pipeline(actor, document.parse(document.as_written() | kept.changes()), pipeline, accepted=["text"])


def _store(pipeline: Pipeline, places: dict[str, dict[str, int]]) -> None:
    pipeline.repaired_places = {part: each for part, each in places.items() if each}
    Pipeline.unscoped.filter(pk=pipeline.pk).update(repaired_places=pipeline.repaired_places)


class _KeptRepairs:
    def __init__(self, pipeline: Pipeline, as_filed: Pipeline) -> None:
        self._as_filed, self._file, self._stored = as_filed, as_filed.version, pipeline.version
        self._renames = self._stored.first_read.renamed_columns
        self._repaired_headers = {*pipeline.repaired_places.get("renamedColumns", ()), *self._renames}
        self._has_own_mappings = has_own_mappings(as_filed)
        tests = {"renamedColumns": self._same_column, "formats": self._same_format, "fileOptions": self._same_option}
        self.places: dict[str, dict[str, Version]] = {part: {} for part in tests}
        for part, numbers in pipeline.repaired_places.items():
            bases = {name: pipeline.versions.get(number=number) for name, number in numbers.items()}
            self.places[part] = {name: base for name, base in bases.items() if tests[part](name, base)}

    def changes(self) -> dict[str, Any]:
        """Those that put them into the file's document."""
        changes = self._with_new_headers() if self._has_own_mappings else self._with_other_headers()
        stored = self._stored.document
        options = {
            name: value for name, value in stored.get("fileOptions", {}).items() if name in self.places["fileOptions"]
        }
        if options:
            changes["fileOptions"] = self._file.document.get("fileOptions", {}) | options
        # The same in another order would count as an edit.
        return {name: stored[name] if value == stored.get(name) else value for name, value in changes.items()}

    def _with_new_headers(self) -> dict[str, Any]:
        """Mappings take them."""
        moved = {name: self._successor(name, base) for name, base in self.places["renamedColumns"].items()}
        headers = {name: new for name, new in moved.items() if new != name}
        filed = {name: others for name, others in _renames(self._file).items() if name not in headers}
        kept = {name: others for name, others in _renames(self._stored).items() if name in headers.values()}
        changes = repaired(self._as_filed, headers, self._spellings(headers))
        return changes | ({"renamedColumns": filed | kept} if "renamedColumns" in changes else {})

    def _with_other_headers(self) -> dict[str, Any]:
        """Steps keep their names. No header is taken from a column that the file gives it to."""
        renames = _renames(self._file)
        filed = [header for others in renames.values() for header in others]
        for name, base in self.places["renamedColumns"].items():
            known = [name, *filed, *_renames(base).get(name, ())]
            if added := [header for header in self._group(name) if not respelt(header, known)]:
                renames = with_rename(renames, name, added)
        return repaired(self._as_filed, {}, self._spellings({})) | ({"renamedColumns": renames} if renames else {})

    def _successor(self, name: str, base: Version) -> str:
        """The header that repairs have put in its place. A swap shows only in where each header is read."""
        now = _reads(self._stored)
        found = (now.get(spot, "") for spot, was in _reads(base).items() if respelt(name, [was]))
        return next((each for each in found if each in self._repaired_headers), self._group(name)[0])

    def _group(self, name: str) -> list[str]:
        """All of a column's headers, beginning with the one that the stored version uses."""
        groups = ([own, *others] for own, others in self._renames.items())
        return next((each for each in groups if respelt(name, each)), [name])

    def _same_column(self, name: str, base: Version) -> bool:
        if _renames(self._file).get(name) not in (None, _renames(base).get(name)):
            return False
        if not self._has_own_mappings:
            return True
        new, filed, now = self._successor(name, base), _reads(self._file), _reads(self._stored)
        is_taken_up = any(
            was != now.get(spot) == filed.get(spot) and filed.get(spot) in (name, new)
            for spot, was in _reads(base).items()
        )
        # A file that reads the new header as well means two columns by them.
        is_beside = find_column(new, _used(self._file)) and not find_column(new, _used(base))
        return bool(find_column(name, _used(self._file))) and not (is_taken_up or is_beside)

    def _same_format(self, column: str, base: Version) -> bool:
        before, now = (_reads(version).get((column, 0)) for version in (base, self._file))
        is_same_source = not (before and now) or find_header(now, [before], self._renames)
        return bool(is_same_source) and _formats(self._file, column) == _formats(base, column)

    def _same_option(self, option: str, base: Version) -> bool:
        now, before = self._file.first_read.file.as_json(), base.first_read.file.as_json()
        return all(now.get(each) == before.get(each) for each in (_SHEETS if option in _SHEETS else [option]))

    def _spellings(self, headers: dict[str, str]) -> dict[str, str]:
        known = {spelling for column_type in column_types.values() for spelling in column_type.spellings}
        columns = keyed_anew(dict.fromkeys(self.places["formats"], ""), headers)
        stored = {column: formats for column in columns if (formats := _formats(self._stored, column))}
        return {
            column: formats[0]
            for column, formats in stored.items()
            if formats[0] in known and formats != _formats(self._file, column)
        }


def _renames(version: Version) -> dict[str, list[str]]:
    return dict(version.document.get("renamedColumns", {}))


def _reads(version: Version) -> dict[tuple[str | int, int], str]:
    """The headers that a mapped pipeline reads, by the mapping or filter and their place in it."""
    if version.dialect != MappedPipeline.dialect:
        return {}
    document = MappedPipeline.parse(version.document)
    parts: list[tuple[str | int, Sequence[str | None]]] = [
        *((each.target, [each.source, *each.other_columns]) for each in document.mappings),
        *enumerate(each.file_columns for each in document.filters),
    ]
    return {(part, place): name for part, names in parts for place, name in enumerate(names) if name}


def _used(version: Version) -> list[str]:
    return list(dict.fromkeys(_reads(version).values()))


def _formats(version: Version, column: str) -> list[str]:
    """All that are stated for it, beginning with one that goes before the steps' own."""
    steps = version.parsed_definition.options_of(ConvertOptions).values()
    of_steps = (each.format for step in steps for each in step.conversions if each.column == column)
    return [format for format in (version.first_read.formats.get(column), *of_steps) if format]
