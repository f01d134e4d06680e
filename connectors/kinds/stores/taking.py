"""Which files of a store become deliveries, and when."""

import hashlib
import posixpath
import time
from collections.abc import Generator, Iterator
from dataclasses import replace

from pydantic import Field

from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.words import quoted
from connectors.formats import limits
from connectors.kinds.fetches import Arrival, Fetch, Marks, Passed
from connectors.kinds.stores.endings import Ending
from connectors.kinds.stores.marks import Mark, stamp_of
from connectors.kinds.stores.packing import doubtful, packed
from connectors.kinds.stores.paths import PathText, Pattern, shown
from connectors.kinds.stores.store import Changed, Entry, Store

_PATIENCE_WITHIN_A_LINE = 3
"""Times the usual wait. Many finished files lack their last line break too."""
_HABIT = "line breaks"
_STALL_SECONDS = 15 * 60
_LONGEST_SILENCE = 50
"""Seconds, after which a server may hang up on an idle connection."""


class FileRequest(Options):
    path: PathText = Field(
        "*",
        title="Files",
        description="Write * for any part of a name and ** for any folders, as in orders/*.csv. Variables work here.",
        examples=["orders/*.csv"],
    )
    combine: bool = Field(
        False,
        title="Read all files as one",
        description="Every run takes all matching files as one table. A pipeline that appends takes only the new ones.",
        json_schema_extra={"advanced": True},
    )


