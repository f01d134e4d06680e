"""HEADRACE_<STEP>: an action for each step of the engine, with that step's own options."""

from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from pipelines.dialects.yaml.actions.base import Action, StepReference, actions
from pipelines.dialects.yaml.branch import Branch
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.steps.ask_api import AskApiOptions
from pipelines.engine.steps.base import steps
from pipelines.engine.steps.read import ReadOptions

PREFIX = "HEADRACE_"


class OwnStep(Action):
    model_config = ConfigDict(extra="allow")
    step_type: ClassVar[str]

    other_inputs: list[StepReference] = Field([], description="Those after the first.")

    def add_to(self, branch: Branch) -> None:
        step, given = steps[self.step_type], self.model_extra or {}
        options: Any = step.options_model.parse(given)
        if isinstance(options, ReadOptions | AskApiOptions):
            options = branch.places.read(options)
        elif isinstance(options, LoadOptions):
            options = branch.places.load(branch.places.named(options.connector, "output", "connector"), given)
        first = [] if 0 in step.input_counts else [branch.input]
        branch.add(self.step_type, options, [*first, *map(branch.rows_of, self.other_inputs)])


for _name in steps:
    actions.register(PREFIX + _name.upper())(
        type(f"Own_{_name}", (OwnStep,), {"step_type": _name, "__module__": __name__})
    )
