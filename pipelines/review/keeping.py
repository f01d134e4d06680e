"""Keeping an edit of the grid for future deliveries."""

from collections.abc import Sequence

from config.access.actors import Actor
from pipelines.corrections import rules
from pipelines.engine.fixes import Fixes, Replacement
from pipelines.models import Draft, Execution
from pipelines.models.reviewable import Reviewable


def kept_for(subject: Reviewable, columns: list[str]) -> Sequence[Replacement]:
    if isinstance(subject, Draft):
        return rules.kept_in(subject)
    assert isinstance(subject, Execution)
    return rules.rules_for(subject.pipeline, columns)


def keep(actor: Actor, subject: Reviewable, edit: Replacement) -> None:
    """The caller holds the subject's lock."""
    if isinstance(subject, Draft):
        actor.require("edit")
        rules.check(edit)
        subject.state["kept"] = [*subject.state.get("kept", ()), [edit.column, edit.old]]
        subject.save(update_fields=["state"])
        return
    assert isinstance(subject, Execution)
    # The grid shows what earlier fixes made of a cell, and the next delivery brings what was there before them.
    earlier = [
        *map(rules.AppliedRule.model_validate, subject.rules_that_changed_cells),
        *Fixes.model_validate(subject.fixes).replacements,
    ]
    origins = {each.old for each in earlier if (each.column, each.new) == (edit.column, edit.old)}
    for old in [edit.old, *origins - {edit.new}]:
        rules.keep(actor, subject.pipeline, edit.model_copy(update={"old": old}))
