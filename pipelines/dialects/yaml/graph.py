"""A file's steps into a definition. Every fault is collected, so that the file can be mended in one go."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush
from typing import Any

from config.core.errors import Fault, Faults, Invalid
from config.core.options import path_of
from config.core.registry import unknown_name
from config.core.words import quoted
from pipelines.dialects.yaml.actions.base import Action, actions
from pipelines.dialects.yaml.branch import Branch, step_of
from pipelines.dialects.yaml.filling import Filler
from pipelines.dialects.yaml.outline import MOST_STEPS, REFERENCE, Outline, StepOutline
from pipelines.dialects.yaml.places import Places
from pipelines.dialects.yaml.text import YamlText
from pipelines.dialects.yaml.writes import clashing, with_one_load_each
from pipelines.engine.definition import Definition, StepSpec
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.steps.base import steps

_ENDS = ("load", "completeness", "outliers", *(name for name, step in steps.items() if step.follows_a_load))


@dataclass
class _Step:
    path: str
    outline: StepOutline | None = None
    action: Action | None = None
    filler: Filler | None = None
    context: str | None = None
    needs: tuple[str, ...] = ()


class Graph:
    def __init__(self, text: YamlText, env: Mapping[str, str], secrets: Mapping[str, str] | None = None) -> None:
        """`env` is what the request or the command gives. It goes before the file's, and a step's before both."""
        self._text, self._faults, self._steps = text, Faults(text.faults), dict[str, _Step]()
        self._secrets, self.used_env = secrets, set[str]()
        self.outline = Outline(name="Unnamed", steps=None)
        with self._faults.at(""):
            self.outline = Outline.parse(text.data)
        own = text.data.get("env") if self.outline.steps is None else self.outline.env
        self._in_file = {name: str(value) for name, value in own.items()} if isinstance(own, dict) else {}
        self._env = self._in_file | dict(env)
        entries = list(self._entries(text.data.get("steps")))
        self._steps = {name: _Step(path) for name, path, _ in entries}
        for place, (name, path, given) in enumerate(entries):
            with self._faults.at(path):
                self._outline(self._steps[name], given, name, entries[place - 1][0] if place else None)

    def definition(self, places: Places, error_threshold: float) -> Definition:
        specs: dict[str, StepSpec] = {}
        branches: dict[str, Branch] = {}
        for name in self._ordered():
            step = self._steps[name]
            if step.outline and step.action and step.filler:
                # After a fault, rows of no real step stand in, so that later steps show their own faults too.
                before = branches.get(step.context or "")
                table = getattr(branches.get(step.outline.table_metadata or step.context or ""), "table", None)
                rows = before.rows if before else step.context

                def rows_of(other: str) -> str:
                    return branches[other].input if other in branches else other

                branch = Branch(name, rows, table, specs, places, step.filler, rows_of)
                with self._faults.at(f"{step.path}.options"):
                    step.action.add_to(branch)
                    branches[name] = branch
        for later, first in clashing(list(specs.values())):
            cause = f'The step "{step_of(first)}" writes to this table too, and only an append can follow an append'
            fix = "Bring the rows together with TRANSFORM_UNION, and write them once."
            self._faults.append(Fault(self._steps[step_of(later)].path, f"{cause} or an overwrite. {fix}"))
        kept = [] if self._faults else self._leading_to_a_write(specs)
        if not self._faults:
            with self._faults.at("steps"):
                return Definition.parse({"steps": with_one_load_each(kept), "errorThreshold": error_threshold})
        raise self._text.refusal(self._faults)

    def _entries(self, given: Any) -> Iterator[tuple[str, str, Any]]:
        if not isinstance(given, dict | list) or not 0 < len(given) <= MOST_STEPS:
            self._faults.append(Fault("steps", f"Give from 1 to {MOST_STEPS:,} steps, as a mapping or a list."))
            return
        taken: set[str] = set()
        for key, step in given.items() if isinstance(given, dict) else enumerate(given):
            path, name = path_of(["steps", key]), key if isinstance(key, str) else None
            if name is None and isinstance(step, dict) and [type(value) for value in step.values()] == [dict]:
                ((name, step),) = step.items()
                path += f".{name}"
            name = str(name or (step.get("name") if isinstance(step, dict) else "") or "").strip()
            if not name or name in taken:
                self._faults.append(Fault(path, f'Two steps are named "{name}".' if name else "A step needs a name."))
            else:
                taken.add(name)
                yield name, path, step

    def _outline(self, step: _Step, given: Any, name: str, above: str | None) -> None:
        outline = step.outline = StepOutline.parse({"name": name} | given if isinstance(given, dict) else given)
        step.context = outline.context or (above if outline.is_successor else None)
        options = outline.options or {}
        named = [("context", outline.context), ("table_metadata", outline.table_metadata), *_references(options)]
        for path, other in named:
            if other is not None and other not in self._steps:
                self._faults.append(Fault(f"{step.path}.{path}", unknown_name("step", other, list(self._steps))))
        step.needs = tuple(each for each in (step.context, *(other for _, other in named)) if each in self._steps)
        if outline.action not in actions:
            raise Invalid.at("action", unknown_name("action", outline.action.upper(), list(actions)))
        model, own = actions[outline.action], outline.env or {}
        step.filler = Filler(self._env | own, frozenset(self._in_file | own), self._secrets, self.used_env)
        filled = step.filler.filled({key: options[key] for key in options if key not in model.fills_itself}, "options")
        step.action = model.parse(options | filled, "options")

    def _ordered(self) -> list[str]:
        """Each after those that it needs, and otherwise as they are written."""
        places, order = {name: place for place, name in enumerate(self._steps)}, []
        sorter = TopologicalSorter({name: step.needs for name, step in self._steps.items()})
        try:
            sorter.prepare()
        except CycleError as error:
            cycle = list(dict.fromkeys(error.args[1]))
            message = f"The steps {quoted(cycle)} wait for each other." if cycle[1:] else "This step waits for itself."
            self._faults.append(Fault(self._steps[cycle[0]].path, message))
        ready: list[tuple[int, str]] = []
        while sorter.is_active():
            for name in sorter.get_ready():
                heappush(ready, (places[name], name))
            order.append(heappop(ready)[1])
            sorter.done(order[-1])
        return order

    def _leading_to_a_write(self, specs: dict[str, StepSpec]) -> list[StepSpec]:
        """As in Spark, other steps do nothing: they would reject rows that are written. Checks of a write stay."""
        written = {name for name, spec in specs.items() if isinstance(spec.options, LoadOptions)}
        for name, spec in specs.items():
            written.update([name] if written.intersection(spec.inputs) else ())
        kept = {name for name in written if specs[name].type in _ENDS}
        for name, spec in reversed(specs.items()):
            kept.update(spec.inputs if name in kept else ())
        for name, spec in specs.items():
            if not spec.inputs and name not in kept:
                self._faults.append(Fault(self._steps[name].path, "The rows of this step lead to no write."))
        if not specs:
            self._faults.append(Fault("steps", "A pipeline needs a step that reads, and one that writes."))
        return [spec for name, spec in specs.items() if name in kept]


def _references(options: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in options.items():
        for place, item in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(item, str) and (found := REFERENCE.fullmatch(item.strip())):
                yield path_of(["options", key, *([] if place is None else [place])]), found[1]
