"""The ways in which a file brings rows that the pipeline has appended already."""

from contextlib import suppress

from django.db.models import Max

from config.core.errors import HeadraceError, ReviewNeeded
from connectors.formats.base import ReadOptions
from pipelines.appending import files
from pipelines.appending.history import appended_before, described, is_certain
from pipelines.appending.places import only_appends
from pipelines.corrections.pairing import contents
from pipelines.executions import guards
from pipelines.models import Execution, TakenFile
from pipelines.variables import uses_last_success

_NAMESAKES = 3
"""How many earlier files of one name are compared: reviews can load them out of order."""
_SHA256S_AT_ONCE = 500


class Repeats:
    def __init__(self, execution: Execution) -> None:
        self._execution, self._earlier = execution, appended_before(execution)
        self._can_pass_over = only_appends(execution.version)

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
            if not twin.fetched_at or (twin.name == file.name and (is_read_each_time or not twin.execution)):
                return files.ALL_ROWS
        twin = max(twins, key=lambda twin: (is_certain(twin), bool(twin.execution)))
        remedy = "Discard it" if self._can_pass_over else "Have the pipeline upsert, discard it"
        raise self._held(
            f'"{file.name}" is byte for byte in' if file.is_packed else "this is byte for byte", twin, remedy
        )

    def _changed(self, file: TakenFile, options: ReadOptions) -> int:
        namesakes = list(self._earlier.filter(name=file.name)[:_NAMESAKES])
        for other in sorted(namesakes, key=lambda other: -other.size):
            is_part, has_grown = files.begins_with(other, file), files.begins_with(file, other)
            if (is_part or has_grown) and not (self._can_pass_over and is_certain(other)):
                raise self._held(f'"{file.name}" begins like', other, "Have the pipeline upsert, discard it")
            if is_part or has_grown:
                return files.ALL_ROWS if is_part else self._last_whole_row(file, other, options)
        if namesakes and not self._execution.version.is_incremental and _has_most_rows(file, namesakes[0], options):
            remedy = "Have the pipeline upsert if rows get edited, send only the new rows"
            raise self._held(f'"{file.name}" has most of the rows of', namesakes[0], remedy)
        return 0

    def _last_whole_row(self, file: TakenFile, earlier: TakenFile, options: ReadOptions) -> int:
        row = files.last_row(file, options, earlier.size)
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
    """Judged by the earlier one's first batch."""
    if not files.is_kept(earlier):
        return False
    # The engine has the words for a file that cannot be read, and an earlier one may not suit today's options.
    with suppress(HeadraceError), files.table_of(earlier, options) as old, files.table_of(file, options) as new:
        if set(old.columns) <= set(new.columns) and (head := next(old.batches(), None)) is not None:
            missing = sample = contents(head[old.columns]).unique()
            for batch in new.batches():
                missing = missing.filter(~missing.is_in(contents(batch[old.columns]).implode()))
            return 2 * len(missing) < len(sample)
    return False
