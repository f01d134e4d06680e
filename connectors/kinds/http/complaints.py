"""What a server says went wrong, without the secrets that it may echo."""

import json
import re
from contextlib import suppress
from http.client import responses
from urllib.parse import quote, quote_plus

from config.core.errors import HeadraceError
from connectors.kinds.http.wire import Reply

_LONGEST = 300
_TELLING = ("error_description", "message", "detail", "errorMessage", "error_message", "error", "errors", "title")
# A server may also tell secrets that the connector does not hold, or only a part or another spelling of its own.
_LIKE_A_SECRET = re.compile(
    r"""
    (?P<lead> (?:key|token|secret|password|signature|session) (?: = | ["']:\s*["'] ) | ://[^\s/:]+:(?=\S+@) ) [^\s&"'@]+
    | (?<![\w+-]) (?=[\w+-]*[0-9]) (?=[\w+-]*[a-z]) [\w+-]{24,}
    """,
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
_FIXES = {
    401: "Check how the connector signs in.",
    403: "Check that the connector's account may do this.",
    404: "Check the base address and the path.",
    405: "Check the method.",
    413: "Send less at a time.",
    429: "Try again later, or less often.",
}


class Secrets:
    def __init__(self) -> None:
        self._spellings: set[str] = set()

    def keep(self, secret: str) -> str:
        escaped = json.dumps(secret)[1:-1]
        self._spellings |= {secret, quote(secret, safe=""), quote(secret), quote_plus(secret), escaped}
        self._spellings |= {escaped.replace("/", r"\/"), " ".join(secret.split())}
        return secret

    def hide(self, text: str) -> str:
        spellings = sorted(filter(None, self._spellings), key=len, reverse=True)
        # A password such as "x" must not blot out that letter in every word.
        patterns = [re.escape(each) if len(each) > 3 else rf"(?<!\w){re.escape(each)}(?!\w)" for each in spellings]
        return re.sub("|".join(patterns), "***", text, flags=re.IGNORECASE) if patterns else text

    def said_in(self, reply: Reply) -> str:
        """The server's own words in brackets, if it has any. They are cut last, which could leave half a secret."""
        words = reply.head.decode(errors="replace")
        with suppress(ValueError, RecursionError):
            words = _message(json.loads(words))
        words = "" if words.lstrip().startswith("<") else " ".join(self.hide(words).split())
        words = _LIKE_A_SECRET.sub(r"\g<lead>***", words[: 4 * _LONGEST])
        words = "".join(filter(str.isprintable, words[:_LONGEST]))
        return f' ("{words}")' if words else ""


class Refused(HeadraceError):
    """A reply that is no success."""

    def __init__(self, reply: Reply, secrets: Secrets, fix: str = "") -> None:
        status = f"{reply.status} {responses.get(reply.status, '')}".strip()
        cause = f"{secrets.hide(reply.url.host + reply.url.path)} answered {status}{secrets.said_in(reply)}."
        is_passing = reply.status in (408, 425, 429) or (reply.status >= 500 and reply.status not in (501, 505))
        fix = fix or _FIXES.get(reply.status, "Try again later." if is_passing else "Check the request.")
        super().__init__(
            "login_refused" if reply.status == 401 else "request_refused", cause, fix, retryable=is_passing
        )
        self.reply = reply


def _message(document: object) -> str:
    if isinstance(document, dict):
        return next(filter(None, (_message(document.get(key)) for key in _TELLING)), "")
    if isinstance(document, list) and document:
        return _message(document[0])
    return document if isinstance(document, str) else ""
