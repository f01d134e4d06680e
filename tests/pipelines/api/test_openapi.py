import io
import json
import re

from django.core.management import call_command


def test_the_document_is_valid_and_is_generated_without_a_warning():
    written = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", "--format=openapi-json", stdout=written)
    components = json.loads(written.getvalue())["components"]["schemas"]
    references = set(re.findall(r'"\$ref": "(.*?)"', written.getvalue()))
    assert references <= {f"#/components/schemas/{name}" for name in components}


def test_the_docs_page_needs_no_key_and_no_other_server(api):
    http = api.using(None).http
    addresses = re.findall(r'(?:src|href)="(.*?)"', http.get("/docs").text)
    assert len(addresses) > 2
    for address in [*addresses, "/v1/openapi.json"]:
        assert re.match(r"/\w", address)
        assert http.get(address).status_code == 200
