from pydantic import TypeAdapter

from config.access.models import Shareable
from config.access.ordered_json import OrderedJSONField
from tdm.columns import Column

_COLUMNS = TypeAdapter(list[Column])


class Tdm(Shareable):
    id_prefix = "tdm"

    columns = OrderedJSONField()

    class Meta:
        verbose_name = "target data model"
        ordering = ["name"]

    def parsed_columns(self) -> list[Column]:
        return _COLUMNS.validate_python(self.columns)
