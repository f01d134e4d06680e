"""A source of the import format as a read step."""

from typing import Any

from config.core.errors import Invalid
from config.core.options import Options
from connectors.formats.base import ReadOptions as FileOptions
from connectors.models import Connector
from pipelines.dialects.base import Resolver
from pipelines.engine.steps.read import ReadOptions

_FILE_FIELDS = {field.alias for field in FileOptions.model_fields.values()}


class _ApiNames(Options):
    """The spec's, where an HTTP request has others."""

    paginated: bool | None = None
    pagination_key: str | None = None
    root_key: str | None = None


_API_FIELDS = {field.alias for field in _ApiNames.model_fields.values()}


def types_of(connector: Connector) -> tuple[str, ...]:
    """The source types that it can serve, told by what can be asked of it."""
    model = connector.kind_class.request_model
    fields = model.model_fields if model else {}
    if "endpoint" in fields:
        return ("api",)
    if "table_name" in fields:
        return ("database",)
    return ("s3", "file") if "path" in fields else ("file",)


def read_of(resolver: Resolver, connector: Connector, config: dict[str, Any]) -> ReadOptions:
    """The paths of its faults start inside the config."""
    file = FileOptions.parse({name: config[name] for name in config if name in _FILE_FIELDS})
    asked = {name: value for name, value in config.items() if name not in _FILE_FIELDS and value is not None}
    translate = {"api": _api_request, "s3": _file_request}.get(types_of(connector)[0])
    if connector.kind_class.request_model is None:
        FileOptions.parse(asked)  # Names each surplus field.
    request = resolver.request(connector, translate(asked, connector) if translate else asked, "")
    return ReadOptions.parse({"connector": connector.id, "request": request, "file": file, "keepTypes": True})


def _api_request(config: dict[str, Any], connector: Connector) -> dict[str, Any]:
    names = _ApiNames.parse({name: config[name] for name in config if name in _API_FIELDS})
    request = {name: config[name] for name in config if name not in _API_FIELDS}
    if isinstance(request.get("method"), str):
        request["method"] = request["method"].upper()
    if names.root_key:
        request["recordsPath"] = names.root_key
    if (key := names.pagination_key) and names.paginated is not False:
        request.setdefault("paging", {"type": "token", "tokenPath": key, "parameter": key})
    elif names.paginated and "paging" not in request:
        raise Invalid.at("paginationKey", 'A paginated API needs this, or "paging" for another way of turning pages.')
    elif names.paginated is False and "paging" not in request:
        request.setdefault("mostPages", 1)
    return request


def _file_request(config: dict[str, Any], connector: Connector) -> dict[str, Any]:
    request = dict(config)
    if "bucket" in request and request.pop("bucket") != connector.config.get("bucket"):
        raise Invalid.at("bucket", f'The connector "{connector}" leads to another bucket.')
    if "path" not in request and "key" in request:
        request["path"] = request.pop("key")
    elif "path" not in request and isinstance(prefix := request.get("prefix"), str):
        request["path"] = request.pop("prefix") + ("**" if prefix.endswith("/") else "*")
    return request
