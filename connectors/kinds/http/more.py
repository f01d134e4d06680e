"""The usual ways in which a reply says that it is not all there is."""

import re
from collections.abc import Iterator

from connectors.kinds.http.pages import Page

NUMBER = re.compile(r"[0-9]{1,18}")

_ABOUT_PAGING = ("paging", "pagination", "page_info", "meta.pagination", "meta.paging")
_PLACES = ("", "meta", "metadata", "response_metadata", "links", "_links", *_ABOUT_PAGING)
_MORE = (
    *("has_more", "has_next", "has_next_page", "next", "next_page", "next_cursor", "next_token", "next_page_token"),
    *("next_url", "next_link", "next_page_url", "next_records_url", "@odata.nextLink"),
)
_RECORDS = ("total_count", "total_results", "total_items", "total_records", "total_elements", "total_entries")
_PAGES = ("total_pages", "last_page")
_POSITIONS = ("page", "current_page", "per_page", "page_size", "limit", "offset", "start_at")


def is_set(value: object) -> bool:
    return bool(value) and value not in ("false", "False", "null")


def sign_of_more(page: Page) -> str | None:
    """Where the reply points to a further page."""
    if page.reply.next_link:
        return "the Link header"
    for place in _PLACES:
        for path, value in _fields(page, place, _MORE):
            if is_set(value.get("href", value) if isinstance(value, dict) else value):
                return f'"{path}"'
    return None


def larger_total(page: Page) -> str | None:
    """Where the reply counts more records or pages than it has."""
    records: list[tuple[str, object]] = [("X-Total-Count", page.reply.headers.get("x-total-count"))]
    pages: list[tuple[str, object]] = []
    for place in _PLACES:
        # Away from words of paging, a bare "total" may be a sum of money.
        is_of_paging = place in _ABOUT_PAGING or any(_fields(page, place, _POSITIONS))
        records += _fields(page, place, (*_RECORDS, "@odata.count", *(["total"] if is_of_paging else [])))
        pages += _fields(page, place, _PAGES)
    for totals, given in ((records, len(page.records)), (pages, 1)):
        for path, total in totals:
            if NUMBER.fullmatch(str(total)) and int(str(total)) > given:
                return f'"{path}"'
    return None


def _fields(page: Page, place: str, names: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    """In snake case or camel case."""
    for name in names if page.reply.head.lstrip().startswith(b"{") else ():
        path = f"{place}.{name}".lstrip(".")
        for spelt in dict.fromkeys([path, re.sub("(?<=[a-z])_([a-z])", lambda found: found[1].upper(), path)]):
            if (value := page.field(spelt)) is not None:
                yield spelt, value
