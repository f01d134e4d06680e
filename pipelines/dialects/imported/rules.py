"""The import format's rules, each as an engine step."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal

from pydantic import Field

from config.core.errors import Invalid
from config.core.options import Options
from config.core.registry import unknown_name
from config.core.storage_types import Storage
from pipelines.dialects.imported.params import canonical
from pipelines.dialects.imported.parts import Names
from pipelines.engine.schema import SourceName
from pipelines.engine.steps.check import CheckOptions, ColumnCheck
from pipelines.engine.steps.convert import Conversion, ConvertOptions
from pipelines.engine.steps.deduplicate import KeyOptions
from pipelines.engine.steps.pad import Padding
from tdm.checks import Bound, Check, Pattern
from tdm.types.base import column_types

Translated = tuple[str, Options | dict[str, Any]]
"""A step's type and options."""
Translator = Callable[[str, dict[str, Any]], Translated]
"""Takes the rule's field and params. The paths of its faults start inside the params."""


def _conversion(type: str) -> Translator:
    def translate(field: str, params: dict[str, Any]) -> Translated:
        column_type, options = column_types[type], {name: params[name] for name in params if name != "format"}
        column_type.options_model.parse(options)
        conversion = Conversion.parse(
            {"column": field, "type": type, "typeOptions": options, "format": params.get("format")}
        )
        return "convert", ConvertOptions(conversions=[conversion])

    return translate


def _text_step(type: str, params_model: type[Options] = Options, **fixed: Any) -> Translator:
    return lambda field, params: (type, params_model.parse(params).as_json() | fixed | {"column": field})


class _Reported(Options):
    message: str | None = None
    level: Literal["error", "warning"] = "error"


class _Regex(_Reported):
    pattern: Pattern


class _Range(_Reported):
    min: Bound | None = None
    max: Bound | None = None


def _check(params_model: type[_Reported], **fixed: Any) -> Translator:
    def translate(field: str, params: dict[str, Any]) -> Translated:
        check = Check.parse(params_model.parse(params).as_json() | fixed)
        if not check.has_rules:
            raise Invalid.at("", "Give a min, a max or both.")
        if all(not isinstance(bound, str) for bound in (check.min, check.max)):
            try:
                check.verify(field, {field: Storage.DECIMAL})
            except ValueError as error:
                raise Invalid.at("", str(error)) from None
        return "check", CheckOptions(checks=[ColumnCheck(column=field, check=check)])

    return translate


class _Length(_Reported):
    length: int = Field(ge=1, strict=True)


def _length(name: str) -> Translator:
    def translate(field: str, params: dict[str, Any]) -> Translated:
        given = _Length.parse(params)
        return _check(_Reported, **{name: given.length})(field, given.model_dump(exclude={"length"}))

    return translate


class _Deduplicate(Options):
    key_fields: Names = []
    keep: Literal["first"] = "first"


class _Judged(Options):
    action: Literal["warn", "flag", "reject"] | None = None
    level: Literal["error", "warning"] | None = None

    def level_or(self, default: str) -> str:
        return self.level or {"warn": "warning", "flag": "warning", "reject": "error", None: default}[self.action]


class _Outliers(_Judged):
    method: Literal["iqr", "zscore"] = "iqr"
    threshold: float | None = Field(None, gt=0)


def _outliers(field: str, params: dict[str, Any]) -> Translated:
    given = _Outliers.parse(params)
    options = {"column": field, "method": given.method, "threshold": given.threshold}
    return "outliers", options | {"level": given.level_or("warning")}


class _Completeness(_Judged):
    threshold: Decimal = Field(Decimal(1), ge=0, le=100)


def _completeness(field: str, params: dict[str, Any]) -> Translated:
    given = _Completeness.parse(params)
    percent = given.threshold * 100 if given.threshold <= 1 else given.threshold
    return "completeness", {"column": field, "leastPercent": float(percent), "level": given.level_or("error")}


TRANSFORM_RULES: dict[str, Translator] = {
    "to_integer": _conversion("integer"),
    "to_string": _conversion("string"),
    "to_decimal": _conversion("decimal"),
    "to_date": _conversion("date"),
    "to_boolean": _conversion("boolean"),
    "pad_trim": _text_step("pad", Padding),
    "uppercase": _text_step("letter_case", case="upper"),
    "lowercase": _text_step("letter_case", case="lower"),
    "trim": _text_step("trim"),
}
VALIDATE_RULES: dict[str, Translator] = {
    "not_null": _check(_Reported, required=True),
    "regex": _check(_Regex),
    "range": _check(_Range),
    "min_length": _length("minLength"),
    "max_length": _length("maxLength"),
    "email": _conversion("email"),
}
QUALITY_RULES: dict[str, Translator] = {
    "outlier_detection": _outliers,
    "completeness_check": _completeness,
    "deduplicate": lambda field, params: (
        "deduplicate",
        KeyOptions(keys=_Deduplicate.parse(params).key_fields or [field]),
    ),
}


class Rule(Options):
    field: SourceName
    rule: str
    params: dict[str, Any] | None = None

    def translate(self, rules: dict[str, Translator]) -> Translated:
        if self.rule not in rules:
            raise Invalid.at("rule", unknown_name("rule", self.rule, list(rules)))
        try:
            return rules[self.rule](self.field, canonical(self.rule, self.params or {}))
        except Invalid as error:
            raise error.under("params") from None
