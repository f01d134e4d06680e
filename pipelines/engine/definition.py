"""The one form of a pipeline that the engine runs: a graph of named, typed steps."""

from collections.abc import Iterable
from typing import Any, Self, TypeVar

from pydantic import Field, SerializeAsAny, model_validator

from config.core.options import Options
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.load import LoadOptions

OptionsT = TypeVar("OptionsT", bound=Options)


class StepSpec(Options):
    name: str
    type: str
    inputs: list[str] = []
    options: SerializeAsAny[Options]

    @model_validator(mode="before")
    @classmethod
    def _typed_options(cls, data: dict[str, Any]) -> dict[str, Any]:
        model = steps[steps.known(data["type"])].options_model
        return data | {"options": model.model_validate(data.get("options", {}))}


class Definition(Options):
    steps: list[StepSpec] = Field(min_length=1)
    """Each after its inputs, which rules out cycles."""
    error_threshold: float = Field(0, ge=0, le=100)

    @model_validator(mode="after")
    def _is_a_graph(self) -> Self:
        earlier: set[str] = set()
        for step in self.steps:
            if step.name in earlier:
                raise ValueError(f'Two steps are named "{step.name}".')
            if not earlier.issuperset(step.inputs):
                raise ValueError(f'Step "{step.name}" reads from a step that does not come before it.')
            if len(step.inputs) not in steps[step.type].input_counts:
                raise ValueError(f'Step "{step.name}" cannot take {len(step.inputs)} inputs.')
            earlier.add(step.name)
        return self

    @model_validator(mode="after")
    def _one_load_for_each_table(self) -> Self:
        # Reading back could not tell their rows apart.
        tables = [(load.connector, load.schema_name, load.table_name) for load in self.options_of(LoadOptions).values()]
        if len(set(tables)) < len(tables):
            raise ValueError("Two steps load into the same table.")
        return self

    def options_of(self, model: type[OptionsT]) -> dict[str, OptionsT]:
        """The options of all steps of one type, by the step's name."""
        return {step.name: step.options for step in self.steps if isinstance(step.options, model)}

    def with_ancestors(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        for step in reversed(self.steps):
            found.update(step.inputs if step.name in found else ())
        return found

    def only_consulted(self) -> set[str]:
        """The steps whose rows lead nowhere but into tables that are looked up."""
        consulted: set[str] = set()
        used: set[str] = set()
        for step in reversed(self.steps):
            is_consulted = (
                step.name in consulted and step.name not in used and not isinstance(step.options, LoadOptions)
            )
            used.update(() if is_consulted else [step.name])
            own = 0 if is_consulted else 1 if steps[step.type].only_consults_other_inputs else len(step.inputs)
            used.update(step.inputs[:own])
            consulted.update(step.inputs[own:])
        return consulted - used


class Chain:
    """Builds steps that each read from the one before."""

    def __init__(self) -> None:
        self.steps: list[StepSpec] = []

    def add(self, name: str, type: str, options: Options | dict[str, Any]) -> None:
        inputs = [step.name for step in self.steps[-1:]]
        self.steps.append(StepSpec.model_validate({"name": name, "type": type, "inputs": inputs, "options": options}))
