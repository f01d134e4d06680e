"""The base of every typed document and set of options."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel

from config.core.errors import Fault, Invalid
from config.core.faults import placed

# Spelt out, since the tools that read the OpenAPI document do not all know Unicode classes.
_NO_CONTROLS = r"^[^\x00-\x1f\x7f-\x9f]*$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=_NO_CONTROLS)]


@cache
def time_zones() -> list[str]:
    return sorted(available_timezones() - {"localtime"})


def _known_zone(name: str) -> str:
    if name not in time_zones():
        raise ValueError(f'There is no time zone "{name}". Write it like Europe/Berlin.')
    return name


TimeZone = Annotated[str, AfterValidator(_known_zone)]


class Options(BaseModel):
    """camelCase in JSON, snake_case in Python."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",  # A misspelt key must not pass as "use the default".
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        defer_build=True,  # A command uses few of the hundreds that there are.
    )

    @classmethod
    def build_all(cls) -> None:
        """Build this model and those derived from it now, rather than on first use."""
        cls.model_rebuild(raise_errors=False)
        for derived in cls.__subclasses__():
            derived.build_all()

    @classmethod
    def parse(cls, data: object, path: str = "") -> Self:
        """Validate what a user sent. `path` is where it stands in their document."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            faults = (placed(item, cls) for item in error.errors())
            raise Invalid(*(Fault(path_of(location, path), message) for location, message in faults)) from None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def path_of(location: Iterable[str | int], prefix: str = "") -> str:
    return (prefix + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)).lstrip(".")
