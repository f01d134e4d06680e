import json

import msgspec
import polars as pl

from config.core.errors import ReviewNeeded
from config.core.options import Options
from config.core.sources import ROW
from config.core.storage_types import Storage
from pipelines.engine import nested
from pipelines.engine.schema import Field, Schema, projected
from pipelines.engine.steps.base import Step, steps

PAGES, _BODY = "json_response", "response"


class ApiPagesOptions(Options):
    key: str | None = None
    """Of each page only this field is kept, as `value`."""
    endpoint: str = ""


@steps.register("api_pages")
class ApiPages(Step[ApiPagesOptions]):
    """Wraps an API's whole pages as READ_API gives them."""

    label = "Wrap pages"
    options_model = ApiPagesOptions

    def plan(self, schema: Schema) -> Schema:
        self.require(schema, [_BODY])
        return {PAGES: Field(Storage.JSON, schema[_BODY].origins)}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        bodies = batch[_BODY] if self.options.key is None else '{"value":' + self._field(batch[_BODY]) + "}"
        endpoints = batch.get_column("endpoint", default=[self.options.endpoint] * batch.height)
        pages = [
            json.dumps([{_BODY: body, "__metadata": {"endpoint": endpoint, "page": int(page)}}])
            for body, endpoint, page in zip(
                bodies, endpoints, batch.get_column("page", default=batch[ROW]), strict=True
            )
        ]
        return projected(batch, {}, {}).with_columns(pl.Series(PAGES, pages, pl.String))

    def _field(self, bodies: pl.Series) -> pl.Series:
        try:
            return nested.fields_of(bodies)[self.options.key or ""].fill_null("null")
        except (msgspec.DecodeError, KeyError):
            cause = f'The API\'s reply has no field "{self.options.key}".'
            raise ReviewNeeded("missing_column", cause, "Correct the option key.") from None
