"""How an operation pages, as far as the names in its description tell."""

import re
from dataclasses import dataclass
from typing import Any

from connectors.openapi.operations import Operation
from connectors.openapi.schemas import Schema

Path = tuple[str, ...]

# Names are compared in lower case, and without their punctuation.
_TOKEN = re.compile(
    r"(page|paging|pagination)?((next|start)?(page)?(cursor|token|marker)|after|next(page)?)|continu\w+|start(ing)?after"
    r"|skiptoken|scroll(id|param)|bookmark|after(id|cursor)|sinceid"
)
_AFTER_AN_ID = re.compile(r"(start(ing)?)?after(id)?")
_PAGE = re.compile(r"(current)?page(number|num|no|nr|index)?|p")
_OFFSET = re.compile(r"(page|start)?(offset|skip(count)?)|start(at|index|position|row|record)?|firstresult")
_SIZE = re.compile(
    r"(page)?(size|limit)|(results|items|records)?perpage|max(results|items|records|count)|top|take|count|rows"
)
_NEXT = re.compile(r"next|after|continu|endcursor|scroll|bookmark")
_LINK = re.compile(r"url|uri|link|href")
_HAS_MORE = re.compile(r"has(more|next)\w*|more(available|results|records|items\w*)?|istruncated")
_TOTAL = re.compile(r"total(count|items|results|records|elements|entries|size)?|itemcount|odatacount")
_TOTAL_PAGES = re.compile(r"(total|num|numberof)pages|pagecount|lastpage")
_SIGN = re.compile(r"pag(e|es|ing|ination)(?![a-z])|cursor|^next|offset|^(is)?last$")
_MENTION = re.compile(r"paginat|\bpaging\b|\bpaged\b|\b(per|next|each) page\b", re.IGNORECASE)
_FROM_ZERO = re.compile(r"(zero|0)[- ](based|indexed)|(start|begin)\w* (at|from|with) (0|zero)\b", re.IGNORECASE)
_FROM_ONE = re.compile(r"(one|1)[- ](based|indexed)|(start|begin)\w* (at|from|with) (1|one)\b", re.IGNORECASE)
_LARGEST_SIZE, _USUAL_SIZE = 1000, 100


@dataclass(frozen=True)
class Paging:
    settings: dict[str, Any] | None
    """As in a request."""
    doubt: str = ""
    """Why a person should look. Without settings, it means that they must decide."""


@dataclass(frozen=True)
class _Input:
    """A query parameter, or a field of the body."""

    name: str
    place: str
    schema: Schema
    description: str
    is_required: bool = False

    def is_called(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(plain(self.name.rpartition(".")[2])))

    @property
    def is_number(self) -> bool:
        is_moment = re.search(r"\b(date|time|timestamp|epoch)\b", f"{self.schema.get('format')} {self.description}")
        return self.schema.type in ("integer", "number") and not is_moment


