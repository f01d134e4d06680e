"""Fixes that are kept for future deliveries."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from pydantic import Field

from config.access.actors import Actor
from config.core.errors import HeadraceError, Invalid
from pipelines.engine.fixes import Fixes, Replacement
from pipelines.engine.renaming import find_header, respelt
from pipelines.models import Draft, Pipeline, Rule, Version
from pipelines.templating.enforcing import require_own_template

MOST_RULES, _LONGEST_VALUE = 1000, 2000
_NO_EDITS = Fixes()


class AppliedRule(Replacement):
    """A rule as an execution ran with it, under the file's own name for the column."""

    id: str
    cells: int = Field(0, description="How many it changed.")


@transaction.atomic
def keep(actor: Actor, pipeline: Pipeline, wanted: Replacement) -> Rule:
    """It takes the place of an earlier rule for the same value."""
    _admit(actor, pipeline)
    check(wanted)
    old, new = wanted.old or "", wanted.new or ""
    for earlier in pipeline.rules.filter(old=old):
        if find_header(wanted.column, [earlier.column], pipeline.version.first_read.renamed_columns):
            if earlier.new == new:
                return earlier
            earlier.delete()
    if pipeline.rules.count() >= MOST_RULES:
        fix = "Remove some, or map the column's values in the pipeline."
        raise HeadraceError("too_many_rules", f"A pipeline has at most {MOST_RULES:,} rules.", fix)
    return pipeline.rules.create(
        customer_id=pipeline.customer_id, column=wanted.column, old=old, new=new, created_by=actor.name
    )


def check(wanted: Replacement) -> None:
    if (wanted.old or "") == (wanted.new or ""):
        raise Invalid.at("new", "This is the old value, so the rule would change nothing.")
    for name, value in (("old", wanted.old or ""), ("new", wanted.new or "")):
        if len(value) > _LONGEST_VALUE or "\0" in value:
            raise Invalid.at(name, f"A rule takes values of at most {_LONGEST_VALUE:,} characters, and no NUL.")


@transaction.atomic
def remove(actor: Actor, rule: Rule) -> None:
    _admit(actor, rule.pipeline)
    rule.delete()


def _admit(actor: Actor, pipeline: Pipeline) -> None:
    actor.require("edit")  # A rule changes what the pipeline does, so the right to fix a delivery is not enough.
    require_own_template(actor, pipeline)
    pipeline.lock()


def kept_in(draft: Draft) -> list[Replacement]:
    """The wizard's edits that become rules once there is a pipeline."""
    marked = draft.state.get("kept", ())
    return [
        each for each in Fixes.model_validate(draft.pending_fixes).replacements if [each.column, each.old] in marked
    ]


def keep_from_draft(actor: Actor, draft: Draft, pipeline: Pipeline) -> None:
    for replacement in kept_in(draft):
        keep(actor, pipeline, replacement)


def rename_column(pipeline: Pipeline, old: str, new: str) -> None:
    """The file's column has a new name, and its rules go with it."""
    names = [name for name in set(pipeline.rules.values_list("column", flat=True)) if respelt(old, [name])]
    moving = pipeline.rules.filter(column__in=names)
    pipeline.rules.filter(column=new, old__in=moving.values("old")).exclude(column__in=names).delete()
    moving.update(column=new)


def rules_for(pipeline: Pipeline, columns: Sequence[str]) -> list[AppliedRule]:
    return applicable(list(pipeline.rules.all()), columns, pipeline.version)


def applicable(rules: Sequence[Rule], columns: Sequence[str], version: Version) -> list[AppliedRule]:
    """Those whose column the file has, however it is spelt, and under its new name or an earlier one."""
    renames = version.first_read.renamed_columns
    in_file = {name: find_header(name, columns, renames) for name in {rule.column for rule in rules}}
    latest = {(column, rule.old): rule for rule in rules if (column := in_file[rule.column])}
    return [
        AppliedRule(id=rule.id, column=column, old=old or None, new=rule.new or None)
        for (column, old), rule in latest.items()
    ]


def beneath(edits: Fixes, rules: Iterable[Replacement]) -> Fixes:
    """Hand edits win. The grid shows what a rule made of a cell, so a replacement of that value counts too."""
    by_hand = {(each.column, each.old or None): each.new for each in edits.replacements}
    ruled = [
        Replacement(column=rule.column, old=rule.old, new=by_hand.get((rule.column, rule.new), rule.new))
        for rule in rules
    ]
    return edits.model_copy(update={"replacements": [*ruled, *edits.replacements]})


def fixes_for(pipeline: Pipeline | None, columns: Sequence[str], edits: Fixes = _NO_EDITS) -> Fixes:
    """What a run of the pipeline would now lay over a table with these columns."""
    return beneath(edits, rules_for(pipeline, columns)) if pipeline else edits
