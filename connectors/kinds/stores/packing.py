"""Several files as one delivery."""

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from connectors.formats.archives import COMBINED
from connectors.kinds.fetches import Arrival, Passed


def packed(results: Iterable[Arrival | Passed], folder: Path) -> Iterator[Arrival | Passed]:
    """What brings no file goes through as it is. The arrival comes last, if there is one."""
    path, marks, cut_file = folder / "files.zip", dict[str, str | None](), ""
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = COMBINED
        for result in results:
            if isinstance(result, Passed):
                yield result
            else:
                archive.write(result.path, result.name)
                marks.update(result.marks)
                cut_file = cut_file or result.cut_file
    if archive.namelist():
        yield Arrival(path, path.name, marks, cut_file)