def plain(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def find_paging(operation: Operation, records: Path | None) -> Paging:
    """`records` is where the reply has its list, if it is known to have one."""
    return _Search(operation, records).result()


class _Search:
    def __init__(self, operation: Operation, records: Path | None) -> None:
        self._operation, self._records = operation, records
        self._inputs = [
            _Input(parameter.name, "query", parameter.schema, parameter.description, parameter.is_required)
            for parameter in operation.parameters
            if parameter.place == "query"
        ]
        in_body = operation.body.fields(2) if operation.body else []
        self._inputs += [_Input(".".join(path), "body", field, field.description) for path, field in in_body]
        # Those of a single record are its data, whatever they are called.
        fields = operation.response.fields(4) if operation.response and records is not None else []
        self._fields = [(path, field) for path, field in fields if field.type not in ("object", "array")]
        self._names = [plain(path[-1]) for path, _ in fields if len(path) <= 2]

    def result(self) -> Paging:
        token, page, offset = self._input(_TOKEN), self._input(_PAGE), self._input(_OFFSET, is_number=True)
        if link := self._next_link():
            return self._paging("nextLink", linkPath=link)
        if "link" in map(str.lower, self._operation.response_headers):
            return self._paging("linkHeader")
        for taker in self._inputs:
            takes_any = taker.is_called(_OFFSET) or taker.is_called(_PAGE)
            if (taker.is_called(_TOKEN) or (takes_any and taker.schema.type == "string")) and (
                path := self._token_for(taker)
            ):
                doubt = "Some APIs give the same scroll token on each page, which fails." * ("scroll" in path.lower())
                return self._paging("token", taker, doubt, tokenPath=path)
        total = self._field(_TOTAL, "integer", "number")
        if page and page.schema.type != "object":
            pages = self._field(_TOTAL_PAGES, "integer", "number")
            doubt = f'It also takes "{token.name}". Check that page numbers reach every record.' if token else ""
            ends = {"totalPagesPath": pages} if pages else {"totalPath": total}
            return self._paging("page", page, doubt, first=_first(page, 1), **ends)
        if offset:
            doubt = "" if self._input(_SIZE) else f'Check that "{offset.name}" counts records, and is not an id.'
            return self._paging("offset", offset, doubt, first=_first(offset, 0), totalPath=total)
        return Paging(None, self._doubt(token))

    def _input(self, pattern: re.Pattern[str], is_number: bool = False) -> _Input | None:
        named = (found for found in self._inputs if found.is_called(pattern) and found.schema.type != "object")
        return next((found for found in named if found.is_number or not is_number), None)

    def _field(self, pattern: re.Pattern[str], *types: str) -> str | None:
        fitting = (path for path, field in self._fields if field.type in types and len(path) <= 3)
        # A "total" beside the records can be a sum of money, and would end the fetch at the wrong place.
        counted = (path for path in fitting if path != ("total",) or self._input(_SIZE))
        return next((".".join(path) for path in counted if pattern.fullmatch(plain(path[-1]))), None)

    def _next_link(self) -> str | None:
        for path, field in self._fields:
            name, example = plain("".join(path)), str(field.get("example") or field.get("examples"))
            says_so = field.get("format") in ("uri", "url", "uri-reference") or "://" in example
            says_so |= bool(re.search(r"\b(url|uri|link)\b", field.description, re.IGNORECASE))
            is_token = _TOKEN.fullmatch(plain(path[-1])) and plain(path[-1]) not in ("next", "nextpage")
            if "next" in name and field.type in ("string", "") and not is_token and (_LINK.search(name) or says_so):
                return ".".join(path)
        return None

    def _token_for(self, taker: _Input) -> str | None:
        own = plain(taker.name.rpartition(".")[2])

        def fit(path: Path) -> int:
            whole, last = plain("".join(path)), plain(path[-1])
            if re.search("prev|before|first|current|self|sync", whole):
                return 0
            is_token = bool(_TOKEN.fullmatch(last)) or last == "endcursor"
            leads_on = bool(_NEXT.search(whole))
            return 2 * (leads_on and (is_token or last.endswith(own))) + (is_token and last.endswith(own))

        best = max((path for path, field in self._fields if field.type != "boolean"), key=fit, default=None)
        if best and fit(best):
            return ".".join(best)
        headers = (name for name in self._operation.response_headers if fit((name.lower().removeprefix("x-"),)))
        if header := next(headers, None):
            return f"header:{header}"
        is_an_id = _AFTER_AN_ID.fullmatch(own) and re.search(r"\bID\b|\bid\b", taker.description)
        return f"{'.'.join(self._records or ())}[-1].id" if is_an_id and self._records_have_ids else None

    @property
    def _records_have_ids(self) -> bool:
        if (found := self._operation.response) is None or self._records is None:
            return False
        for name in self._records:
            found = found.properties[name]
        return "id" in found.items.properties

    def _paging(self, type: str, taker: _Input | None = None, doubt: str = "", **more: Any) -> Paging:
        settings = {"type": type} | ({"parameter": taker.name} if taker else {}) | more
        size = self._input(_SIZE, is_number=True)
        if place := (taker.place if taker else size and size.place):
            settings["sendIn"] = place
        if size and size.place == place:
            largest, usual = size.schema.get("maximum"), size.schema.get("default")
            settings["sizeParameter"] = size.name
            if isinstance(largest, int) and largest > 0:
                settings["size"] = min(largest - (size.schema.get("exclusiveMaximum") is True), _LARGEST_SIZE)
            elif size.is_required:
                settings["size"] = usual if isinstance(usual, int) and usual > 0 else _USUAL_SIZE
            else:
                del settings["sizeParameter"]
        settings["hasMorePath"] = self._field(_HAS_MORE, "boolean")
        return Paging({name: value for name, value in settings.items() if value is not None}, doubt)

    @property
    def _names_one_record(self) -> bool:
        """Such as /invoices/{invoiceId}, which may answer in the form of the list."""
        key = re.search(r"\{([^{}]+)\}$", self._operation.path)
        return bool(key and self._records and plain(key[1]).startswith(plain(self._records[-1]).removesuffix("s")))

    def _doubt(self, token: _Input | None) -> str:
        operation = self._operation
        signs = (
            found for found in self._inputs if _SIGN.search(found.name.lower()) or _MENTION.search(found.description)
        )
        if taker := token or self._input(_SIZE) or next(signs, None):
            return f'It takes "{taker.name}", but its description does not say how to reach the next page.'
        if operation.has_unread_parameters:
            return "Some of its parameters are described in another file."
        is_file = operation.response_types and not any("json" in type for type in operation.response_types)
        if not is_file and not (operation.response and (operation.response.properties or self._records == ())):
            return "Its reply is not described."
        if self._records is None or self._names_one_record:
            return ""
        if any(_SIGN.search(name) or _HAS_MORE.fullmatch(name) or _TOTAL_PAGES.fullmatch(name) for name in self._names):
            return "Its reply speaks of pages, but it has no parameter for them."
        if any(re.search("next|page|cursor|continu|range", name.lower()) for name in operation.response_headers):
            return "The headers of its reply speak of pages."
        if _MENTION.search(f"{operation.summary} {operation.node.get('description')}"):
            return "Its description speaks of pages, but it has no parameter for them."
        return ""


def _first(taker: _Input, usual: int) -> int:
    """A minimum of 0 can mean that pages count from there, and starting at 1 would then lose the first."""
    if _FROM_ZERO.search(taker.description) or _FROM_ONE.search(taker.description):
        return int(not _FROM_ZERO.search(taker.description))
    stated = (taker.schema.get(word) for word in ("default", "minimum"))
    return next((int(value) for value in stated if value in (0, 1, "0", "1")), usual)
