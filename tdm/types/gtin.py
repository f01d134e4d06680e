from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.reading import ReadByValue
from tdm.types.standard_numbers import validated


@column_types.register("gtin")
class Gtin(ReadByValue[Options]):
    label = "Product code (GTIN, EAN, UPC)"

    def read(self, text: str) -> str:
        from stdnum import ean

        return validated(ean.validate, text, "GTIN")
