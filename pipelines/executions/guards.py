"""Loads that wait for a person because of what the pipeline has loaded before, and that person's confirmations."""

from config.core.errors import ReviewNeeded
from pipelines.appending.files import files_in
from pipelines.appending.places import places_of
from pipelines.models import Execution, Version

Status = Execution.Status

OLDER, SHRINKS, STRAY, REPEAT = "older_delivery", "shrinks", "only_rejected_rows", "repeated_delivery"
CUT_OFF, CUT_ROW, SWAPPED = "cut_off", "cut_row", "swapped_columns"
CONFIRMATIONS = {
    OLDER: "confirm_older",
    SHRINKS: "confirm_shrinking",
    STRAY: "confirm_shrinking",
    REPEAT: "confirm_repeat",
    CUT_OFF: "confirm_cut",
    CUT_ROW: "confirm_cut",
    SWAPPED: "confirm_swap",
}
"""By the code with which a guard holds an execution back, the field of a decision that overrules it."""


def confirmed_after(execution: Execution, version: Version, decision: object) -> list[str]:
    """What was confirmed of an execution holds for the next try, unless the destination has changed meanwhile."""
    loaded_since = execution.pipeline.executions.filter(
        status=Status.SUCCEEDED, delivery__isnull=False, number__gt=execution.number
    )
    stands = execution.confirmed and places_of(version.loads) == places_of(execution.version.loads)
    earlier = execution.confirmed if stands and not loaded_since.exists() else []
    return [code for code, field in CONFIRMATIONS.items() if code in earlier or getattr(decision, field, False)]


def is_waived(execution: Execution, code: str) -> bool:
    """By a person for this delivery, or by the pipeline for all."""
    guards = execution.version.guards
    return code in execution.confirmed or not {REPEAT: guards.repeats, SHRINKS: guards.shrinking}.get(code, True)


def check(execution: Execution) -> None:
    """Those that need not read the delivery. The engine's gate has the one against shrinking."""
    if not is_waived(execution, OLDER):
        _refuse_older(execution)
    assert execution.delivery
    name = execution.delivery.cut_file
    if name and not (is_waived(execution, CUT_OFF) or execution.parent_id or _was_loaded(execution, name)):
        raise ReviewNeeded(
            CUT_OFF,
            f'Nothing was loaded: "{name}" ends within a line, like an upload that broke off.',
            "Discard it if so: the whole file loads when it comes. Or confirm that it is whole.",
        )


def _was_loaded(execution: Execution, name: str) -> bool:
    """A combined file comes again with each fetch, and a person need call it whole only once."""
    assert execution.delivery
    digests = [file.sha256 for file in files_in(execution.delivery, execution.version.first_read) if file.name == name]
    return execution.pipeline.taken_files.filter(sha256__in=digests, execution__status=Status.SUCCEEDED).exists()


def _refuse_older(execution: Execution) -> None:
    assert execution.delivery
    newer = execution.pipeline.executions.filter(
        status=Status.SUCCEEDED, delivery__created_at__gt=execution.delivery.created_at
    )
    since = list(Version.unscoped.filter(pk__in=newer.values("version")))
    if since and any(
        load.mode != "append" and not load.is_stage for version in (execution.version, *since) for load in version.loads
    ):
        raise ReviewNeeded(
            OLDER,
            "A newer delivery has been loaded since this one arrived, and this one would bring old values back.",
            "Confirm that you want that, or leave it.",
        )
