"""Which page follows, and whether one does. A short or an empty page alone never says that it is the last."""

from dataclasses import replace
from hashlib import sha256

from config.core.errors import HeadraceError
from connectors.kinds.http.calls import Call, linked
from connectors.kinds.http.more import NUMBER, is_set, sign_of_more
from connectors.kinds.http.pages import Page
from connectors.kinds.http.request import (
    LinkHeaderPaging,
    NextLinkPaging,
    NumberPaging,
    OffsetPaging,
    Paging,
    TokenPaging,
)

_EMPTY_PAGES_AT_THE_END = 3
_MOST_EMPTY_PAGES = 1_000


def broken(cause: str, fix: str = "Check the paging against the API's documentation.") -> HeadraceError:
    return HeadraceError("paging_failed", cause, fix)


class Pager:
    def __init__(self, paging: Paging, call: Call) -> None:
        self._paging = paging
        if paging.size_parameter and paging.size:
            call = call.sending(paging.size_parameter, paging.size, paging.send_in)
        self.call = call
        """The one to send next."""
        self.pages = self.largest = 0
        self.has_shrunk = False
        """Records went while it was read, so others may have moved up onto a page that had been read."""
        self._records = self._empty_pages = self._last_size = 0

    def advance(self, page: Page) -> bool:
        """Whether `call` now asks for a further page."""
        self.pages += 1
        self._last_size = len(page.records)
        self._records += self._last_size
        self.largest = max(self.largest, self._last_size)
        self._empty_pages = 0 if page.records else self._empty_pages + 1
        said = page.field(self._paging.has_more_path)
        has_more = None if said is None else is_set(said) and said != "0"
        if has_more is False or not self._move_on(page, has_more):
            return False
        if self._empty_pages >= _MOST_EMPTY_PAGES:
            raise broken(f"The API sent {_MOST_EMPTY_PAGES:,} empty pages in a row, and still offers more.")
        return True

    def _move_on(self, page: Page, has_more: bool | None) -> bool:
        raise NotImplementedError

    def is_past_the_end(self, status: int) -> bool:
        """Whether this refusal of `call` stands for an empty page."""
        return False

    def has_started_over(self, page: Page) -> bool:
        """Whether the page before was the last, and this one is the first again."""
        return False

    def is_stuck_at(self, page: Page, has_ids: bool) -> bool:
        """Of a page that only repeats the end of the one before: whether the API has nothing else to give."""
        raise NotImplementedError

    def finish(self, repeats: int) -> None:
        """Raises if the API announced more than it gave."""


class Follower(Pager):
    """Each reply says where the next page is.

    The number 0 is a token to some APIs, and the end to others. Sending it tells which.
    """

    _paging: TokenPaging | NextLinkPaging | LinkHeaderPaging

    def __init__(self, paging: Paging, call: Call) -> None:
        super().__init__(paging, call)
        self._asked = {_identity(self.call)}
        self._first, self._is_at_zero = self.call, False

    def _following(self, page: Page) -> Call | None:
        paging = self._paging
        if isinstance(paging, TokenPaging):
            token = page.field(paging.token_path)
            if token and paging.send_in == "query" and (token is True or isinstance(token, dict | list)):
                raise broken(f'"{paging.token_path}" in the reply is no token.')
            call = self.call.sending(paging.parameter, token, paging.send_in)
            return call if token or (self._gives_zero(page) and call != self._first) else None
        link = page.field(paging.link_path) if isinstance(paging, NextLinkPaging) else page.reply.next_link
        if isinstance(link, dict):
            link = link.get("href", link.get("url", link))
        if link and not isinstance(link, str):
            raise broken("The field for the next link holds no link.")
        return replace(self.call, url=linked(page.reply.url, link)) if link else None

    def _gives_zero(self, page: Page) -> bool:
        token = page.field(self._paging.token_path) if isinstance(self._paging, TokenPaging) else None
        return type(token) is int and token == 0

    def is_past_the_end(self, status: int) -> bool:
        return self._is_at_zero and status in (400, 404, 422)

    def has_started_over(self, page: Page) -> bool:
        call = self._following(page) if self._is_at_zero else None
        return call is not None and _identity(call) in self._asked

    def is_stuck_at(self, page: Page, has_ids: bool) -> bool:
        if (call := self._following(page)) is None or is_set(page.field(self._paging.has_more_path)):
            return False
        return _identity(call) == _identity(self.call) or (has_ids and len(page.records) == self._last_size)

    def _move_on(self, page: Page, has_more: bool | None) -> bool:
        noun = "token" if isinstance(self._paging, TokenPaging) else "link"
        if (call := self._following(page)) is None:
            if has_more:
                raise broken(f"Page {self.pages} says that more follows, but has no {noun} for it.")
            if self.pages == 1 and (sign := sign_of_more(page)):
                raise broken(f"The reply has no {noun} where the paging expects it, but {sign} says that more follows.")
            return False
        if (identity := _identity(call)) in self._asked:
            raise broken(f"Page {self.pages} repeats an earlier {noun}, so the pages would never end.")
        self._asked.add(identity)
        self.call, self._is_at_zero = call, self._gives_zero(page) and not has_more
        return True


