"""A text file's bytes as UTF-8, whatever it was saved in. No byte is ever replaced or skipped."""

import codecs
import io
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, filterfalse, islice
from pathlib import Path

from connectors.formats.code_pages import CODE_PAGES, WESTERN, read_alike_by
from connectors.formats.guessing import Guesser
from connectors.formats.limits import MB
from connectors.formats.refusals import Refusal, empty, no_table

Blocks = Iterator[tuple[bytes, float]]
"""Each block of text with the share of the file that has been read."""

HEAD_BYTES = MB // 4
BLOCK_BYTES = 8 * MB
_TELLING_LINES = 2_000

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_DECLARATION = re.compile(rb"""\s*<.*?(?:encoding|charset)\s*=\s*["']?([\w-]+)""", re.IGNORECASE | re.DOTALL)
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_DOCUMENTS = ("%PDF-", "{\\rtf", "%!PS", "MIME-Version:")
_CONTROL_CHARACTERS = re.compile(r"[\x00\x02-\x08\x0e-\x19]")


class Text:
    def __init__(self, path: Path, encoding: str | None, name: str = "", guesser: Guesser | None = None) -> None:
        stated = codecs.lookup(encoding).name if encoding else ""
        # A saved code page must not garble the file on the day that its sender moves to Unicode.
        self._code_page = None if stated.startswith("utf") else encoding
        self.encoding = None if self._code_page else encoding
        """None as long as all is ASCII."""
        self._is_stated = encoding is not None
        self._path, self._name, self._guesser = path, name, guesser or Guesser()
        self._alike: list[str] = []
        """The code pages that fit, and read all alike so far."""
        self._size = path.stat().st_size

    def opening(self) -> str:
        """The head of the text, from its first character that is not white space. Refuses what is not text."""
        opening = next(self.blocks(), (b"", 1.0))[0].decode().lstrip()
        _require_text(opening)
        if opening.startswith("```"):
            raise Refusal("not_a_table", "is wrapped in a Markdown code fence", "Remove the lines that begin with ```.")
        if not opening and self._size <= HEAD_BYTES:
            raise empty()
        return opening

    def blocks(self) -> Blocks:
        """Valid UTF-8 without a byte order mark. The first block is small."""
        decoder: codecs.IncrementalDecoder | None = None
        with self._path.open("rb") as stream:
            while block := stream.read(BLOCK_BYTES if (start := stream.tell()) else HEAD_BYTES):
                share = stream.tell() / self._size
                # Plain ASCII says nothing, so the encoding is settled by the first block that has more to go by.
                if self.encoding is None and (not block.isascii() or (not start and b"\0" in block)):
                    self.encoding = self._detect(start)
                if self.encoding is None:
                    yield block, share
                    continue
                if not self._is_stated and not self.encoding.startswith("utf") and _is_utf8(_telling_lines(block)):
                    raise _unreadable(f"is partly {self.encoding} and partly utf-8")
                if telling := self._lines_that_tell_apart(block):
                    # These have one byte to a character, so the decoder holds nothing back.
                    self.encoding, decoder = self._guess(telling, block, self._alike), None
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                if self.encoding == "utf-8" and start and not decoder.getstate()[0] and _is_valid_utf8(block):
                    yield block, share
                else:
                    text = _decode(decoder, block, self.encoding, final=share == 1)
                    yield (text if start else text.lstrip("\ufeff")).encode(), share

    def _detect(self, start: int) -> str:
        with self._path.open("rb") as stream:
            head = stream.read(4096)
            stream.seek(start)
            stretch = stream.read(BLOCK_BYTES) + stream.readline(HEAD_BYTES)
        # A few NULs are padding. Many are UTF-16 or UTF-32 without a byte order mark.
        if 8 * head.count(0) > len(head) or head.startswith(_BYTE_ORDER_MARKS):
            return _kind_of_unicode(head)
        if _is_valid_utf8(stretch):
            return "utf-8"
        lines = _telling_lines(stretch)
        if self._code_page and not all(_is_utf8([line]) for line in lines):
            return self._code_page
        # The detector would answer one stray byte in UTF-8 with a code page that garbles all the rest.
        if _is_utf8(lines) or not lines:
            return "utf-8"
        if not start:  # Nobody is to be asked which code page a picture is in.
            _require_text(stretch[:HEAD_BYTES].lstrip().decode("latin-1"))
        return _declared(head) or self._guess(lines, stretch, CODE_PAGES)

    def _guess(self, lines: list[bytes], block: bytes, among: Iterable[str]) -> str:
        plain = islice(
            filter(bytes.isascii, block[:HEAD_BYTES].splitlines()), _TELLING_LINES
        )  # They tell the language.
        self._alike = self._guesser.code_pages(self._name, [*lines, *plain], among)
        if not self._alike:
            raise _not_text()
        return self._alike[0]

    def _lines_that_tell_apart(self, block: bytes) -> list[bytes]:
        """A thousand times "Müller" may be followed by one "Dvořák"."""
        undisputed = read_alike_by(tuple(self._alike))
        if len(self._alike) < 2 or not block.translate(None, undisputed):
            return []
        return list(islice((line for line in block.splitlines() if line.translate(None, undisputed)), _TELLING_LINES))


