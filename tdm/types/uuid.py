import polars as pl

from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import column_types
from tdm.types.patterned import Patterned

_GROUPS = [f"([0-9a-f]{{{length}}})" for length in (8, 4, 4, 4, 12)]


@column_types.register("uuid")
class Uuid(Patterned[Options]):
    label = "UUID"
    storage = Storage.UUID
    pattern = f"^{'-'.join(_GROUPS)}$"
    message = "This is not a UUID, which has 32 digits and letters from a to f."

    def mended(self, text: pl.Series) -> pl.Series:
        bare = text.str.to_lowercase().str.strip_prefix("urn:uuid:").str.replace(r"^\{(.*)\}$", "$1")
        return super().mended(bare.str.replace(f"^{''.join(_GROUPS)}$", "$1-$2-$3-$4-$5"))
