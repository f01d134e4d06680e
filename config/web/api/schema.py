"""Finishing the OpenAPI document."""

from typing import Any

_OF_THE_WEB_SERVER = {"414": "The address is too long.", "431": "A header is too long."}


def add_web_server_refusals(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """These requests never reach Headrace, so they get no problem."""
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, description in _OF_THE_WEB_SERVER.items():
                operation["responses"][status] = {"description": description, "content": {"text/html": {}}}
    return result
