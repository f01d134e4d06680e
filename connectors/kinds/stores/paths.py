"""Paths below a connector's root, and patterns of them. Their parts are joined by "/" on every system."""

import glob
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from config.core.errors import HeadraceError
from config.core.placeholders import fill

_CONTROLS = re.compile(r"[\x00-\x1f\x7f]")
_FIXED_START = re.compile(r"(\[[*?\[]\]|[^*?\[])*")
# Hidden files, the names under which programs upload or lock a file, and what systems leave beside the data.
_NOT_DELIVERED = re.compile(
    r"^(\.|~\$|__MACOSX$|_temporary$|_SUCCESS$|_(started|committed)_\d+$|thumbs\.db$|desktop\.ini$)"
    r"|(\.(tmp|temp|part|partial|filepart|crdownload|uploading|inprogress|swp|lock|_COPYING_)|~)$",
    re.IGNORECASE,
)


def _stays_below_root(path: str) -> str:
    if _CONTROLS.search(path):
        raise ValueError("A path cannot hold control characters.")
    if ".." in re.split(r"[/\\]", path):  # Servers on Windows take either slash.
        raise ValueError('A path cannot hold "..".')
    return path


PathText = Annotated[str, Field(max_length=1_000), AfterValidator(_stays_below_root)]


def parts_of(path: str) -> list[str]:
    """Of a path whose variables are filled in."""
    try:
        return [part for part in _stays_below_root(path).split("/") if part not in ("", ".")]
    except ValueError as error:
        cause = f'The path came out as "{shown(path)}". {error}'
        raise HeadraceError("path_refused", cause, "Correct the path or its variables.") from None


def joined(*parts: str) -> str:
    return "/".join(filter(None, parts))


def as_bytes(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def from_bytes(path: bytes) -> str:
    """A name that is not UTF-8 keeps its bytes, so that the file can still be asked for."""
    return path.decode(errors="surrogateescape")


def shown(path: str) -> str:
    """Fit for messages and the database. Names that are not UTF-8 mostly come from Windows."""
    try:
        path.encode()
    except UnicodeEncodeError:
        path = as_bytes(path).decode("cp1252", "replace")
    return _CONTROLS.sub("\ufffd", path)


@dataclass(frozen=True)
class Pattern:
    parts: tuple[str, ...]
    """Each is `**`, or a pattern of fnmatch in which only `*` and `?` are wildcards."""

    @classmethod
    def of(cls, text: str, variables: Mapping[str, str]) -> Self:
        filled = fill(text.replace("[", "[[]"), variables, glob.escape)
        parts = parts_of(re.sub(r"(?<![^/])\*\*+(?=[^/*])", "**/*", filled))  # **.csv means **/*.csv
        if not parts or parts[-1] == "**" or filled.endswith("/"):
            parts.append("*")
        return cls(tuple(parts))

    def __str__(self) -> str:
        return _unescaped("/".join(self.parts))

    @property
    def prefix(self) -> str:
        """What every match starts with."""
        start = _FIXED_START.match("/".join(self.parts))
        return _unescaped(start[0] if start else "")

    @property
    def is_fixed(self) -> bool:
        return bool(_FIXED_START.fullmatch("/".join(self.parts)))

    @property
    def is_flat(self) -> bool:
        """All matches stand in one folder."""
        return bool(_FIXED_START.fullmatch("/".join(self.parts[:-1])))

    def matches(self, path: str) -> bool:
        return len(self.parts) in self._places_after(path)

    def leads_into(self, folder: str) -> bool:
        return any(place < len(self.parts) for place in self._places_after(folder))

    def _places_after(self, path: str) -> set[int]:
        places = {0}
        for name in path.split("/"):
            before, places = places, set()
            for place, part in enumerate(self.parts):
                if place in before and part == "**":
                    before.add(place + 1)
                if place in before and _fits(name, part):
                    places.add(place if part == "**" else place + 1)
        return places


def _fits(name: str, part: str) -> bool:
    if _NOT_DELIVERED.search(name) and not _NOT_DELIVERED.search(part):
        return False
    stem, dot, extension = name.rpartition(".")
    # Whoever asks for *.csv wants ORDERS.CSV too.
    return fnmatchcase(name, part) or ("*" in part and fnmatchcase(stem + dot + extension.lower(), part))


def _unescaped(pattern: str) -> str:
    return re.sub(r"\[([*?\[])\]", r"\1", pattern)
