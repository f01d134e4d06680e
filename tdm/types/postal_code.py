import polars as pl
from pydantic import Field

from config.core.options import Options
from tdm.types.base import Spelling, column_types
from tdm.types.country import CountryCode
from tdm.types.patterned import Patterned

_ANYWHERE = "[A-Z0-9]{2,10}(?:[ -][A-Z0-9]{1,5}){0,2}"


class PostalCodeOptions(Options):
    country: CountryCode | None = Field(
        None, title="Country", description="A code such as US or DE. Without it, any country's form is accepted."
    )


@column_types.register("postal_code")
class PostalCode(Patterned[PostalCodeOptions]):
    label = "Postal code"
    options_model = PostalCodeOptions
    pattern = f"^{_ANYWHERE}$"
    message = "This is not a postal code."

    def __init__(self, options: PostalCodeOptions, spelling: Spelling | None = None) -> None:
        super().__init__(options, spelling)
        rules = _rules(options.country) if options.country else {}
        if "zip" in rules:
            self.pattern = "^(?:{})$".format(rules["zip"].replace(r"\d", "[0-9]"))
            example = rules.get("zipex", "").split(",")[0]
            self.message = f"This is not a postal code of {options.country}{example and f', such as {example}'}."

    def is_valid(self, text: pl.Series) -> pl.Series:
        return super().is_valid(text) & text.str.contains("[0-9]")

    def mended(self, text: pl.Series) -> pl.Series:
        return super().mended(text.str.to_uppercase().str.replace_all(r"\s+", " "))


def _rules(country: str) -> dict[str, str]:
    from i18naddress import load_validation_data  # type: ignore[import-untyped]

    rules: dict[str, str] = load_validation_data(country.lower())[country]
    return rules
