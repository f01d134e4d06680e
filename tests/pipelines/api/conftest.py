"""In this folder, every reply is also held to the OpenAPI document."""

import re

import httpx
import pytest
from django.core.wsgi import get_wsgi_application
from drf_spectacular.generators import SchemaGenerator
from jsonschema import Draft202012Validator

from tests.support.api import Api

PEOPLE = [{"key": "email", "type": "email", "required": True, "unique": True}, {"key": "age", "type": "integer"}]


class DocumentedTransport(httpx.WSGITransport):
    def __init__(self, document):
        super().__init__(get_wsgi_application())
        self._document = document

    def handle_request(self, request):
        response = super().handle_request(request)
        response.read()
        for template, operations in self._document["paths"].items():
            operation = operations.get(request.method.lower())
            if operation and re.fullmatch(re.sub(r"{\w+}", r"[\\w-]+", template), request.url.path):
                self._check(response, operation["responses"])
        return response

    def _check(self, response, promised):
        status = str(response.status_code)
        reply = promised.get(status) or promised.get(f"{status[0]}XX")
        assert reply, f"The document does not know of {status}: {response.text}"
        if response.content and "*/*" not in reply["content"]:
            schema = reply["content"][response.headers["Content-Type"]]["schema"]
            Draft202012Validator(schema | {"components": self._document["components"]}).validate(response.json())


@pytest.fixture(scope="session")
def openapi():
    return SchemaGenerator().get_schema(public=True)


@pytest.fixture
def api(new_key, openapi):
    return Api(new_key(), transport=DocumentedTransport(openapi))


@pytest.fixture
def payload(api):
    """For /v1/sdk/import-pipeline."""
    return {
        "name": "Listings",
        "source": {"connectionId": api.connector("input", "manual"), "type": "file"},
        "destination": {"connectionId": api.connector("output", "sqlite")},
        "steps": [{"type": "load", "config": {"tableName": "listings"}}],
    }


def refusal(response):
    return response.status_code, response.json()["code"]


def fault_paths(response):
    assert response.status_code == 400, response.text
    return [fault["path"] for fault in response.json()["errors"]]
