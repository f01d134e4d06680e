import copy
import json

import pytest

from connectors.kinds.http.request import HttpRequest
from connectors.openapi.operations import Description
from connectors.openapi.parsing import parse_document
from connectors.openapi.proposals import propose
from connectors.openapi.resources import Operations
from connectors.openapi.schemas import outline
from tests.connectors.openapi.documents import (
    NUMBER,
    ORDERS,
    SHOP,
    TEXT,
    TRUTH,
    document,
    list_of,
    operation,
    query,
    ref,
    shape,
)


def only_operation(described):
    (found,) = Description(parse_document(json.dumps(described).encode())).operations.values()
    return found


def proposal(node, path="/orders", base_url="https://shop.example.com", **more):
    return propose(only_operation(document({path: {"get": node}}, **more)), base_url)


@pytest.mark.parametrize(
    ("node", "paging"),
    [
        (
            operation(shape(items=ORDERS, nextPageToken=TEXT, nextSyncToken=TEXT), query("pageToken")),
            {"type": "token", "parameter": "pageToken", "tokenPath": "nextPageToken"},
        ),
        (
            operation(shape(items=ORDERS, paging=shape(before=TEXT, after=TEXT)), query("after")),
            {"type": "token", "parameter": "after", "tokenPath": "paging.after"},
        ),
        (
            operation(shape(data=ORDERS, has_more=TRUTH), query("starting_after", description="An object ID.")),
            {"type": "token", "parameter": "starting_after", "tokenPath": "data[-1].id", "hasMorePath": "has_more"},
        ),
        (
            operation(ORDERS, query("cursor"), headers=["X-Next-Cursor"]),
            {"type": "token", "parameter": "cursor", "tokenPath": "header:X-Next-Cursor"},
        ),
        (
            operation(shape(results=ORDERS, next=TEXT | {"format": "uri"}), query("page", NUMBER)),
            {"type": "nextLink", "linkPath": "next"},
        ),
        (
            operation(shape(value=ORDERS, **{"@odata.nextLink": TEXT})),
            {"type": "nextLink", "linkPath": "@odata.nextLink"},
        ),
        (operation(ORDERS, query("page", NUMBER), headers=["Link"]), {"type": "linkHeader"}),
        (
            operation(shape(content=ORDERS, totalPages=NUMBER), query("page", NUMBER | {"minimum": 0})),
            {"type": "page", "parameter": "page", "first": 0, "totalPagesPath": "totalPages"},
        ),
        (
            operation(ORDERS, query("page", shape(number=NUMBER), style="deepObject")),
            {"type": "page", "parameter": "page[number]", "first": 1},
        ),
        (
            operation(shape(rows=ORDERS, total=NUMBER), query("skip", NUMBER), query("top", NUMBER | {"maximum": 50})),
            {
                "type": "offset",
                "parameter": "skip",
                "first": 0,
                "totalPath": "total",
                "sizeParameter": "top",
                "size": 50,
            },
        ),
        (operation(shape(orders=ORDERS), query("start", NUMBER | {"format": "timestamp"})), None),
        (operation(ORDERS, query("status")), None),
    ],
)
def test_paging_is_proposed_from_the_parameters_and_the_reply(node, paging):
    proposed = proposal(node)
    proposed.request.get("paging", {}).pop("sendIn", None)
    assert (proposed.request.get("paging"), proposed.paging_doubt) == (paging, "")
    HttpRequest.parse(proposed.request)


@pytest.mark.parametrize(
    "node",
    [
        operation(ORDERS, query("limit", NUMBER)),
        operation(shape(data=ORDERS), query("cursor")),
        operation(shape(data=ORDERS, has_more=TRUTH)),
        operation(shape(data=ORDERS, pagination=shape())),
        operation(ORDERS, description="The results are paginated."),
        operation(ORDERS, headers=["X-Total-Pages"]),
        operation(ORDERS, {"$ref": "common.yaml#/page"}),
        operation({"$ref": "https://shop.example.com/order-list.json"}),
        {"responses": {"200": {"description": "Fine."}}},
    ],
)
def test_unclear_paging_is_left_to_a_person_and_never_proposed_as_none(node):
    proposed = proposal(node)
    assert (proposed.request["paging"], bool(proposed.paging_doubt)) == ({}, True)


