"""An HTTP connector's description: taking it in, and reading it again."""

import json
import tempfile
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from django.core.files.uploadedfile import UploadedFile

from config.core.errors import HeadraceError, Invalid
from connectors.kinds.http import Http
from connectors.models import ApiDescription, Connector
from connectors.openapi.operations import Description
from connectors.openapi.parsing import MAX_DOCUMENT_BYTES, parse_document, refusal


def can_be_described(connector: Connector) -> bool:
    return connector.is_fetched and connector.kind_class is Http


def describe(connector: Connector, source: "UploadedFile[bytes] | str") -> Description:
    """From a file, or from an address."""
    if not can_be_described(connector):
        raise HeadraceError("not_an_api", f'The connector "{connector}" reads no API.', 'Use an input of kind "http".')
    if source == "":
        raise Invalid.at("", 'Give a "file" or a "url".')
    if isinstance(source, str):
        client = connector.open()
        assert isinstance(client, Http)
        with tempfile.TemporaryDirectory() as folder, client.download(source.strip(), Path(folder)).open("rb") as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
    else:
        content = source.read(MAX_DOCUMENT_BYTES + 1)
    description = Description(parse_document(content))
    if not description.operations:
        raise refusal("This describes no GET or POST operation.", "If it is spread over files, bundle them into one.")
    # Its names end up in drafts, and PostgreSQL stores no NUL.
    text = json.dumps(description.document, separators=(",", ":")).replace(r"\u0000", r"\ufffd")
    stored = {"title": description.title, "document": text}
    ApiDescription.objects.update_or_create(connector=connector, defaults=stored)
    return description


def forget_description(connector: Connector) -> None:
    ApiDescription.objects.filter(connector=connector).delete()


def description_of(connector: Connector) -> Description | None:
    version = ApiDescription.objects.filter(connector=connector.pk).values_list("updated_at", flat=True).first()
    return _read(connector.pk, version) if version else None


@lru_cache(maxsize=2)
def _read(connector_id: str, version: datetime) -> Description | None:
    """The wizard asks at every pause in typing."""
    stored = ApiDescription.objects.filter(connector=connector_id).first()
    return Description(json.loads(stored.document)) if stored else None
