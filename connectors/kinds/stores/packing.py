"""Several files as one delivery."""

import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from connectors.formats.archives import COMBINED
from connectors.kinds.fetches import Arrival, Passed
from connectors.kinds.stores.marks import Mark
from connectors.kinds.stores.paths import shown
from connectors.kinds.stores.store import Entry


def packed(
    results: Iterable[Arrival | Passed], folder: Path, comes_alone: Callable[[Arrival], bool] = lambda _: False
) -> Iterator[Arrival | Passed]:
    """What brings no file goes through as it is. The arrival of all that do not come alone is last."""
    path, marks, cut_file = folder / "files.zip", dict[str, str | None](), ""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = COMBINED
        for result in results:
            if isinstance(result, Passed):
                yield result
            elif comes_alone(result):
                (alone := folder / "alone").mkdir(exist_ok=True)
                yield from packed([result], alone)
            else:
                archive.write(result.path, result.name)
                marks.update(result.marks)
                cut_file = cut_file or result.cut_file
    if archive.namelist():
        yield Arrival(path, path.name, marks, cut_file)


def doubtful(entries: list[Entry], marks: Mapping[str, str]) -> Callable[[Arrival], bool]:
    """Whether a file may have to wait for a person. Discarding it must not lose the files that came with it."""
    known = Mark.digests(marks)
    delivered = {shown(entry.path) for entry in entries if Mark.among(marks, entry).digest}

    def is_doubtful(arrival: Arrival) -> bool:
        is_copy = bool(Mark.digests({key: value for key, value in arrival.marks.items() if value}) & known)
        return bool(arrival.cut_file) or arrival.name in delivered or is_copy

    return is_doubtful
