"""What a message's header says of its sender and subject. Whoever sent it chose most of these words."""

import re
import unicodedata
from email import policy
from email.parser import BytesHeaderParser

_PIECES = re.compile(r'\\.|[()"]|[^\\()"]+', re.DOTALL)
_DMARC = re.compile(r"(?:^|;)\s*dmarc\s*(?:/\s*\d+\s*)?=\s*(\w+)", re.IGNORECASE)
_ADDRESS = re.compile(r"<[^<>]*>|(?<![^\s,;:<>])[^\s,;:<>@]*@[^\s,;:<>]*")
_LONGEST_SUBJECT = 4000


class Header:
    def __init__(self, content: bytes) -> None:
        self._fields = list(BytesHeaderParser().parsebytes(content).raw_items())

    def raw(self, name: str) -> list[str]:
        """From the top, and not decoded: an encoded word must not turn into an address or a verdict."""
        return [" ".join(value.split()) for field, value in self._fields if field.lower() == name]

    @property
    def senders(self) -> list[str]:
        """The addresses, without display names."""
        lines = " ".join(_bare(line) or "<>" for line in self.raw("from")).lower()
        return list(dict.fromkeys(found.strip("<> ") for found in _ADDRESS.findall(lines)))

    @property
    def subject(self) -> str:
        raw = " ".join(self.raw("subject"))[:_LONGEST_SUBJECT]
        try:
            return printable(str(policy.default.header_factory("subject", raw)))
        except ValueError:
            return printable(raw)

    @property
    def fails_dmarc(self) -> bool:
        """The receiving server writes above all that came with the message, so the topmost verdict is its own."""
        for line in self.raw("authentication-results"):
            if verdicts := _DMARC.findall(_bare(line) or line):
                return any(verdict.lower() in ("fail", "reject", "quarantine") for verdict in verdicts)
        return False


def _bare(line: str) -> str | None:
    """Without comments and quoted text. None if one of them is left open."""
    kept: list[str] = []
    depth, is_quoted = 0, False
    for piece in _PIECES.findall(line):
        if piece == '"' and not depth:
            is_quoted = not is_quoted
        elif piece in "()" and not is_quoted:
            depth = max(0, depth + (1 if piece == "(" else -1))
        elif not depth and not is_quoted:
            kept.append(piece)
            continue
        kept.append(" ")
    return None if depth or is_quoted else "".join(kept)


def printable(text: str) -> str:
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def folded(text: str) -> str:
    """For comparing, regardless of letter case, of how accents are encoded, and of spaces, which folding can drop."""
    return unicodedata.normalize("NFKC", printable(text)).casefold().replace(" ", "")
