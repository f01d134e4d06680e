"""A text file's bytes as UTF-8, whatever it was saved in. No byte is ever replaced or skipped."""

import codecs
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import chardet

from connectors.formats.limits import MB
from connectors.formats.refusals import Refusal, empty, no_table

HEAD_BYTES = MB // 4
BLOCK_BYTES = 6 * MB

_SAVE_AS_UTF8 = "Save it as UTF-8, or set its encoding."
_DOCUMENTS = (b"%PDF-", b"{\\rtf", b"%!PS")
_CONTROL_CHARACTERS = re.compile(r"[\x00\x02-\x08\x0e-\x19]")


class Text:
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        self._encoding = encoding
        self._size = path.stat().st_size

    @cached_property
    def opening(self) -> str:
        """The first characters that are not white space. Refuses a file that is not text."""
        head = next(self.blocks(), (b"", 1.0))[0]
        opening = head.decode().lstrip()
        if head.startswith(_DOCUMENTS) or len(_CONTROL_CHARACTERS.findall(opening)) > 2 + len(opening) // 100:
            raise _not_text()
        if not opening and self._size <= HEAD_BYTES:
            raise empty()
        return opening

    def blocks(self) -> Iterator[tuple[bytes, float]]:
        """Valid UTF-8 without a byte order mark, each block with the share of the file read. The first is small."""
        decoder: codecs.IncrementalDecoder | None = None
        with self._path.open("rb") as stream:
            while block := stream.read(BLOCK_BYTES if stream.tell() else HEAD_BYTES):
                is_first, share = stream.tell() == len(block), stream.tell() / self._size
                # Plain ASCII says nothing, so the detector gets the first block that has more to go by.
                if self._encoding is None and (not block.isascii() or (is_first and b"\0" in block)):
                    block += stream.read(HEAD_BYTES // 4)
                    share = stream.tell() / self._size
                    self._encoding = _detect(block)
                if self._encoding is None:
                    yield block, share
                    continue
                decoder = decoder or codecs.getincrementaldecoder(self._encoding)()
                is_whole = not decoder.getstate()[0]
                try:
                    text = decoder.decode(block, final=share == 1)
                except UnicodeError as error:
                    raise _undecodable(self._encoding, error) from None
                if is_first:
                    yield text.lstrip("\ufeff").encode(), share
                elif is_whole and not decoder.getstate()[0] and self._encoding == "utf-8":
                    yield block, share
                else:
                    yield text.encode(), share


def _detect(block: bytes) -> str:
    if b"\0" not in block:
        block = b"\n".join(line for line in block.splitlines() if not line.isascii())
    found = chardet.detect(block, prefer_superset=True, compat_names=False, no_match_encoding=None)
    if found["encoding"] is None:
        raise _not_text()
    return codecs.lookup(found["encoding"]).name.removesuffix("-sig")


def _not_text() -> Refusal:
    return no_table("holds no table: it is a document, an image or another kind of file")


def _undecodable(encoding: str, error: UnicodeError) -> Refusal:
    place = ""
    if isinstance(error, UnicodeDecodeError):
        before = error.object[: error.start].decode(encoding, "ignore")[-30:].splitlines()
        place = f' after "{before[-1]}"' if before else ""
    return Refusal(
        "unreadable_text",
        f"is read as {encoding}, but has bytes{place} that are not: it is cut short or mixes encodings",
        _SAVE_AS_UTF8,
    )
