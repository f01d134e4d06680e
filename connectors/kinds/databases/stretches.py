"""The rows that a cursor has left behind. They are only counted, which tells when one has turned up among them."""

from dataclasses import dataclass

from config.core.storage_types import Storage
from connectors.kinds.databases.readers import Column, Reader

COUNTED_ROWS = 1_000_000
_COUNT = Column("", "count(*)", Storage.INTEGER)


@dataclass(frozen=True)
class Stretch:
    above: str | None
    last: str
    rows: int


class Stretches:
    """Oldest first. Newer ones are shorter, so that a row which leaves seldom hides one that comes late."""

    def __init__(self, reader: Reader, column: Column, floor: str | None, stretches: list[Stretch]) -> None:
        self._reader, self._column, self.all = reader, column, stretches
        self.floor = floor
        """No row at or below it is read again."""
        self._counted = 0

    def grown(self) -> list[Stretch]:
        """Each with the number of rows that it has gained."""
        before = list(self.all)
        self._count()
        pairs = zip(before, self.all, strict=True)
        return [Stretch(old.above, old.last, now.rows - old.rows) for old, now in pairs if now.rows > old.rows]

    def go_back_to(self, stretch: Stretch) -> None:
        self.floor = stretch.above
        del self.all[[each.last for each in self.all].index(stretch.last) :]
        self._counted = len(self.all)

    def extend(self, last: str, rows: int) -> None:
        newest = Stretch(self.floor, last, rows)
        while self.all and self.all[-1].rows < min(2 * newest.rows, COUNTED_ROWS // 4 - newest.rows):
            older = self.all.pop()
            newest = Stretch(older.above, last, older.rows + newest.rows)
        self._counted = min(self._counted, len(self.all))
        self.all.append(newest)
        self.floor = last

    def settle(self, *, keeps_all: bool) -> None:
        """The server counts the new ones too, since it may take values for equal that are spelt differently."""
        while not keeps_all and sum(each.rows for each in self.all[1:]) >= COUNTED_ROWS:
            del self.all[0]
            self._counted = max(0, self._counted - 1)
        self._count()

    def _count(self) -> None:
        if not (stretches := self.all[self._counted :]):
            return
        reader, column = self._reader, self._column
        cases = (f"when {reader.within(column, None, each.last)} then {at}" for at, each in enumerate(stretches))
        place = Column("", f"case {' '.join(cases)} end", Storage.INTEGER)
        rest = f"where {reader.within(column, stretches[0].above, stretches[-1].last)} group by {place.alias}"
        counts = {int(at): int(rows) for at, rows in reader.values([place, _COUNT], rest)}
        self.all[self._counted :] = [Stretch(it.above, it.last, counts.get(at, 0)) for at, it in enumerate(stretches)]
        self._counted = len(self.all)