class Taking:
    def __init__(self, store: Store, request: FileRequest, fetch: Fetch, settle_seconds: float) -> None:
        self._store, self._request, self._fetch, self._settle_seconds = store, request, fetch, settle_seconds
        self._pattern = Pattern.of(request.path, fetch.variables)
        self._file = fetch.folder / "file"
        self._closed: list[str] = []
        self._waited = 0.0
        self._habit = int(fetch.marks.get(_HABIT, 0))

    def arrivals(self) -> Generator[Arrival | Passed, None, None]:
        entries = self._listed()
        if self._request.combine and self._fetch.only_new:
            new = self._new([entry for entry in entries if entry.size])
            yield from packed(new, self._fetch.folder, doubtful(entries, self._fetch.marks))
        elif self._request.combine:
            yield from self._combined(entries)
        elif self._fetch.sample_rows is not None:
            yield self._newest(entries)
        else:
            yield from self._new(entries)

    def _listed(self) -> list[Entry]:
        found = list(self._store.files(self._pattern, self._fetch.pause, self._closed.append))
        if not found and self._pattern.is_fixed:  # It may name a folder.
            inside = Pattern((*self._pattern.parts, "*"))
            found = list(self._store.files(inside, self._fetch.pause, self._closed.append))
        return sorted(found, key=lambda entry: (entry.modified, entry.path))

    def _new(self, entries: list[Entry]) -> Iterator[Arrival | Passed]:
        if self._closed:
            self._fetch.note(f"The connector may not look into {quoted(map(shown, self._closed))}.")
        if not entries:
            self._fetch.note(f'No file matches "{self._pattern}".')
        new = [entry for entry in entries if Mark.among(self._fetch.marks, entry).stamp != stamp_of(entry)]
        if self._request.combine:
            self._check_size(new)
        growing, unfinished = self._growing(new), []
        for entry in new:
            try:
                if entry in growing:
                    raise Changed
                outcome = self._taken(entry)
            except FileNotFoundError:
                continue
            except PermissionError:
                yield Passed(
                    {}, _refusal("file_unreadable", entry, "may not be read", "Give the connector that right.")
                )
            except Changed:
                unfinished.append(entry)
            else:
                yield outcome
        if unfinished:
            names = quoted(shown(entry.path) for entry in unfinished)
            self._fetch.note(f"Still being written, and left for the next run: {names}.")

    def _taken(self, entry: Entry) -> Arrival | Passed:
        mark = Mark.among(self._fetch.marks, entry)
        if refusal := _refusal_by_size(entry):
            return Passed(Mark(stamp_of(entry), mark.digest).of(entry), refusal)
        digest = self._download(entry)
        marks = Mark(stamp_of(entry), digest).of(entry)
        if digest == mark.digest:
            return Passed(marks)
        if (seems_cut := self._seems_cut()) and entry.still_for < _STALL_SECONDS:
            since = mark.stalled_at if mark.stalled_stamp == stamp_of(entry) else time.time()
            if time.time() - since < _STALL_SECONDS:
                self._fetch.note(
                    f'"{shown(entry.path)}" ends like an upload that has stalled.'
                    f" It is left until it changes, or {_STALL_SECONDS // 60} minutes have passed."
                )
                return Passed(replace(mark, stalled_stamp=stamp_of(entry), stalled_at=since).of(entry))
        self._confirm_end(entry)
        self._habit = Ending.of(self._file).taught(self._habit)
        return self._arrival(entry, {**marks, _HABIT: str(self._habit)}, seems_cut)

    def _newest(self, entries: list[Entry]) -> Arrival:
        for entry in reversed(entries):
            if not _refusal_by_size(entry):
                try:
                    self._download(entry)
                except (Changed, FileNotFoundError):
                    continue
                return self._arrival(entry, {})
        raise self._no_match()

    def _combined(self, entries: list[Entry]) -> list[Arrival | Passed]:
        """All or nothing: a part of a folder would pass for the whole."""
        if self._closed:
            cause = f"The connector may not look into {quoted(map(shown, self._closed))}."
            raise HeadraceError("file_unreadable", cause, "Give it that right, or narrow the path.")
        self._check_size(entries)
        is_sample = self._fetch.sample_rows is not None
        growing = set() if is_sample else self._growing(entries)

        def arrivals() -> Iterator[Arrival]:
            for entry in sorted(entries, key=lambda entry: entry.path):
                try:
                    if entry in growing:
                        raise Changed
                    if entry.size:
                        self._download(entry)
                        if not is_sample:
                            self._confirm_end(entry)
                        is_stalled = self._settle_seconds > 0 and Ending.of(self._file).is_between_blocks
                        yield self._arrival(entry, {}, is_stalled)
                except (Changed, FileNotFoundError):
                    cause = f'"{shown(entry.path)}" is still being written, or was just removed.'
                    raise HeadraceError("file_changing", cause, "Run it again.", retryable=True) from None

        if not (whole := list(packed(arrivals(), self._fetch.folder))):
            raise self._no_match()
        return whole

    def _check_size(self, entries: list[Entry]) -> None:
        if sum(entry.size for entry in entries) > limits.MAX_FILE_BYTES:
            cause = f'The files that match "{self._pattern}" hold more than {_limit()} together.'
            raise HeadraceError("file_too_large", cause, "Narrow the path.")

    def _wait(self, entries: list[Entry], seconds: float) -> bool:
        """Until they have had so long to change since they were listed. False if there was no call for it."""
        needed = seconds - min((entry.still_for for entry in entries), default=seconds)
        if needed <= self._waited:
            return False
        while needed - self._waited > _LONGEST_SILENCE:
            self._fetch.pause(_LONGEST_SILENCE)
            self._waited += _LONGEST_SILENCE
            self._listed()
        self._fetch.pause(needed - self._waited)
        self._waited = needed
        return True

    def _growing(self, entries: list[Entry]) -> set[Entry]:
        if not self._wait(entries, self._settle_seconds):
            return set()
        now = {entry.path: entry for entry in self._listed()}
        return {entry for entry in entries if now.get(entry.path, entry) != entry}

    def _confirm_end(self, entry: Entry) -> None:
        patience = self._settle_seconds * _PATIENCE_WITHIN_A_LINE
        if Ending.of(self._file).is_within_a_line and self._wait([entry], patience) and entry not in self._listed():
            raise Changed

    def _seems_cut(self) -> bool:
        return self._settle_seconds > 0 and Ending.of(self._file).seems_cut(self._habit)

    def _arrival(self, entry: Entry, marks: Marks, seems_cut: bool = False) -> Arrival:
        name = shown(entry.path if self._request.combine else posixpath.basename(entry.path))
        return Arrival(self._file, name, marks, name if seems_cut else "")

    def _download(self, entry: Entry) -> str:
        digest = hashlib.sha256()
        with self._file.open("wb") as file:

            def keep(block: bytes) -> None:
                self._fetch.pause(0)
                if file.tell() + len(block) > entry.size:
                    raise Changed
                digest.update(block)
                file.write(block)

            self._store.read(entry, keep)
            if file.tell() != entry.size:
                raise Changed
        return digest.hexdigest()

    def _no_match(self) -> HeadraceError:
        cause = f'No finished file matches "{self._pattern}". Empty ones do not count.'
        return HeadraceError("no_file", cause, "Check the path, or put a file there.")


def _limit() -> str:
    return f"{limits.MAX_FILE_BYTES / limits.GB:g} GB"


def _refusal(code: str, entry: Entry, problem: str, fix: str) -> HeadraceError:
    return HeadraceError(code, f'The file "{shown(entry.path)}" {problem}.', fix)


def _refusal_by_size(entry: Entry) -> HeadraceError | None:
    if not entry.size:
        return _refusal("empty_file", entry, "is empty", "It is taken once something is written to it.")
    if entry.size > limits.MAX_FILE_BYTES:
        return _refusal("file_too_large", entry, f"is larger than {_limit()}, which is the limit", "Split it.")
    return None
