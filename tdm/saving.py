"""The one way in which target data models are saved and deleted."""

from typing import Any

from django.db import transaction
from django.dispatch import Signal
from pydantic import Field

from config.access.actors import Actor
from config.access.customers import owner_for, set_shared
from config.core.errors import Conflict, Forbidden
from config.core.options import Name, Options
from config.core.words import quoted
from tdm.columns import Column, Columns
from tdm.models import Tdm

columns_changed = Signal()
"""Sent with `tdm` and `actor`, inside the transaction. Pipelines, which this app cannot import, make new versions."""


class TdmDocument(Options):
    name: Name = Field(title="Name")
    columns: Columns
    customer_id: str | None = None
    shared: bool = Field(False, title="Shared", description="Every customer can map onto it, and none can change it.")


@transaction.atomic
def save_tdm(actor: Actor, document: TdmDocument, tdm: Tdm | None = None) -> Tdm:
    customer = owner_for(actor, document.customer_id, tdm)
    tdm = tdm or Tdm(id=Tdm.new_id(), customer=customer)
    set_shared(actor, tdm, document.shared)
    before = tdm.columns
    tdm.name, tdm.columns = document.name, [_stored(column) for column in document.columns]
    if not actor.is_staff:
        _refuse_new_references(before or [], tdm.columns)
    tdm.save()
    if before and before != tdm.columns:
        columns_changed.send(Tdm, tdm=tdm, actor=actor)
    return tdm


def change_tdm(actor: Actor, tdm: Tdm, **changes: Any) -> Tdm:
    return save_tdm(actor, document_of(tdm, changes), tdm)


def document_of(tdm: Tdm, changes: dict[str, Any]) -> TdmDocument:
    return TdmDocument.parse({"name": tdm.name, "columns": tdm.columns, "shared": tdm.shared} | changes)


def delete_tdm(tdm: Tdm) -> None:
    if users := list(tdm.pipelines.values_list("name", flat=True)):
        raise Conflict("in_use", f"The model is used by {quoted(users)}.", "Change or delete those pipelines first.")
    tdm.delete()


def with_key_renamed(column: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """A stored column or check, its mentions of another column following that one's new key."""
    changes: dict[str, Any] = {
        rule: column[rule] | {"column": new}
        for rule in ("requiredWhen", "compare")
        if column.get(rule, {}).get("column") == old
    }
    if "uniqueWith" in column:
        changes["uniqueWith"] = [new if key == old else key for key in column["uniqueWith"]]
    if "checks" in column:
        changes["checks"] = [with_key_renamed(check, old, new) for check in column["checks"]]
    return column | changes


def _refuse_new_references(before: list[dict[str, Any]], now: list[dict[str, Any]]) -> None:
    """One reads another table, and may write to it, with all the rights of the connector."""
    declared = {column["key"]: column.get("references") for column in before}
    for column in now:
        if column.get("references") not in (None, declared.get(column["key"])):
            cause = f'Only staff can declare or change a reference, such as that of "{column["key"]}".'
            raise Forbidden("staff_only", cause, "Leave it as it is, or ask them.")


def _stored(column: Column) -> dict[str, Any]:
    plain = {"key": column.key, "type": column.type, "required": column.required, "unique": column.unique}
    return plain | column.model_dump(mode="json", exclude_defaults=True)
