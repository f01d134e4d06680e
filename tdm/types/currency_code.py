from functools import cache

from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.currency_marks import CURRENCIES
from tdm.types.reading import BadCell, ReadByValue, unaccented

_SHARED_NAMES = {"dollar", "dollars", "peso", "pesos", "franc", "francs", "fr", "fr."} | {
    unaccented(mark) for mark, codes in CURRENCIES.items() if len(codes) > 1
}


@column_types.register("currency_code")
class CurrencyCode(ReadByValue[Options]):
    label = "Currency"

    def read(self, text: str) -> str:
        name = " ".join(unaccented(text).split())
        if name in _SHARED_NAMES:
            raise BadCell("Several currencies are written like this. Write the code, such as USD.")
        if code := _codes().get(name) or _codes().get(name.removesuffix("s") if len(name) > 4 else ""):
            return code
        raise BadCell("This is not a currency code such as USD or EUR.")


@cache
def _codes() -> dict[str, str]:
    import pycountry
    from babel import Locale

    current = {currency.alpha_3: currency.name for currency in pycountry.currencies}
    everyday = Locale("en").currencies  # It also has the withdrawn currencies, which old records need.
    names = {unaccented(name): code for code in current for name in (current[code], everyday.get(code, code))}
    marks = {unaccented(mark): min(codes) for mark, codes in CURRENCIES.items() if len(codes) == 1}
    return names | marks | {code.lower(): code for code in {*current, *everyday}}
