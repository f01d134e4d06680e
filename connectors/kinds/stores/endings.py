"""What the end of a file says about its upload."""

import os
from dataclasses import dataclass
from pathlib import Path

# Archives, workbooks, Parquet, JSON and XML have an end of their own, without which their readers refuse them.
_SELF_CHECKING = (b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1", b"[", b"{", b"<")
_TRANSFER_BLOCK_BYTES = 4096
_FILES_TO_A_HABIT = 3
_VARIES = -1


@dataclass(frozen=True)
class Ending:
    is_text: bool = False
    is_within_a_line: bool = False
    is_short: bool = False
    """Its last line has fewer separators than each of those before it."""
    is_between_blocks: bool = False
    """Transfers stop there, and one finished file in thousands."""

    @classmethod
    def of(cls, path: Path) -> "Ending":
        with path.open("rb") as file:
            if file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_SELF_CHECKING):
                return cls()
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _TRANSFER_BLOCK_BYTES))
            tail = file.read().rstrip(b"\x00\x1a")
        if tail.endswith((b"\n", b"\r")):
            return cls(is_text=True)
        lines = [line for line in tail.splitlines()[size > _TRANSFER_BLOCK_BYTES :] if line.strip(b"\0")]
        widths = [max(map(line.count, b",;\t|")) for line in lines]
        is_short = len(widths) > 2 and len(set(widths[:-1])) == 1 and widths[-1] < widths[0]
        return cls(True, True, is_short, size % _TRANSFER_BLOCK_BYTES == 0)

    def seems_cut(self, habit: int) -> bool:
        """`habit` is what `taught` gave for the feed's last file. Many finished files lack their last line break."""
        is_unusual = habit >= _FILES_TO_A_HABIT or (self.is_short and habit != _VARIES)
        return self.is_within_a_line and (self.is_between_blocks or is_unusual)

    def taught(self, habit: int) -> int:
        """How many files in a row have ended in a line break, unless the feed is known to do without one."""
        if not self.is_text or habit == _VARIES:
            return habit
        if not self.is_within_a_line:
            return min(habit + 1, _FILES_TO_A_HABIT)
        return 0 if habit >= _FILES_TO_A_HABIT else _VARIES
