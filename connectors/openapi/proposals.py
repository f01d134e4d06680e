"""The request that an operation suggests."""

import re
from dataclasses import dataclass
from typing import Any

from connectors.openapi.operations import Operation
from connectors.openapi.paging import Path, find_paging, plain

WHOLE_REPLY = "$"
_USUAL_LISTS = {"data", "items", "results", "records", "rows", "value", "values", "entries", "content", "elements"}
_SIDE_LISTS = re.compile(r"(validation)?(errors|warnings)|links|included|facets|meta(data)?|aggregations")
_ENVELOPE = re.compile(
    r"type|object|kind|etag|url|ok|success|status|code|message|meta\w*|\w*links?|errors|warnings|included|requestid"
    r"|\w*(count|total|page|paging|pagination|cursor|token|next|prev|more|offset|limit|size|start|scroll|odata)\w*"
)


@dataclass(frozen=True)
class Proposal:
    request: dict[str, Any]
    """Where a person must decide on paging, that is an empty object, with which no pipeline can be saved."""
    paging_doubt: str
    record_lists: list[str]
    """The reply's lists, the likeliest first."""


def propose(operation: Operation, base_url: str) -> Proposal:
    lists = _lists(operation) if operation.response else []
    records = _records(operation, lists)
    paging = find_paging(operation, records)
    if records is None and lists and paging.settings:  # What has pages is a list, whatever else its reply holds.
        paging = find_paging(operation, records := lists[0])
    request = {"operationId": operation.id, "method": operation.method, "endpoint": operation.endpoint(base_url)}
    is_one_record = records is None and operation.response and operation.response.properties
    more = {
        "recordsPath": ".".join(records) if records else WHOLE_REPLY if is_one_record else None,
        "paging": paging.settings or ({} if paging.doubt else None),
        "body": _skeleton(operation) if operation.needs_body else None,
    }
    given = {name: value for name, value in more.items() if value is not None}
    return Proposal(request | given, paging.doubt, [".".join(path) for path in lists])


def _lists(operation: Operation) -> list[Path]:
    assert operation.response
    fields = operation.response.fields(3)
    lists = {path: field for path, field in fields if field.type == "array"}
    last_word = plain(re.sub(r"\{.*?\}", "", operation.path).rstrip("/").rpartition("/")[2])

    def likelihood(path: Path) -> tuple[Any, ...]:
        name = plain(path[-1])
        is_named = name == last_word or name in _USUAL_LISTS
        return lists[path].items.type in ("object", ""), is_named, -len(path), name in plain(operation.id)

    own = (path for path in lists if not any(_SIDE_LISTS.fullmatch(plain(name)) for name in path))
    return sorted(own, key=likelihood, reverse=True)


def _records(operation: Operation, lists: list[Path]) -> Path | None:
    """None for a reply that is one record, such as an order with a list of its lines."""
    if (reply := operation.response) is None or reply.type == "array":
        return None if reply is None else ()
    for path in lists:
        parent, is_wrapped = reply, True
        for name in path:
            beside = {plain(other) for other, field in parent.properties.items() if field.type != "array"}
            data = [other for other in beside - {plain(name)} if not _ENVELOPE.fullmatch(other)]
            is_usual = name in _USUAL_LISTS and "id" not in data and not operation.path.endswith("}")
            is_asked_for = is_usual or plain(operation.path).endswith(plain(name))
            is_wrapped &= is_asked_for or (len(data) <= 1 and "id" not in data)
            parent = parent.properties[name]
        if is_wrapped:
            return path
    return None


def _skeleton(operation: Operation) -> Any:
    """The required fields, for a person to fill in."""
    return [] if operation.body and operation.body.type == "array" else dict.fromkeys(operation.required_fields)
