"""A reply as records. What only looks like data, such as a log-in page or an error, is refused."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from email.message import Message
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Raw

from config.core.errors import HeadraceError
from config.core.sources import FAULT_VALUE
from connectors.formats.base import ReadOptions
from connectors.formats.decoding import Text
from connectors.formats.limits import MB
from connectors.formats.names import tidy_name
from connectors.formats.reading import open_table
from connectors.formats.refusals import Refusal, naming
from connectors.kinds.http.complaints import Secrets
from connectors.kinds.http.json_reply import JsonReply
from connectors.kinds.http.request import HttpRequest
from connectors.kinds.http.wire import Reply, too_large

MAX_PAGE_BYTES = 128 * MB
"""Of a reply that is taken apart in memory."""

_SHORT_BYTES = 10_000
_START = rb"(?:\xef\xbb\xbf)?\s*"
_JSON = re.compile(_START + rb'(\{\s*["}]|\[\s*[\[{"\]])')
_PROLOG = _START + rb"(?:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+"
_HTML = re.compile(
    _PROLOG + rb"<(!doctype html|html|head|body|form|script|meta|div|h1|p|title|br|link|style|center)[\s/>]",
    re.I | re.S,
)
_XML_ERROR = re.compile(
    _PROLOG + rb"(<[\w:]+[^>]*>\s*){0,2}?<(\w+:)?(errors?|fault|errorresponse)>\s*(?!</)", re.I | re.S
)
_LINES = re.compile("ndjson|jsonl|json-?lines")


@dataclass(frozen=True)
class Page:
    reply: Reply
    records: Sequence[Raw]
    in_body: Callable[[str], Any] = lambda path: None
    column_names: Raw | None = None

    def field(self, path: str | None) -> Any:
        if path and path.lower().startswith("header:"):
            return self.reply.headers.get(path.partition(":")[2].strip())
        return self.in_body(path) if path else None


def is_web_page(reply: Reply) -> bool:
    return bool(_HTML.match(reply.head))


def file_name(reply: Reply, secrets: Secrets) -> str:
    message = Message()
    message["content-disposition"] = reply.headers.get("content-disposition", "")
    name = re.split(r"[/\\]", (message.get_filename() or reply.url.path).rstrip("/"))[-1]
    return tidy_name(secrets.hide(name))[-120:] or "reply"


def utf8(body: Path) -> bytes:
    with naming("The reply"):
        return b"".join(block for block, _ in Text(body, None).blocks())


def recode(reply: Reply, body: Path) -> None:
    """The header that names a code page is not kept with the delivery. Latin-1 is what servers say unasked."""
    charset = re.search(r"charset=\W?([\w-]+)", reply.headers.get("content-type", ""), re.IGNORECASE)
    if not charset or not reply.media_type.startswith("text/") or re.search("utf|ascii|8859-1$", charset[1], re.I):
        return
    with suppress(LookupError, Refusal), (recoded := body.with_suffix(".utf8")).open("wb") as stream:
        "a".encode(charset[1])
        stream.writelines(block for block, _ in Text(body, charset[1]).blocks())
        recoded.replace(body)


class PageReader:
    """Later pages are held to what the first one showed: its format, and where its records are."""

    def __init__(self, request: HttpRequest, secrets: Secrets) -> None:
        self._request, self._secrets = request, secrets
        self._path = request.records_path
        self._shape: Literal["document", "lines", "table"] | None = None
        self._columns: list[str] = []
        self._has_had_records = False

    def is_whole_file(self, reply: Reply, body: Path) -> bool:
        """Whether the reply is the delivery as it stands, to be read like an upload."""
        if self._request.paging or self._request.whole_pages or self._path or not reply.size:
            return False
        self._refuse_stand_ins(reply)
        if self._looks_like_json(reply):
            return reply.size > MAX_PAGE_BYTES
        # A short reply may be a message or an empty result, which only reading it tells.
        return reply.size > _SHORT_BYTES or not self._is_blank(reply, body)

    def read(self, reply: Reply, body: Path) -> Page:
        if reply.size > MAX_PAGE_BYTES:
            raise too_large(MAX_PAGE_BYTES)
        self._refuse_stand_ins(reply)
        may_be_blank = (
            self._shape in ("lines", "table") or reply.media_type == "text/csv" or _LINES.search(reply.media_type)
        )
        if reply.status == 204 or (not reply.size and may_be_blank):
            return Page(reply, [])
        if not reply.size:
            raise HeadraceError("reply_damaged", "The API's reply is empty.", "Check the request, and try again.")
        if self._looks_like_json(reply):
            return self._json(reply, body)
        if self._shape in ("document", "lines") or (
            self._path and not reply.head.lstrip(b"\xef\xbb\xbf \r\n").startswith((b"<", b"PK"))
        ):
            raise self._no_data(reply, "something other than JSON")
        self._shape = "table"
        is_whole = self._request.whole_pages and not self._request.paging
        return Page(
            reply, [Raw(reply.head)] if is_whole else self._table(reply, body), lambda path: _xml_field(body, path)
        )

    def _looks_like_json(self, reply: Reply) -> bool:
        return "json" in reply.media_type or bool(_JSON.match(reply.head))

    def _refuse_stand_ins(self, reply: Reply) -> None:
        # Some APIs call each page partial content.
        is_a_page = self._request.paging and not reply.headers.get("content-range", "").startswith("bytes")
        if reply.status == 202 or (reply.status == 206 and not is_a_page):
            raise self._no_data(reply, f"{reply.status}, which means that the result is not whole")
        is_download = "attachment" in reply.headers.get("content-disposition", "") or "excel" in reply.media_type
        if is_web_page(reply) and not is_download:
            cause = "The API answered with a web page, such as one for logging in, and not with data."
            raise HeadraceError("not_data", cause, "Check the address, and how the connector signs in.")
        if _XML_ERROR.match(reply.head):
            raise self._no_data(reply, "an error in XML")

    def _no_data(self, reply: Reply, what: str) -> HeadraceError:
        cause = f"The API answered with {what}{self._secrets.said_in(reply)}."
        return HeadraceError("not_data", cause, "Check the request, and how the connector signs in.")

    def _json(self, reply: Reply, body: Path) -> Page:
        text = utf8(body)
        try:
            values = [] if self._path else msgspec.json.Decoder(Raw).decode_lines(text)
            is_lines = len(values) > 1 or self._shape == "lines" or _LINES.search(reply.media_type)
            if self._path or not is_lines:
                self._shape = "document"
                return self._enveloped(reply, JsonReply(text))
            # A stream that breaks down can only say so in its last line.
            if values and JsonReply(bytes(values[-1])).is_message():
                raise self._no_data(replace(reply, head=bytes(values[-1])), "an error")
            self._shape = "lines"
            return Page(reply, values)
        except (msgspec.DecodeError, RecursionError):
            cause = "The API's reply is JSON that is cut short or damaged."
            raise HeadraceError("reply_damaged", cause, "Try again.", retryable=True) from None

    def _enveloped(self, reply: Reply, document: JsonReply) -> Page:
        # A list of errors or messages may be just what is wanted.
        is_named = self._request.records_path is not None and isinstance(document.root, list)
        is_asked_for = is_named or (self._path or "").lower() in ("error", "errors")
        try:
            self._path = self._path or document.likely_path()
            records = document.records(self._path, allow_single=not self._request.paging)
        except HeadraceError:
            if not document.reports_failure(has_records=False):
                if self._request.whole_pages and not self._path:
                    return Page(reply, [document.body] if document.root else [], document.field)
                raise
            records = None
        if not is_asked_for and document.reports_failure(has_records=bool(records)):
            raise self._no_data(reply, "an error")
        self._has_had_records |= records is not None
        if records is None and not self._request.records_optional and not self._is_an_empty_page(document):
            cause = f'The reply has no field "{self._path}"{self._secrets.said_in(reply)}.'
            optional = 'If the API leaves it out when there are no records, set "recordsOptional".'
            raise HeadraceError("records_not_found", cause, f"{document.advice()} {optional}")
        return Page(reply, records or [], document.field, document.column_names(self._path or ""))

    def _is_an_empty_page(self, document: JsonReply) -> bool:
        """Many APIs leave an empty list out. On the first or the last page, that cannot be told from a fault."""
        onward = getattr(self._request.paging, "token_path", None) or getattr(self._request.paging, "link_path", None)
        return self._has_had_records and bool(onward and document.field(onward))

    def _is_blank(self, reply: Reply, body: Path) -> bool:
        try:
            return not self._table(reply, body)
        except HeadraceError as error:
            if error.code == "not_data":
                raise
            return False  # The pipeline's own file options may yet read it.

    def _table(self, reply: Reply, body: Path) -> list[Raw]:
        options = ReadOptions(sheet=self._path, expected_columns=self._columns)
        lines: list[bytes] = []
        try:
            with open_table(body, file_name(reply, self._secrets), options) as table:
                for batch in table.batches():
                    names = [*table.columns, *([FAULT_VALUE] if FAULT_VALUE in batch else [])]
                    lines += batch[names].write_ndjson().encode().splitlines()
        except HeadraceError as error:
            if error.code == "no_records":
                return []
            raise
        # A sentence with a comma in it would pass for a header without rows.
        is_prose = len(table.columns) == 1 or re.search(rb"[.!]\s*$", reply.head)
        if not lines and is_prose and table.columns != self._columns and reply.media_type != "text/csv":
            raise self._no_data(reply, "a line of text")
        if self._columns and 2 * len(set(self._columns) & set(table.columns)) < len(self._columns):
            raise self._no_data(reply, "a page that has other columns than the first, or no header")
        self._columns = self._columns or table.columns
        return list(map(Raw, lines))


def _xml_field(body: Path, path: str) -> str | None:
    """The path starts below the root element."""
    from lxml import etree

    try:
        root = etree.parse(body, etree.XMLParser(resolve_entities=False)).getroot()
        return (root.findtext("/".join(f"{{*}}{part}" for part in path.split("."))) or "").strip() or None
    except SyntaxError:
        cause = f'The reply is neither JSON nor XML, so it has no field "{path}".'
        raise HeadraceError("paging_invalid", cause, "Name a header, such as header:X-Next-Token.") from None
