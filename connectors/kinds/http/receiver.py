"""One signed batch, and what the receiver says to it."""

import hmac
import time
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from config.core.errors import HeadraceError
from connectors.kinds.http.calls import Call
from connectors.kinds.http.client import Client
from connectors.kinds.http.complaints import Refused
from connectors.kinds.http.json_reply import JsonReply
from connectors.kinds.http.pages import is_web_page
from connectors.kinds.http.wire import Reply

_LONGEST_MESSAGE = 500


class RowError(msgspec.Struct):
    row: int
    column: str | None = None
    message: str | None = None


class _Errors(msgspec.Struct):
    errors: list[RowError] = []


@dataclass(frozen=True)
class Answer:
    errors: list[RowError]
    took_the_others: bool


class Receiver:
    def __init__(self, client: Client, call: Call, secret: str | None) -> None:
        self._client, self._call = client, call
        self._secret = client.secrets.keep(secret).encode() if secret else b""
        if self._secret.startswith(b"whsec_"):
            with suppress(ValueError):
                self._secret = b64decode(self._secret.removeprefix(b"whsec_") + b"==")

    def post(self, key: str, body: bytes, rows: int) -> Answer:
        try:
            reply = self._client.send(replace(self._call, body=body), stamp=lambda: self.stamp(key, body), follow=False)
        except Refused as refusal:
            if refusal.reply.status in (400, 422) and (errors := self._row_errors(refusal.reply, rows)):
                return Answer(errors, took_the_others=False)
            raise
        if not (errors := self._row_errors(reply, rows)) and _is_no_receipt(reply):
            cause = f"The receiver answered {reply.status}, but with a web page or an error{self._said_in(reply)}."
            raise HeadraceError("receiver_unclear", cause, "Check its address, and that each error names a row.")
        return Answer(errors, took_the_others=True)

    def _said_in(self, reply: Reply) -> str:
        return self._client.secrets.said_in(reply)

    def stamp(self, key: str, body: bytes) -> dict[str, str]:
        """As Standard Webhooks has it, so that receivers can verify with a library."""
        now = str(int(time.time()))
        headers = {"idempotency-key": key, "webhook-id": key, "webhook-timestamp": now}
        signature = b64encode(hmac.digest(self._secret, f"{key}.{now}.".encode() + body, "sha256")).decode()
        return headers | ({"webhook-signature": f"v1,{signature}"} if self._secret else {})

    def _row_errors(self, reply: Reply, rows: int) -> list[RowError]:
        try:
            found = msgspec.json.decode(reply.head, type=_Errors | list[RowError], strict=False)
        except (ValueError, RecursionError):
            return []
        errors: list[RowError] = found if isinstance(found, list) else found.errors
        for error in errors:
            if not 0 <= error.row < rows:
                cause = f"The receiver reported an error in row {error.row} of a batch of {rows:,}."
                raise HeadraceError("receiver_unclear", cause, "It must count the rows of each batch from 0.")
            words = " ".join(self._client.secrets.hide(error.message or "").split())[:_LONGEST_MESSAGE]
            error.message = "".join(filter(str.isprintable, words)) or "The receiver refused this."
        return errors


def _is_no_receipt(reply: Reply) -> bool:
    if not reply.head.lstrip().startswith((b"{", b"[")):
        return is_web_page(reply)
    try:
        document = JsonReply(reply.head)
        return document.reports_failure(has_records=False) or document.has("0.row") or document.has("row")
    except (ValueError, RecursionError):
        return True
