"""XML as a stream of events. Entities are refused, so no file can expand itself or make us fetch anything."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, NoReturn
from xml.parsers import expat

from connectors.formats.limits import MAX_NESTING_DEPTH, MAX_ROW_BYTES, MB
from connectors.formats.refusals import Refusal, damaged, row_too_long, too_deep


class Handler:
    """Tags come without their namespace prefix."""

    def start(self, tag: str, attributes: dict[str, str]) -> None: ...

    def text(self, text: str) -> None: ...

    def end(self) -> None: ...


def parse_xml(blocks: Iterable[bytes], handler: Handler, encoding: str | None = "utf-8") -> None:
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_NESTING_DEPTH:
            raise too_deep()
        handler.start(tag.rpartition(":")[2], attributes)

    def end(_: str) -> None:
        nonlocal depth
        depth -= 1
        handler.end()

    for _ in parse_in_steps(blocks, start, handler.text, end, encoding):
        pass


def parse_in_steps(
    blocks: Iterable[bytes],
    start: Callable[[str, dict[str, str]], None],
    text: Callable[[str], None],
    end: Callable[[str], None],
    encoding: str | None = "utf-8",
) -> Iterator[None]:
    """Pauses after each block. Without `encoding`, the document's own declaration counts."""
    parser = expat.ParserCreate(encoding)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    fed = 0
    try:
        for block in blocks:
            block = block if fed else block.lstrip()
            parser.Parse(block, False)
            fed += len(block)
            if fed - parser.CurrentByteIndex > 2 * MAX_ROW_BYTES:
                raise row_too_long()
            yield
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError) as error:
        raise damaged("an XML file", str(error)) from None
    yield


def whole_elements(stream: IO[bytes], end_tag: bytes) -> Iterator[bytes]:
    """The stream in pieces that end with `end_tag`, so that a search misses nothing at a seam."""
    rest = b""
    while block := stream.read(4 * MB):
        elements, tag, rest = (rest + block).rpartition(end_tag)
        if len(rest) > 8 * MAX_ROW_BYTES:
            raise row_too_long()
        yield elements + tag
    yield rest


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise Refusal(
        "xml_entities",
        f'uses an XML entity of its own, "{name[:40]}", which is not allowed',
        "Export it with the characters written out.",
    )
