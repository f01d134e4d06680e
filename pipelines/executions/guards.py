"""Loads that wait for a person because of what the pipeline has loaded before, and that person's confirmations."""

from collections.abc import Iterable
from typing import Any

from config.core.errors import ReviewNeeded
from config.core.placeholders import placeholders_in
from pipelines.engine.steps.load import LoadOptions
from pipelines.executions.repeats import repetitions
from pipelines.models import Execution, Version

Status = Execution.Status

OLDER, SHRINKS, STRAY, REPEAT = "older_delivery", "shrinks", "only_rejected_rows", "repeated_delivery"
CONFIRMATIONS = {
    OLDER: "confirm_older",
    SHRINKS: "confirm_shrinking",
    STRAY: "confirm_shrinking",
    REPEAT: "confirm_repeat",
}
"""By the code with which a guard holds an execution back, the field of a decision that overrules it."""


def confirmed_after(execution: Execution, version: Version, decision: object) -> list[str]:
    """What was confirmed of an execution holds for the next try, unless the destination has changed meanwhile."""
    loaded_since = execution.pipeline.executions.filter(
        status=Status.SUCCEEDED, delivery__isnull=False, number__gt=execution.number
    )
    stands = execution.confirmed and _places(version.loads) == _places(execution.version.loads)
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
    if not is_waived(execution, REPEAT) and not execution.parent_id and not execution.developer_mode:
        _refuse_repeat(execution)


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


def _refuse_repeat(execution: Execution) -> None:
    appended_to = _places(load for load in execution.version.loads if load.mode == "append" and not overwrites(load))

    def appends_alike(version: Version) -> bool:
        return any(place in appended_to for place in _places(version.loads))

    for earlier, relation, remedy in repetitions(execution, appends_alike) if appended_to else ():
        did = "loaded" if earlier.status == Status.SUCCEEDED else "may have loaded"
        raise ReviewNeeded(
            REPEAT,
            f"Nothing was loaded: this {relation} the delivery that execution {earlier.number} {did}"
            f" on {earlier.created_at.astimezone(execution.pipeline.time_zone):%Y-%m-%d},"
            " so those rows would be added a second time.",
            f"{remedy}, or confirm that you want them twice.",
        )


def overwrites(load: LoadOptions) -> bool:
    """A file output knows no mode but append, and may put its file in place of the last one."""
    options = load.options or {}
    names = {name for _, name in placeholders_in(options)}
    return options.get("ifExists") == "replace" and "load" not in names


def _places(loads: Iterable[LoadOptions]) -> list[tuple[Any, ...]]:
    """The options of an output that is no database say which file, mailbox or address it writes to."""
    return [(load.connector, load.schema_name, load.table_name, load.options) for load in loads if not load.is_stage]
