import re

from pydantic import Field

from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.country import CountryCode
from tdm.types.reading import BadCell, ReadByValue

_NOT_A_NUMBER = "This is not a phone number that can exist."
# The library skips any words before a number, cuts off a second number, and dials letters.
_ONE_NUMBER = re.compile(r"(?:tel[.:]*\s*)?'?([+＋\d\s().\-/‐‑–]+)", re.IGNORECASE)
_EXTENSION = re.compile(r"\d\W*(?:x|ext|extension|#)\W*\d+$", re.IGNORECASE)


class PhoneOptions(Options):
    region: CountryCode | None = Field(
        None, title="Default country", description="A code such as US or DE, for numbers without a country code."
    )


@column_types.register("phone")
class Phone(ReadByValue[PhoneOptions]):
    label = "Phone number"
    options_model = PhoneOptions

    def read(self, text: str) -> str:
        import phonenumbers

        match = _ONE_NUMBER.fullmatch(text)
        if not match:
            has_extension = _EXTENSION.search(text)
            raise BadCell("This has an extension, which would be lost." if has_extension else _NOT_A_NUMBER)
        written, region = match[1], self.options.region
        try:
            number = phonenumbers.parse(written if region else re.sub("^00", "+", written), region)
        except phonenumbers.NumberParseException:
            if not region and "+" not in written and len(written) > 6:
                raise BadCell("This has no country code. Start it with one, such as +1 or +44.") from None
            raise BadCell(_NOT_A_NUMBER) from None
        if number.extension or not phonenumbers.is_valid_number(number):
            raise BadCell(_NOT_A_NUMBER)
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
