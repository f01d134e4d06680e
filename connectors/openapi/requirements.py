"""What a request must give, by the description of the operation that it names."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qs

from config.core.errors import Fault, Invalid
from connectors.models import Connector
from connectors.openapi.operations import Operation, Parameter
from connectors.openapi.storing import description_of

SECTIONS = {"path": "pathParameters", "query": "parameters", "header": "headers"}


def require_parameters(connector: Connector, request: Mapping[str, Any] | None, path: str) -> None:
    """An API may well answer a request that lacks one, and with other records than were meant."""
    if not request or "operationId" not in request or not (description := description_of(connector)):
        return
    operation = description.operations.get(request["operationId"])
    if operation and (missing := list(_missing(operation, connector, request))):
        raise Invalid(*(Fault(place, "This is required.") for place in missing)).under(path)


def is_sent_anyway(parameter: Parameter, connector: Connector) -> bool:
    """By the connector, with every request."""
    config, auth = connector.config, connector.config.get("auth", {})
    if (auth.get("sendIn"), auth.get("name", "").lower()) == (parameter.place, parameter.name.lower()):
        return True
    return _is_in(parameter, config["baseUrl"], config.get("headers", {}))


def _is_in(parameter: Parameter, address: str, headers: Mapping[str, str]) -> bool:
    if parameter.place == "header":
        return any(value and name.lower() == parameter.name.lower() for name, value in headers.items())
    return parameter.place == "query" and parameter.name in parse_qs(address.partition("?")[2])


def _missing(operation: Operation, connector: Connector, request: Mapping[str, Any]) -> Iterator[str]:
    paging, endpoint = request.get("paging", {}), request["endpoint"]
    paged = {paging.get("parameter"), paging.get("size") and paging.get("sizeParameter")}
    for parameter in operation.parameters:
        section, name = SECTIONS[parameter.place], parameter.name
        is_given = request[section].get(name) or _is_in(parameter, endpoint, request["headers"])
        # A path that was written out has no place for it.
        is_needed = f"{{{name}}}" in endpoint if parameter.place == "path" else name not in paged
        if parameter.is_required and is_needed and not (is_given or is_sent_anyway(parameter, connector)):
            yield f"{section}.{name}"
    body = request.get("body", request["form"])
    if isinstance(body, dict):
        filled = {name.partition(".")[0] for name in paged if name}
        yield from (
            f"body.{name}" for name in operation.required_fields if body.get(name) is None and name not in filled
        )
