"""The sheets, tables or lists of a file beside the one that is read, where nobody chose it."""

from collections.abc import Collection, Iterable, Mapping

from connectors.formats.base import ReadOptions


def unread_sheets(options: ReadOptions, read: str, headers: Mapping[str, Collection[str]]) -> dict[str, bool]:
    """`headers` are those of all that have rows. Gives, by name, whether it seems to hold more of the same."""
    own, needed = _folded(headers.get(read, ())), _folded(options.expected_columns)

    def is_alike(theirs: set[str]) -> bool:
        # A column may have been added or dropped from one month to the next.
        leeway = max(len(own) // 4, own <= theirs and len(own) > 1)
        return bool(own) and own & needed <= theirs and len(own ^ theirs) <= leeway

    others = {} if options.sheet is not None else headers
    return {name: is_alike(_folded(header)) for name, header in others.items() if name != read}


def _folded(names: Iterable[str]) -> set[str]:
    return {"".join(name.casefold().split()) for name in names}
