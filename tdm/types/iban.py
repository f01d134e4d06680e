from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.reading import ReadByValue
from tdm.types.standard_numbers import validated


@column_types.register("iban")
class Iban(ReadByValue[Options]):
    label = "IBAN"

    def read(self, text: str) -> str:
        from stdnum import iban

        return validated(iban.validate, text.upper().removeprefix("IBAN").lstrip(":"), "IBAN")
