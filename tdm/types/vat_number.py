import re

from pydantic import Field

from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.country import CountryCode
from tdm.types.reading import BadCell, ReadByValue
from tdm.types.standard_numbers import validated


class VatNumberOptions(Options):
    country: CountryCode | None = Field(
        None, title="Default country", description="A code such as DE, for numbers that do not start with one."
    )


@column_types.register("vat_number")
class VatNumber(ReadByValue[VatNumberOptions]):
    label = "VAT number"
    options_model = VatNumberOptions

    def read(self, text: str) -> str:
        from stdnum import vatin

        if not text[:2].isalpha() and any(character.isdigit() for character in text):
            if not self.options.country:
                raise BadCell("This has no country. Start it with one, as in DE136695976.")
            text = self.options.country + text
        # Greece's prefix is not its country code.
        return re.sub("^GR", "EL", validated(vatin.validate, text, "VAT number"))
