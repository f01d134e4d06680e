import re
from functools import cache
from typing import Annotated

from pydantic import AfterValidator

from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.reading import BadCell, ReadByValue, unaccented

_LANGUAGES = "en de fr es it pt pt_PT nl sv da nb fi pl cs ro hu tr ru uk el id ar he ja ko zh zh_Hant"
_NOT_AVAILABLE = re.compile(r"n\W+a\W*", re.IGNORECASE)  # A bare NA is Namibia.
_ALIASES = {
    "AE": "UAE, Emirates",
    "BA": "Bosnia",
    "CD": "DRC, DR Congo, Democratic Republic of the Congo, Democratic Republic of Congo",
    "CG": "Republic of Congo",
    "CI": "Ivory Coast",
    "CN": "PRC, Mainland China",
    "CV": "Cape Verde",
    "DE": "BRD, Bundesrepublik Deutschland",
    "GB": "UK, Great Britain, Britain, England, Scotland, Wales, Northern Ireland, Großbritannien",
    "GR": "EL",
    "IE": "Republic of Ireland",
    "KR": "Republic of Korea, Korea South",
    "MK": "Macedonia",
    "MM": "Myanmar, Burma",
    "MO": "Macau",
    "NL": "Holland",
    "PS": "Palestine",
    "SA": "KSA",
    "SZ": "Swaziland",
    "TL": "East Timor",
    "TR": "Turkey",
    "US": "America, EE. UU., Estados Unidos de América, Vereinigte Staaten von Amerika",
    "VA": "Vatican, Holy See",
    "XK": "XK, XKX, Kosovo",  # Not in ISO 3166, but the code that banks and the EU use.
}


@column_types.register("country")
class Country(ReadByValue[Options]):
    label = "Country"

    def read(self, text: str) -> str:
        name = "" if _NOT_AVAILABLE.fullmatch(text) else _plain(text)
        # The other languages take a while to load, and most columns never need them.
        if code := _codes_and_english_names().get(name) or _local_names().get(name):
            return code
        raise BadCell("This is not the name or the code of one country.")


def _known_code(code: str) -> str:
    if _codes_and_english_names().get(code.lower()) != code.upper():
        raise ValueError(f'"{code}" is not a two-letter country code such as US or DE.')
    return code.upper()


CountryCode = Annotated[str, AfterValidator(_known_code)]


def _plain(name: str) -> str:
    words = unaccented(name).replace("&", " and ").replace(".", " ").replace("-", " ").split()
    joined = "".join("st" if word == "saint" else word for word in words if word != "the")
    return "".join(character for character in joined if character not in ",'’()")


@cache
def _codes_and_english_names() -> dict[str, str]:
    import pycountry

    fields = ("alpha_2", "alpha_3", "numeric", "name", "official_name", "common_name")
    names = {getattr(country, field, ""): country.alpha_2 for country in pycountry.countries for field in fields}
    names |= {alias: code for code, aliases in _ALIASES.items() for alias in aliases.split(", ")}
    return {_plain(name): code for name, code in names.items() if _plain(name)}


@cache
def _local_names() -> dict[str, str]:
    from babel import Locale

    countries = set(_codes_and_english_names().values())
    codes: dict[str, set[str]] = {}
    for language in _LANGUAGES.split():
        for code, name in Locale.parse(language).territories.items():
            if code in countries:
                codes.setdefault(_plain(name), set()).add(code)
    return {name: min(meanings) for name, meanings in codes.items() if len(meanings) == 1}