@pytest.mark.parametrize(
    ("reply", "path"),
    [
        (ORDERS, None),
        (shape(warnings=list_of(shape(text=TEXT)), tags=list_of(TEXT), Orders=ORDERS), "Orders"),
        (shape(status=TEXT, result=shape(count=NUMBER, found=ORDERS)), "result.found"),
        ({"allOf": [shape(count=NUMBER), shape(data=ORDERS)]}, "data"),
        ({"oneOf": [shape(message=TEXT), shape(data={"type": ["array", "null"], "items": ref("Order")})]}, "data"),
        (ref("Order"), "$"),
    ],
)
def test_the_records_are_the_list_that_the_reply_wraps(reply, path):
    assert proposal(operation(reply)).request.get("recordsPath") == path


@pytest.mark.parametrize(
    ("server", "base_path", "endpoint"),
    [
        ("https://shop.example.com/api/v2", "", "/api/v2/orders/"),
        ("https://shop.example.com/api/v2", "/api/v2/", "/orders/"),
        ("https://shop.example.com/api/v2", "/api", "/v2/orders/"),
        ("/api/v2", "/gateway/api/v2", "/orders/"),
        ("/api/v2", "/api/v3", "/orders/"),
        ("https://shop.example.com", "/tenant", "/orders/"),
    ],
)
def test_the_server_s_path_is_neither_lost_nor_doubled(server, base_path, endpoint):
    proposed = proposal(operation(ORDERS), "/orders/", f"https://eu.example.com{base_path}", servers=[{"url": server}])
    assert proposed.request["endpoint"] == endpoint


def test_swagger_in_yaml_with_shared_parameters_anchors_and_no_operation_id():
    (found,) = Description(
        parse_document(b"""
swagger: 2.0
basePath: /v1
securityDefinitions: {key: {type: apiKey, in: query, name: api_key}}
parameters:
  page: &page {name: page, in: query, type: integer, default: 0}
paths:
  /teams/{team}/people:
    parameters: [{$ref: '#/parameters/page'}, {name: on, in: query, type: string}]
    get:
      parameters:
        - {name: on, in: query, type: string, required: true, default: 2031-01-01}
        - {<<: *page, name: ids, type: array, items: {type: string}, collectionFormat: pipes}
        - {name: api_key, in: query, required: true}
      responses:
        200: {schema: {type: array, items: {type: object}}}
""")
    ).operations.values()
    assert [(p.name, p.is_required) for p in found.parameters] == [
        ("team", True),
        ("on", True),
        ("page", False),
        ("ids", False),
    ]
    assert found.parameters[-1].separator == "|"
    assert propose(found, "https://example.com").request == {
        "operationId": "GET /teams/{team}/people",
        "method": "GET",
        "endpoint": "/v1/teams/{team}/people",
        "paging": {"type": "page", "parameter": "page", "first": 0, "sendIn": "query"},
    }


def test_references_that_go_round_or_fan_out_end():
    wide = shape(**{f"field{number}": ref("Wide") for number in range(200)}) | {"allOf": [ref("Wide")] * 50}
    schemas = {"A": ref("B"), "B": ref("A"), "Wide": wide}
    reply = shape(loop=ref("A"), wide=ref("Wide"))
    found = only_operation(document({"/": {"get": operation(reply)}}, components={"schemas": schemas}))
    assert propose(found, "").request["recordsPath"] == "$"
    assert len(outline(found.response)) == 202


def places(value, path=()):
    for key, part in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        yield (*path, key)
        yield from places(part, (*path, key))


@pytest.mark.parametrize("wrong", [None, 7, "text", [[]], {"$ref": "#/paths/x/0"}, {"a": []}])
def test_a_value_of_the_wrong_type_anywhere_leaves_the_rest_usable(wrong):
    for *parents, last in places(SHOP):
        place = damaged = copy.deepcopy(SHOP)
        for key in parents:
            place = place[key]
        place[last] = wrong
        description = Description(damaged)
        listed = Operations.of(description, "https://shop.example.com", "").results
        assert len(listed) >= 3 or [*parents, last] == ["paths"]
        assert all(len(outline(one.response)) < 20 for one in description.operations.values() if one.response)
