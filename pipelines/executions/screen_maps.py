"""The screen map that comes with an execution, for an imported pipeline whose `mappingSource` is "custom"."""

from collections import defaultdict
from pathlib import Path

from config.core.errors import Conflict, HeadraceError, Invalid
from config.core.options import Options
from config.web.api.parsers import parse_json, storable_object
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MB
from pipelines.engine.definition import Definition
from pipelines.engine.steps.screens import ScreenMap, ScreenOptions
from pipelines.models import Execution
from pipelines.samples import read_sample


class WithScreenMap(Options):
    screen_map: ScreenMap | None = None


def read_screen_map(path: Path, name: str) -> ScreenMap | None:
    """A JSON object, or any table with the columns "screen" and "field"."""
    if path.stat().st_size > MB:
        raise Invalid.at("file", "A mapping file can have at most 1 MB.")
    try:
        screens = parse_json(path.read_bytes())
    except ValueError:
        screens = None
    if not isinstance(screens, dict):
        cells = read_sample(path, name, ReadOptions(expected_columns=["screen", "field"]), None, count=False).cells
        titles = {column.strip().casefold(): column for column in cells.columns}
        if not {"screen", "field"} <= titles.keys():
            raise Invalid.at("file", 'A mapping file has the columns "screen" and "field".')
        screens = defaultdict(list)
        for screen, field in zip(cells[titles["screen"]], cells[titles["field"]], strict=True):
            screens[(screen or "").strip()].append((field or "").strip())
    return WithScreenMap.parse({"screenMap": storable_object(screens)}).screen_map


def give_screen_map(execution: Execution, screens: ScreenMap) -> None:
    if not _wanting(execution.version.parsed_definition):
        raise Invalid.at("screenMap", 'Only a pipeline with "mappingSource": "custom" takes one.')
    if not Execution.unscoped.filter(pk=execution.pk).exclude(status="running").update(screen_map=screens):
        raise Conflict("running", "The delivery is running already.", "Wait for it.")


def definition_of(execution: Execution) -> Definition:
    """One that brought no map, as on a schedule, takes the last that was given."""
    definition = execution.version.parsed_definition
    if not (wanting := _wanting(definition)):
        return definition
    given = execution.pipeline.executions.filter(screen_map__isnull=False).order_by("-number")
    screens = execution.screen_map or given.values_list("screen_map", flat=True).first()
    if not screens:
        fix = "Run it again with one: the delivery is kept."
        raise HeadraceError("screen_map_missing", "The pipeline expects a mapping file with its execution.", fix)
    filled = {"options": ScreenOptions(screens=screens)}
    steps = [step.model_copy(update=filled) if step.name in wanting else step for step in definition.steps]
    return definition.model_copy(update={"steps": steps})


def _wanting(definition: Definition) -> list[str]:
    return [name for name, options in definition.options_of(ScreenOptions).items() if options.screens is None]
