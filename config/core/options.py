"""The base of every typed document and set of options."""

from collections.abc import Iterable
from functools import cache
from typing import Annotated, Any, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, StringConstraints, ValidationError
from pydantic.alias_generators import to_camel

from config.core.errors import Fault, Invalid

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
    )

    @classmethod
    def parse(cls, data: object, path: str = "") -> Self:
        """Validate what a user sent. `path` is where it stands in their document."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise Invalid(*(Fault(path_of(item["loc"], path), _message(item)) for item in error.errors())) from None

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def path_of(location: Iterable[str | int], prefix: str = "") -> str:
    return (prefix + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)).lstrip(".")


def _message(error: Any) -> str:
    reworded = {
        "missing": "This is required.",
        "extra_forbidden": "This field is not known here.",
        "model_type": "This must be a JSON object.",
        "dict_type": "This must be a JSON object.",
        "too_short": "This list is too short: the least is {min_length}.",
        "too_long": "This list is too long: the most is {max_length:,}.",
        "string_pattern_mismatch": "This holds characters that are not allowed here.",
    }
    if error["type"] in reworded:
        return reworded[error["type"]].format_map(error.get("ctx", {}))
    message: str = error["msg"].removeprefix("Value error, ")
    return message if message.endswith((".", "?")) else f"{message}."
