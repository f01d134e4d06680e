import polars as pl

from config.core.frames import only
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

_GLANCED_CELLS = 50


@column_types.register("boolean")
class Boolean(ReadByValue[Options]):
    label = "Yes or no"
    storage = Storage.BOOLEAN
    dtype = pl.Boolean

    def first_try(self, text: pl.Series) -> pl.Series:
        """A column has two words as a rule, and comparing with them is quicker than looking each cell up."""
        words = {_meaning(word): word for word in set(text.head(_GLANCED_CELLS).to_list()) if word}
        yes, no = (text == words.get(meaning, usual) for meaning, usual in ((True, "true"), (False, "false")))
        return only(yes | no, yes)

    def read(self, text: str) -> bool:
        if (meaning := _meaning(text)) is None:
            raise BadCell("This is neither yes nor no. Write yes or no, true or false, or 1 or 0.")
        return meaning


def _meaning(text: str) -> bool | None:
    return _MEANINGS.get(unaccented(text).removesuffix("\ufe0f"))
