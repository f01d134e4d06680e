"""What an action builds on: the result of the step before it, and the steps of the definition so far."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from config.core.errors import Invalid
from config.core.options import Options
from pipelines.dialects.yaml.filling import Filler
from pipelines.dialects.yaml.places import Places
from pipelines.dialects.yaml.table_definition import TableDefinition
from pipelines.engine.definition import StepSpec
from pipelines.engine.steps.base import steps


@dataclass
class Branch:
    name: str
    rows: str | None
    """The step of the definition that gives the rows."""
    table: TableDefinition | None
    specs: dict[str, StepSpec]
    """Shared by all branches."""
    places: Places
    filler: Filler
    rows_of: Callable[[str], str]
    """Of another step of the file."""
    parts: int = 0

    @property
    def input(self) -> str:
        if self.rows is None:
            raise Invalid.at(
                "", "This step has no rows to work on. Put it below a step that has, or give it a context."
            )
        return self.rows

    def add(self, type: str, options: Options | dict[str, Any], inputs: Iterable[str] | None = None) -> str:
        """By default it takes the rows so far. The names in a file hold no brackets, so these never clash."""
        step, self.parts = steps[type], self.parts + 1
        name = self.name if self.parts == 1 else f"{self.name} ({self.parts}: {step.label.lower()})"
        inputs = [self.input] if inputs is None else list(inputs)
        if len(inputs) not in step.input_counts:
            raise Invalid.at("", f"This step cannot take {len(inputs)} inputs.")
        parsed = options if isinstance(options, Options) else step.options_model.parse(options)
        self.specs[name] = StepSpec.model_validate({"name": name, "type": type, "inputs": inputs, "options": parsed})
        self.rows = name
        return name

    def compute(self, expressions: dict[str, str], **more: Any) -> None:
        if expressions:
            columns = [{"name": name, "expression": expression} for name, expression in expressions.items()]
            self.add("compute", {"columns": columns, **more})


def step_of(part: str) -> str:
    """The step of the file that added this one to the definition."""
    return part.partition(" (")[0]
