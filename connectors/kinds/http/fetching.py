"""All pages of a request as one file."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from pathlib import Path, PurePath

import msgspec
from msgspec import Raw

from config.core.errors import HeadraceError
from config.core.words import counted
from connectors.formats.limits import MAX_FILE_BYTES
from connectors.kinds.fetches import Arrival, Fetch
from connectors.kinds.http.calls import Call
from connectors.kinds.http.client import Client
from connectors.kinds.http.complaints import Refused
from connectors.kinds.http.more import larger_total, sign_of_more
from connectors.kinds.http.pages import MAX_PAGE_BYTES, Page, PageReader, file_name, recode, utf8
from connectors.kinds.http.paging import Pager, broken, pager_for
from connectors.kinds.http.request import HttpRequest
from connectors.kinds.http.wire import Sink, too_large

_AT_ONCE = 5_000
_IDS = {"id", "_id", "uuid", "guid"}


def fetch_all(client: Client, call: Call, request: HttpRequest, fetch: Fetch) -> Arrival | None:
    """None where the API has no records."""
    reader, body = PageReader(request, client.secrets), fetch.folder / "reply"
    pages: Iterator[tuple[Page, Sequence[Raw]]]
    if request.paging:
        pager, sink = pager_for(request.paging, call), Sink(body, MAX_PAGE_BYTES)
        pages = _pages(client, pager, reader, sink, fetch, request.most_pages)
    else:
        recode(reply := client.send(call, Sink(body, MAX_FILE_BYTES)), body)
        is_file = reader.is_whole_file(reply, body)
        page = Page(reply, []) if is_file else reader.read(reply, body)
        # A single record may be a summary, whose total counts other things.
        if sign := sign_of_more(page) or (larger_total(page) if len(page.records) > 1 else None):
            _stop_at_first_page(sign, request, fetch)
        if is_file:
            return Arrival(body, file_name(reply, client.secrets))
        pages = iter([(page, page.records)])
    path, count, name = fetch.folder / "records", 0, ""
    header: Raw | None = None
    with path.open("wb") as stream:
        for page, records in pages:
            name = name or PurePath(file_name(page.reply, client.secrets)).stem
            if request.whole_pages:
                records = [_as_record(body)] if records else []
            elif records and page.column_names and bytes(records[0]).startswith(b"["):
                if not count:
                    stream.write(_lines([header := page.column_names]))
                elif not header or msgspec.json.decode(header) != msgspec.json.decode(page.column_names):
                    cause = "The API's rows are lists of values, and a later page names other columns than the first."
                    raise HeadraceError("not_data", cause, "Name the columns in the request.")
            stream.writelines(_lines(records[at : at + _AT_ONCE]) for at in range(0, len(records), _AT_ONCE))
            count += len(records)
            if stream.tell() > MAX_FILE_BYTES:
                raise too_large(MAX_FILE_BYTES)
            if fetch.sample_rows is not None and count >= fetch.sample_rows:
                break
    body.unlink(missing_ok=True)
    return Arrival(path, f"{name}.jsonl") if count else None


def _stop_at_first_page(sign: str, request: HttpRequest, fetch: Fetch) -> None:
    cause = f"The reply is only the first page: {sign} says that more follows, but no paging is set."
    if fetch.needs_all:
        raise HeadraceError("not_whole", cause, "Set it, or the other pages' rows would be removed.")
    if request.most_pages != 1 and not request.whole_pages:
        raise HeadraceError("not_whole", cause, "Set it. If one page is all that you want, stop after 1 (mostPages).")
    fetch.note(cause)


def _as_record(body: Path) -> Raw:
    return Raw(msgspec.json.encode({"response": utf8(body).decode()}))


def _lines(records: Sequence[Raw]) -> bytes:
    if bytes(records[0])[:1] not in b"{[":
        records = [record if bytes(record)[:1] == b"{" else Raw(b'{"value":%b}' % record) for record in records]
    # In JSON a line break can only stand between values, and a NUL nowhere.
    return b"\0".join(records).translate(bytes.maketrans(b"\0\r\n", b"\n  ")) + b"\n"


def _pages(
    client: Client, pager: Pager, reader: PageReader, sink: Sink, fetch: Fetch, most_pages: int | None
) -> Iterator[tuple[Page, Sequence[Raw]]]:
    """Each with those of its records that are new."""
    seen: set[bytes] = set()
    previous: Sequence[Raw] = []
    repeats = 0
    while True:
        try:
            recode(reply := client.send(pager.call, sink), sink.path)
            page = reader.read(reply, sink.path)
        except Refused as refusal:
            if refusal.code != "request_refused" or not pager.is_past_the_end(refusal.reply.status):
                raise
            page = Page(refusal.reply, [])
        if pager.has_started_over(page):
            break
        overlap = _overlap(previous, page.records)
        is_served_again = bool(overlap) and _are_told_apart(previous)
        # A full page that comes again may hide further records. The short tail of the last one cannot.
        if 0 < overlap == len(page.records) < pager.largest and pager.is_stuck_at(page, is_served_again):
            break
        if page.records:
            if (digest := sha256(b"\0".join(page.records)).digest()) in seen:
                raise broken(
                    f"Page {pager.pages + 1} has the same records as an earlier one, so the API does not page."
                )
            seen.add(digest)
            previous = page.records
        repeats += overlap if is_served_again else 0
        yield page, page.records[overlap if is_served_again else 0 :]
        if not pager.advance(page):
            break
        if pager.pages == most_pages:
            fetch.note(f"Reading stopped after {counted(most_pages, 'page')}, as the request asks. More may follow.")
            break
    if pager.pages != most_pages:
        pager.finish(repeats)
    if pager.has_shrunk:
        cause = "The API's total fell while its pages were read, so a record may have slipped between two of them."
        if fetch.needs_all:
            raise HeadraceError("not_whole", cause, "Its row would be removed. Fetch again.", retryable=True)
        fetch.note(cause)
    if repeats:
        fetch.note(
            f"The API ended a page and began the next with the same {counted(repeats, 'record')}."
            " Each was taken once, and counts as one row read."
        )


def _overlap(previous: Sequence[Raw], records: Sequence[Raw]) -> int:
    """How many records at the end of one page are the start of the next, byte for byte."""
    if not records or records[0] not in previous:
        return 0
    tail = previous[previous.index(records[0]) :]
    return len(tail) if tail == records[: len(tail)] else 0


def _are_told_apart(records: Sequence[Raw]) -> bool:
    """Without ids, two equal records may well be two things."""
    last = msgspec.json.decode(records[-1], type=dict[str, Raw]) if bytes(records[-1]).startswith(b"{") else {}
    return not _IDS.isdisjoint(map(str.lower, last)) and len(set(map(bytes, records))) == len(records)
