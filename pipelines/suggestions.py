"""Suggested mappings, helped by those that the same customer confirmed before."""

from collections.abc import Sequence

from config.access.models import Customer
from pipelines.models import Version
from tdm.matching.suggest import Suggestion, Target, suggest_mappings
from tdm.models import Tdm

ROWS_LOOKED_AT = 100
_VERSIONS_LOOKED_AT = 50


def suggest(
    customer: Customer, tdm: Tdm, columns: Sequence[str], rows: Sequence[Sequence[str | None]]
) -> list[Suggestion]:
    targets = [
        Target(
            column.key, column.title, column.type, getattr(column.type_options, "options", ()), column.description or ""
        )
        for column in tdm.parsed_columns()
    ]
    versions = Version.objects.editable_by(customer.as_actor).filter(document__tdmId=tdm.id).order_by("-created_at")
    confirmed: dict[str, str] = {}
    for document in versions.values_list("document", flat=True)[:_VERSIONS_LOOKED_AT]:
        # The latest word on a header wins, since an edit is often a correction.
        confirmed = {
            mapping["source"]: mapping["target"] for mapping in document["mappings"] if "source" in mapping
        } | confirmed
    return suggest_mappings(targets, columns, rows[:ROWS_LOOKED_AT], list(confirmed.items()))
