import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import column_types
from tdm.types.reading import BadCell, ReadByValue, unaccented

_YES = (
    "true t yes y 1 1.0 on x checked enabled ✓ ✔ ☑ ✅ ja j wahr waar oui vrai si sim verdadero verdadeiro vero "
    "sant sand kylla tosi tak prawda ano igen da evet да так истина ναι はい 是 예"
)
_NO = (
    "false f no n 0 0.0 off unchecked disabled ☐ ❌ nein falsch nee onwaar non faux nao falso nej nei falskt falsk "
    "usant ei epatosi nie fałsz ne nem nu hayir нет ні ложь οχι いいえ 否 아니요"
)
_MEANINGS = dict.fromkeys(unaccented(_YES).split(), True) | dict.fromkeys(unaccented(_NO).split(), False)

_USUAL = ["true", "false", "True", "False", "TRUE", "FALSE", "1", "0", "yes", "no", "Yes", "No", "Y", "N", "t", "f"]
_USUAL_WORDS = pl.Enum(_USUAL)
_USUAL_MEANINGS = pl.Series([_MEANINGS[word.lower()] for word in _USUAL])


@column_types.register("boolean")
class Boolean(ReadByValue[Options]):
    label = "Yes or no"
    storage = Storage.BOOLEAN
    dtype = pl.Boolean

    def first_try(self, text: pl.Series) -> pl.Series:
        return _USUAL_MEANINGS[text.cast(_USUAL_WORDS, strict=False).to_physical().cast(pl.UInt32)]

    def read(self, text: str) -> bool:
        meaning = _MEANINGS.get(unaccented(text).removesuffix("\ufe0f"))
        if meaning is None:
            raise BadCell("This is neither yes nor no. Write yes or no, true or false, or 1 or 0.")
        return meaning
