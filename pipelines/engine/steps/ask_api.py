import hashlib
from collections.abc import Iterator
from typing import Any

import polars as pl
import pydantic_core

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.storage_types import as_text
from pipelines.engine.fates import Fate
from pipelines.engine.schema import BOOKKEEPING, Field, Schema
from pipelines.engine.steps.base import Step, steps
from tdm.types.base import Problem

MOST_REQUESTS = 100_000
# By column, the field of a request that it gives.
_OBJECTS = {"params": "parameters", "headers": "headers", "data": "form", "json_body": "body"}
_OPEN = "headrace-braces"


class AskApiOptions(Options):
    connector: str
    request: dict[str, Any]
    """What all requests have in common. Each row's `endpoint` is below this one's."""


@steps.register("ask_api")
class AskApi(Step[AskApiOptions]):
    """One request for each distinct row, and a row for each page of its reply."""

    label = "Ask an API"
    options_model = AskApiOptions

    def plan(self, schema: Schema) -> Schema:
        self.require_whole_delivery()
        self.require(schema, ["endpoint"])
        self._given = {name: schema[name] for name in ("endpoint", *_OBJECTS) if name in schema}
        self._asked: set[str] = set()
        return {"response": Field(), "endpoint": Field(), "page": Field()}

    def push(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The rows that can be sent."""
        for name, field in self._given.items():
            cells = as_text(batch[name])
            if name == "endpoint":
                problem = Problem(cells.is_null(), "A request needs an endpoint.")
            else:
                unfit = [cell for cell in cells.drop_nulls().unique() if _parsed(name, cell) is None]
                problem = Problem(cells.is_in(unfit), "This must be a JSON object.")
            batch = self.attempt.flag(batch, name, field, [problem])
        return self.attempt.good_rows(batch)

    def take(self, place: int, batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
        batch, fates = self.push(batch), self.attempt.fates
        for index, cells in enumerate(
            pl.DataFrame([as_text(batch[name]) for name in self._given]).iter_rows(named=True)
        ):
            row, digest = (
                batch[index].select(BOOKKEEPING),
                hashlib.sha256(repr((self.name, cells)).encode()).hexdigest(),
            )
            if digest in self._asked:
                fates.drop(row, Fate.DEDUPLICATED, self.name)
            elif (pages := self._pages(digest, cells)).is_empty():
                fates.drop(row, Fate.FILTERED, self.name)
            else:
                numbers = pl.int_range(1, pl.len() + 1).cast(pl.String)
                yield pages.with_columns(endpoint=pl.lit(cells["endpoint"]), page=numbers).join(row, how="cross")

    def _pages(self, digest: str, cells: dict[str, Any]) -> pl.DataFrame:
        self._asked.add(digest)
        if len(self._asked) > MOST_REQUESTS:
            cause = f'The step "{self.name}" would send more than {MOST_REQUESTS:,} requests, which is the limit.'
            raise HeadraceError("too_many_requests", cause, "Filter its rows.")
        environment = self.attempt.environment
        # Kept, since the delivery may be read again.
        if not (kept := environment.folder / f"{digest}.arrow").exists():
            bodies = environment.ask(self.options.connector, self._request(cells), {_OPEN: "{{"})
            pl.DataFrame({"response": bodies}, {"response": pl.String}).write_ipc(kept)
        return pl.read_ipc(kept.read_bytes())

    def _request(self, cells: dict[str, Any]) -> dict[str, Any]:
        request: dict[str, Any] = self.options.request | {"wholePages": True}
        own = cells["endpoint"].lstrip("/").replace("{", "%7B").replace("}", "%7D")
        request["endpoint"] = f"{request.get('endpoint', '').rstrip('/')}/{own}"
        for name, part in _OBJECTS.items():
            if cells.get(name) and (given := _literal(_parsed(name, cells[name]))):
                request[part] = given if part == "body" else (request.get(part) or {}) | given
        return request


def _parsed(column: str, cell: str) -> Any:
    try:
        value = pydantic_core.from_json(cell)
    except ValueError:
        return None
    if column == "json_body":
        return value
    return {name: each for name, each in value.items() if each is not None} if isinstance(value, dict) else None


def _literal(value: Any) -> Any:
    """A cell's text must not pass for a placeholder."""
    if isinstance(value, dict):
        return {name: _literal(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return value.replace("{{", f"{{{{{_OPEN}}}}}") if isinstance(value, str) else value
