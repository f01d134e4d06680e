import polars as pl

from config.core.frames import only
from config.core.options import Options
from tdm.types.base import column_types
from tdm.types.patterned import Patterned

_LETTER = r"[[a-zA-Z]\x{c0}-\x{1fff}\x{3040}-\x{d7ff}--\s]"
_LABEL = rf"[{_LETTER}0-9_]+(?:-+[{_LETTER}0-9_]+)*"
_DOMAIN = rf"(?:{_LABEL}\.)+(?:{_LETTER}{{2,}}|xn--[a-z0-9-]+)"
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1?[0-9]{1,2})"
_HOST = rf"(?:{_DOMAIN}\.?|localhost|{_OCTET}(?:\.{_OCTET}){{3}}|\[[0-9a-fA-F]*:[0-9a-fA-F:.]+\])"
_PORT_AND_PATH = r"(?::[0-9]{1,5})?(?:[/?#][^\s\p{Cc}<>\x22]*)?$"


@column_types.register("url")
class Url(Patterned[Options]):
    label = "Web address"
    pattern = rf"^(?i:https?|ftps?)://(?:[^\s\p{{Cc}}/?#@\\]+@)?{_HOST}{_PORT_AND_PATH}"
    message = "This is not a web address such as https://example.com/page."

    def mended(self, text: pl.Series) -> pl.Series:
        return only(self.is_valid(text) | text.str.contains(f"^{_DOMAIN}{_PORT_AND_PATH}"), text)
