"""What an action is: its options, and the steps that it adds to the definition."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from config.core.errors import Invalid
from config.core.registry import Registry
from pipelines.dialects.yaml.branch import Branch
from pipelines.dialects.yaml.outline import REFERENCE, YamlOptions
from pipelines.engine.schema import SourceName
from pipelines.engine.sql.syntax import column_sql, parse_type, written

T = TypeVar("T")


def _step_name(reference: str) -> str:
    if not (found := REFERENCE.fullmatch(reference.strip())):
        raise ValueError("Refer to a step like this: ((step:Name)).")
    return found[1]


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


StepReference = Annotated[str, AfterValidator(_step_name)]
OneOrMore = Annotated[
    list[T], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=list[Any] | str | int)
]
Columns = OneOrMore[SourceName]


class Action(YamlOptions):
    fills_itself: ClassVar[tuple[str, ...]] = ()
    """The options whose placeholders are left for it to fill, since they may hold credentials."""

    def add_to(self, branch: Branch) -> None:
        raise NotImplementedError

    def exactly_one_of(self, first: str, second: str) -> None:
        if (getattr(self, first) is None) == (getattr(self, second) is None):
            raise ValueError(f"Give either {first} or {second}.")


@contextmanager
def faults_at(path: str) -> Iterator[None]:
    """For SQL, whose faults show in steps and options that the file does not have."""
    try:
        yield
    except ValueError as error:
        raise Invalid.at(path, str(error)) from None
    except Invalid as error:
        raise Invalid.at(path, error.faults[0].message) from None


def casts(types: dict[str, str]) -> dict[str, str]:
    return {name: f"CAST({column_sql(name)} AS {written(parse_type(type))})" for name, type in types.items()}


actions: Registry[type[Action]] = Registry("action", "pipelines.dialects.yaml.actions")
