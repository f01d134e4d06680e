"""Small descriptions of made-up APIs."""

TEXT, NUMBER, TRUTH = {"type": "string"}, {"type": "integer"}, {"type": "boolean"}


def shape(**properties):
    return {"type": "object", "properties": properties}


def list_of(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def query(name, schema=TEXT, **more):
    return {"name": name, "in": "query", "schema": schema} | more


def operation(reply, *parameters, headers=(), **more):
    success = {"content": {"application/json": {"schema": reply}}, "headers": {name: {} for name in headers}}
    return {"parameters": list(parameters), "responses": {"200": success}} | more


def document(paths, **more):
    order = shape(
        id=TEXT | {"description": "The order's number."},
        buyer=shape(name=TEXT, email=TEXT),
        lines=list_of(shape(sku=TEXT)),
        replaces=ref("Order"),
    )
    head = {"openapi": "3.1.0", "info": {"title": "Shop", "version": "2"}}
    return head | {"paths": paths, "components": {"schemas": {"Order": order}}} | more


ORDERS = list_of(ref("Order"))
SHOP = document(
    {
        "/shops/{shop}/orders": {
            "parameters": [{"name": "shop", "in": "path", "required": True, "description": "The shop's short name."}],
            "get": operation(
                shape(orders=ORDERS, meta=shape(next_cursor=TEXT)),
                query("cursor"),
                query("limit", NUMBER | {"maximum": 200}),
                query("status", list_of(TEXT), description="Only orders in these states."),
                query("created.since", required=True, description="The first day, as mm/dd/yyyy."),
                query("currency", TEXT | {"enum": ["EUR", "USD"], "default": "EUR"}),
                operationId="listOrders",
                summary="List a shop's orders",
            ),
            "post": operation(ref("Order"), operationId="createOrder"),
        },
        "/orders/{id}": {"get": operation(ref("Order"), operationId="getOrder", summary="Get one order")},
        "/refunds": {"get": operation(shape(data=ORDERS), query("limit", NUMBER), summary="List <b>refunds</b>")},
        "/orders/search": {
            "post": operation(
                shape(hits=ORDERS, total_count=NUMBER),
                operationId="searchOrders",
                requestBody={
                    "content": {
                        "application/json": {
                            "schema": shape(text=TEXT, page=NUMBER, id=TEXT | {"readOnly": True})
                            | {"required": ["text", "page", "id"]},
                        }
                    }
                },
            )
        },
    },
    servers=[{"url": "https://shop.example.com/api/{version}", "variables": {"version": {"default": "v2"}}}],
)


def shop(asked):
    """Serves SHOP, and two pages of orders."""
    if asked.path.endswith("/openapi.json"):
        return SHOP
    number = 2 if "cursor" in asked.query else 1
    orders = [{"id": f"00{number}", "buyer": {"name": f"Buyer {number}", "email": f"b{number}@example.com"}}]
    return {"orders": orders, "meta": {"next_cursor": "second" if number == 1 else None}}
