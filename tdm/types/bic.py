from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.reading import ReadByValue
from tdm.types.standard_numbers import validated


@column_types.register("bic")
class Bic(ReadByValue[Options]):
    label = "BIC"

    def read(self, text: str) -> str:
        from stdnum import bic

        return validated(bic.validate, text, "BIC")
