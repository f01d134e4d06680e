"""The ways in which a file brings rows that the pipeline has appended already."""

import re
from contextlib import suppress

from django.db.models import Max

from config.core.errors import HeadraceError, ReviewNeeded
from connectors.formats.base import ReadOptions
from connectors.kinds.stores.marks import Mark
from pipelines.appending import files
from pipelines.appending.history import appended_before, described, is_certain
from pipelines.appending.places import combines, only_appends
from pipelines.corrections.pairing import contents
from pipelines.executions import guards
from pipelines.fetching.marks import marks_of
from pipelines.models import Execution, TakenFile
from pipelines.variables import uses_last_success

_NAMESAKES = 3
"""How many earlier files of one name are compared: reviews can load them out of order."""
_NAMESAKES_IN_FOLDERS = 1000
_MATCHES_FOLDERS = re.compile(r"\*\*|[*?}].*/")
_FEW_ROWS = 10
"""Two files may begin with so many equal rows by chance."""
_SHA256S_AT_ONCE = 500


class Repeats:
    def __init__(self, execution: Execution) -> None:
        self._execution, self._earlier = execution, appended_before(execution)
        self._can_pass_over = only_appends(execution.version)
        path = (execution.version.first_read.request or {}).get("path", "")
        self._names_recur = bool(_MATCHES_FOLDERS.search(path)) and not combines(execution.version)
        """Several folders may each have a file of one name. Only a combined file is known by its path."""

    def last_rows(self, own: list[TakenFile], options: ReadOptions, is_first: bool) -> dict[str, int]:
        """By file, the row up to which it has been appended. Raises where only a person can tell."""
        twins: dict[str, list[TakenFile]] = {file.sha256: [] for file in own}
        digests = list(twins)
        for start in range(0, len(digests), _SHA256S_AT_ONCE):
            for twin in self._earlier.filter(sha256__in=digests[start : start + _SHA256S_AT_ONCE]):
                twins[twin.sha256].append(twin)
        found = {}
        for file in own:
            if twins[file.sha256]:
                found[file.name] = self._same(
                    file, twins[file.sha256], is_read_each_time=file.is_packed or not is_first
                )
            elif self._execution.pipeline.input_connector.is_fetched:  # Whoever sends a file has chosen its rows.
                found[file.name] = self._changed(file, options)
        return {name: row for name, row in found.items() if row}

    def refuse_same_time(self) -> None:
        """`last_success` stays while a delivery waits, so each fetch meanwhile asks for its rows again."""
        version, delivery = self._execution.version, self._execution.delivery
        assert delivery
        if not delivery.fetched_at or not uses_last_success(version.first_read.request, version.variables):
            return
        loads = self._earlier.filter(fetched_at__isnull=False)
        if loads.filter(fetched_at=delivery.fetched_at).exists():
            return  # Another file of the same fetch has moved it.
        before = loads.filter(execution__status="succeeded", execution__finished_at__lte=delivery.fetched_at)
        meanwhile = loads.filter(execution__finished_at__gt=delivery.fetched_at)
        asked_since = before.aggregate(last=Max("fetched_at"))["last"]
        if other := (meanwhile.filter(fetched_at__gt=asked_since) if asked_since else meanwhile).first():
            raise self._held(
                "this was fetched for some of the same time as", other, "Have the pipeline upsert, discard it"
            )

    def _same(self, file: TakenFile, twins: list[TakenFile], is_read_each_time: bool) -> int:
        assert self._execution.delivery
        is_sent = not is_read_each_time and not self._execution.delivery.fetched_at
        for twin in filter(is_certain, twins) if self._can_pass_over and not is_sent else ():
            # It is the same file, and no second sending: one that came by hand, or whose mark went with a restore.
            is_by_hand = not twin.fetched_at and (is_read_each_time or not self._was_passed_over(twin))
            if is_by_hand or (twin.name == file.name and (is_read_each_time or not twin.execution)):
                return files.ALL_ROWS
        twin = max(twins, key=lambda twin: (is_certain(twin), bool(twin.execution)))
        remedy = "Discard it" if self._can_pass_over else "Have the pipeline upsert, discard it"
        raise self._held(
            f'"{file.name}" is byte for byte in' if file.is_packed else "this is byte for byte", twin, remedy
        )

    def _was_passed_over(self, twin: TakenFile) -> bool:
        """A file by hand stands for one that is fetched, and not for all that follow."""
        later = self._execution.pipeline.executions.filter(created_at__gt=twin.taken_at, delivery__sha256=twin.sha256)
        return later.filter(report__code="nothing_new").exists()

    def _changed(self, file: TakenFile, options: ReadOptions) -> int:
        most = _NAMESAKES_IN_FOLDERS if self._names_recur else _NAMESAKES
        namesakes = list(self._earlier.filter(name=file.name).select_related(None)[:most])
        longer = [other for other in namesakes[:_NAMESAKES] if files.beginnings(other, [file])]
        for other in [*longer, *files.beginnings(file, namesakes)]:
            row = files.last_row(file, options, min(file.size, other.size))
            is_part = other in longer
            is_sure = row > _FEW_ROWS or (is_part and self._came_later(other))
            if not row or not (is_sure or self._is_in_place_of(other, namesakes)):
                continue
            if not (self._can_pass_over and is_certain(other)) or (is_part and not is_sure):
                raise self._held(f'"{file.name}" begins like', other, "Have the pipeline upsert, discard it")
            return files.ALL_ROWS if is_part else self._last_whole_row(file, other, row)
        if namesakes and not self._execution.version.is_incremental and _has_most_rows(file, namesakes[0], options):
            remedy = "Have the pipeline upsert if rows get edited, send only the new rows"
            raise self._held(f'"{file.name}" has most of the rows of', namesakes[0], remedy)
        return 0

    def _came_later(self, other: TakenFile) -> bool:
        assert self._execution.delivery
        return (other.fetched_at or other.taken_at) > self._execution.delivery.created_at

    def _is_in_place_of(self, other: TakenFile, namesakes: list[TakenFile]) -> bool:
        """Neither a file from days ago, nor one that still lies in another folder."""
        execution = self._execution
        if not self._names_recur:
            return other == namesakes[0]
        marks = marks_of(execution.pipeline, execution.version.first_read.connector, execution.developer_mode)
        return other.sha256 not in Mark.digests(marks)

    def _last_whole_row(self, file: TakenFile, earlier: TakenFile, row: int) -> int:
        if not files.is_within_a_line(file, earlier.size):
            return row
        if guards.is_waived(self._execution, guards.CUT_ROW):
            return row - 1
        delivery = described(earlier, self._execution.pipeline)
        raise ReviewNeeded(
            guards.CUT_ROW,
            f'Nothing was loaded: row {row} of "{file.name}" was cut off in {delivery}.',
            "Remove the cut row from the destination, and confirm. The rows from that one on are then added.",
        )

    def _held(self, relation: str, earlier: TakenFile, remedy: str) -> ReviewNeeded:
        cause = f"Nothing was loaded: {relation} {described(earlier, self._execution.pipeline)}"
        fix = f"{remedy}, or confirm that you want them twice."
        return ReviewNeeded(guards.REPEAT, f"{cause}, so those rows would be added a second time.", fix)


def _has_most_rows(file: TakenFile, earlier: TakenFile, options: ReadOptions) -> bool:
    """Judged by the earlier one's first batch. A row that it has twice says nothing, nor does a single one."""
    if not files.is_kept(earlier):
        return False
    # The engine has the words for a file that cannot be read, and an earlier one may not suit today's options.
    with suppress(HeadraceError), files.table_of(earlier, options) as old, files.table_of(file, options) as new:
        if set(old.columns) <= set(new.columns) and (head := next(old.batches(), None)) is not None:
            rows = contents(head[old.columns])
            missing = sample = rows.filter(rows.is_unique())
            for batch in new.batches():
                missing = missing.filter(~missing.is_in(contents(batch[old.columns]).implode()))
            return 2 * (len(sample) - len(missing)) > max(2, rows.n_unique())
    return False