def _declared(head: bytes) -> str | None:
    """The code page that XML or HTML names. Its bytes have already shown that it is not Unicode."""
    if declaration := _DECLARATION.match(head):
        with suppress(LookupError, ValueError):
            "a".encode(name := codecs.lookup(declaration[1].decode()).name)
            return None if name.startswith("utf") else WESTERN if name in ("ascii", "iso8859-1") else name
    return None


def _telling_lines(block: bytes) -> list[bytes]:
    stream = io.BytesIO(block)
    parts = filterfalse(bytes.isascii, iter(lambda: stream.read(HEAD_BYTES) + stream.readline(), b""))
    return list(islice(filterfalse(bytes.isascii, chain.from_iterable(map(bytes.splitlines, parts))), _TELLING_LINES))


def _is_utf8(lines: list[bytes]) -> bool:
    """Whether more of the lines are valid UTF-8 than other encodings bring about by chance."""
    return 4 * sum(len(line.decode(errors="ignore").encode()) == len(line) for line in lines) > len(lines)


def _is_valid_utf8(block: bytes) -> bool:
    """Arrow checks it where it lies, and Python would make a copy."""
    import pyarrow as pa

    ends = pa.py_buffer(array("q", (0, len(block))))
    with suppress(pa.ArrowInvalid):
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(block)]).validate(full=True)
        return True
    return False


def _kind_of_unicode(head: bytes) -> str:
    import chardet

    found = chardet.detect(head, compat_names=False, include_encodings=_UNICODE, no_match_encoding=None)["encoding"]
    if found is None:
        raise _not_text()
    return codecs.lookup(found).name.removesuffix("-sig")


def _decode(decoder: codecs.IncrementalDecoder, block: bytes, encoding: str, final: bool) -> str:
    try:
        return decoder.decode(block, final)
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        line = re.split(r"[\r\n]", before.decode(encoding, "ignore")[-30:])[-1]
        place = f' after "{line}"' if line and line.isprintable() else ""
        raise _unreadable(f"is {encoding} text, but has a character{place} that is not") from None


def _require_text(opening: str) -> None:
    if opening.startswith(_DOCUMENTS) or len(_CONTROL_CHARACTERS.findall(opening)) > 2 + len(opening) // 100:
        raise _not_text()


def _not_text() -> Refusal:
    return no_table("holds no table: it is a document, an image or another kind of file")


def _unreadable(problem: str) -> Refusal:
    return Refusal("unreadable_text", problem, "Save all of it as UTF-8, or set its encoding.")