class Counter(Pager):
    """Pages or records are counted off."""

    _paging: NumberPaging | OffsetPaging

    def __init__(self, paging: NumberPaging | OffsetPaging, call: Call) -> None:
        super().__init__(paging, call)
        # The request's own value for the parameter is where the user wants to start.
        given = call.value_of(paging.parameter, paging.send_in)
        self._position = int(given) if NUMBER.fullmatch(given) else paging.first
        self._is_from_the_start = self._position == paging.first
        self.call = self.call.sending(paging.parameter, self._position, paging.send_in)
        self._total: int | None = None
        self._is_more_promised = False
        self._refused_page = 0

    def _number(self, page: Page, path: str | None) -> int | None:
        if NUMBER.fullmatch(text := str(page.field(path))):
            return int(text)
        if path and page.records and self.pages == 1:
            raise broken(f'The reply has no number at "{path}".')
        return None

    def _move_on(self, page: Page, has_more: bool | None) -> bool:
        paging = self._paging
        if self._refused_page and page.records:
            raise broken(f"The API refused page {self._refused_page}, but has pages after it.", "Try again.")
        total = self._number(page, paging.total_path) if self._is_from_the_start else None
        if total is not None and (page.records or self.pages == 1):
            self.has_shrunk |= total < (self._total or 0)
            self._total = total
        last = self._number(page, paging.total_pages_path) if isinstance(paging, NumberPaging) else None
        self._is_more_promised = bool(has_more) or self._position - paging.first + 1 < (last or 0)
        is_done = last is not None or self._records == self._total or self._empty_pages >= _EMPTY_PAGES_AT_THE_END
        if is_done and not self._is_more_promised:
            return False
        # By what came and not by what was asked for, since servers cap the page size without a word.
        step = 1 if isinstance(paging, NumberPaging) else len(page.records) or self.largest or paging.size
        if not step:
            return False
        self._position += step
        self.call = self.call.sending(paging.parameter, self._position, paging.send_in)
        return True

    def is_past_the_end(self, status: int) -> bool:
        if not self.pages or self._is_more_promised:
            return False
        # After a full page, a 400 may as well be a limit on how deep one may page.
        was_short = self._last_size < (self.largest if self.pages > 1 else self._paging.size or 0) or not self.largest
        if is_past := status in (404, 416) or (status in (400, 422) and was_short):
            self._refused_page = self._refused_page or self.pages + 1
        return is_past

    def is_stuck_at(self, page: Page, has_ids: bool) -> bool:
        return not self._is_more_promised and len(page.records) == self._last_size

    def finish(self, repeats: int) -> None:
        # Each record that is added meanwhile raises the total, and pushes another onto the next page again.
        if self._total is not None and self._records < self._total:
            given = self._records - repeats
            raise broken(f"The API announced {self._total:,} records, but its pages end after {given:,}.")


def pager_for(paging: Paging, call: Call) -> Pager:
    return Counter(paging, call) if isinstance(paging, NumberPaging | OffsetPaging) else Follower(paging, call)


def _identity(call: Call) -> bytes:
    return sha256(str(call.url).encode() + (call.content or b"")).digest()
