from functools import cached_property

import polars as pl
from pydantic import Field, field_validator

from pipelines.engine.steps.base import steps
from pipelines.engine.steps.transformation import ColumnOptions, Rewritten, Settings, ShortText, Transformation
from pipelines.engine.texts import folded


def _by_folded(values: dict[str, str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for key, (old, new) in zip(folded(pl.Series(list(values))), values.items(), strict=True):
        if pairs.setdefault(key, new) != new:
            raise ValueError(f'"{old}" is listed twice, with different results. Letter case makes no difference.')
    return pairs


class ValuePairs(Settings):
    values: dict[ShortText, ShortText] = Field(
        min_length=1,
        max_length=10_000,
        title="Values",
        description="Letter case and outer spaces make no difference. Other values stay as they are.",
    )

    @field_validator("values")
    @classmethod
    def _no_contradictions(cls, values: dict[str, str]) -> dict[str, str]:
        _by_folded(values)
        return values


class ValueMappingOptions(ValuePairs, ColumnOptions):
    pass


@steps.register("value_mapping")
class ValueMapping(Transformation[ValueMappingOptions]):
    label = "Map values"
    settings_model, options_model = ValuePairs, ValueMappingOptions

    @cached_property
    def _pairs(self) -> dict[str, str]:
        return _by_folded(self.options.values)

    def rewrite(self, text: pl.Series, batch: pl.DataFrame) -> Rewritten:
        new = folded(text).fill_null("").replace_strict(self._pairs, default=None, return_dtype=pl.String)
        return Rewritten(new.zip_with(new.is_not_null(), text), edited=new.is_not_null())
