from config.core.frames import empty_as_null
from config.core.options import Options
from config.core.storage_types import Storage
from tdm.types.base import Cells, ColumnType, Converted, column_types


@column_types.register("string")
class String(ColumnType[Options]):
    label = "Text"
    storage = Storage.TEXT

    def convert(self, cells: Cells) -> Converted:
        return Converted(empty_as_null(cells.text))
