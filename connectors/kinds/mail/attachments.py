"""The files in a message, also those in messages that it forwards."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from email import errors, message_from_bytes, policy
from email.message import Message
from fnmatch import fnmatchcase

from connectors.kinds.mail.headers import folded, printable

_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_ENDING_OF_TYPE = {
    "text/csv": ".csv",
    "application/csv": ".csv",
    "text/comma-separated-values": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/vnd.ms-excel": ".xls",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
}
_HAS_ENDING = re.compile(r"\.[a-z][a-z0-9]{0,7}$")


class Damaged(Exception):
    pass


@dataclass(frozen=True)
class Attachment:
    name: str
    content: bytes
    is_whole: bool

    def is_wanted(self, pattern: str) -> bool:
        """Other files than CSV and Excel are taken only by a pattern that spells out their ending."""
        name, pattern = folded(self.name), folded(pattern)
        is_readable = name.endswith(_TABLE_ENDINGS) or bool(_HAS_ENDING.search(pattern))
        return is_readable and fnmatchcase(name, pattern or "*")


def attachments_of(message: bytes) -> list[Attachment]:
    try:
        return list(_within(message_from_bytes(message, policy=policy.default), is_whole=True))
    # The parser trips over malformed headers in many ways, and one such message must not hold up the mailbox.
    except (errors.MessageError, ValueError, LookupError, AttributeError, TypeError, RecursionError) as error:
        raise Damaged from error


def _within(part: Message, is_whole: bool) -> Iterator[Attachment]:
    if part.is_multipart():
        is_closed = not any(isinstance(defect, errors.CloseBoundaryNotFoundDefect) for defect in part.defects)
        children: list[Message] = part.get_payload()  # type: ignore[assignment]
        if part.get_content_maintype() == "message" and "base64" in part.get("content-transfer-encoding", "").lower():
            # This is against the standard, so the parser has taken the encoded text for a message's body.
            children = [message_from_bytes(base64.b64decode(str(children[0].get_payload())), policy=policy.default)]
        for child in children:
            yield from _within(child, is_whole and (is_closed or child is not children[-1]))
        return
    # Names come from any system, and some hold a folder.
    name = printable(re.split(r"[/\\]", part.get_filename() or "")[-1])
    # Mail programs often give a wrong type, so it counts only where the name says nothing.
    if not _HAS_ENDING.search(name.lower()) and (ending := _ENDING_OF_TYPE.get(part.get_content_type())):
        name = (name or "attachment") + ending
    if not name or part.get_content_type() == "application/applefile":  # A Mac's notes on the file of that name.
        return
    content: bytes = part.get_payload(decode=True)  # type: ignore[assignment]
    is_whole = is_whole and not any(isinstance(defect, errors.InvalidBase64LengthDefect) for defect in part.defects)
    if name.lower().endswith(".eml"):
        yield from _within(message_from_bytes(content, policy=policy.default), is_whole)
    else:
        yield Attachment(name, content, is_whole)
