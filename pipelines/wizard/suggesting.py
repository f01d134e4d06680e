"""A draft's first mapping, once its header is chosen."""

from django.db import transaction

from pipelines.engine.renaming import find_header
from pipelines.samples import Sample
from pipelines.suggestions import ROWS_LOOKED_AT, suggest
from pipelines.wizard import drafts
from pipelines.wizard.screens import Wizard
from tdm.models import Tdm
from tdm.saving import TdmDocument, save_tdm
from tdm.starters import from_sample


def accept_sample(wizard: Wizard, sample: Sample) -> None:
    """Once for each model and header, so that a choice which the person has undone stays undone."""
    draft = wizard.draft
    if "new_model" in draft.state:
        _make_model(wizard, sample, draft.state.pop("new_model"))
    elif _follows_file(wizard) and draft.state["accepted"][-1] != sample.about.columns:
        _make_model(wizard, sample, wizard.tdm.name, wizard.tdm)
    keys = [column["key"] for column in wizard.tdm.columns]
    seen = [wizard.tdm.id, keys, sample.about.columns]
    if draft.state.get("accepted") != seen or "mappings" not in draft.document:
        draft.state["accepted"] = seen
        drafts.update(
            draft, **{} if "mappings" in wizard.setup.fixed else {"mappings": _mappings(wizard, set(keys), sample)}
        )


def _follows_file(wizard: Wizard) -> bool:
    """A model that was made from the file changes with its header, until somebody edits it or uses it."""
    tdm = wizard.tdm
    is_as_made = wizard.draft.state.get("made_model") == [tdm.id, tdm.columns]
    return is_as_made and not tdm.shared and not tdm.pipelines.exists()


@transaction.atomic
def _make_model(wizard: Wizard, sample: Sample, name: str, earlier: Tdm | None = None) -> None:
    draft, names = wizard.draft, sample.about.columns
    columns = from_sample(names, sample.frame)
    document = TdmDocument.parse({"name": name, "columns": columns, "customerId": draft.customer_id})
    wizard.tdm = tdm = save_tdm(wizard.request.actor, document, earlier)
    draft.state["made_model"] = [tdm.id, tdm.columns]
    mappings = [{"source": name, "target": column["key"]} for name, column in zip(names, columns, strict=True)]
    drafts.update(draft, tdmId=tdm.id, mappings=mappings)


def _mappings(wizard: Wizard, keys: set[str], sample: Sample) -> list[dict[str, str]]:
    """Those that still find their column, and suggestions for the others."""
    draft, names = wizard.draft, sample.about.columns
    before = {mapping["target"]: mapping for mapping in draft.document.get("mappings", ()) if mapping["target"] in keys}
    kept = {target: mapping for target, mapping in before.items() if "source" not in mapping}
    for target, mapping in before.items():
        if found := find_header(mapping.get("source", ""), names, draft.document.get("renamedColumns", {})):
            kept[target] = mapping | {"source": found}
    # In a pipeline that exists, a column that was left unmapped was left so on purpose.
    wanted = (before.keys() if draft.pipeline_id and before else keys) - kept.keys()
    used = {mapping.get("source") for mapping in kept.values()}
    offered = suggest(draft.customer, wizard.tdm, names, sample.cells.head(ROWS_LOOKED_AT).rows()) if wanted else []
    taken = [suggestion for suggestion in offered if suggestion.target in wanted and suggestion.source not in used]
    draft.state["reasons"] = {suggestion.target: [suggestion.source, suggestion.reason] for suggestion in taken}
    renamed = [before.get(s.target, {}) | {"source": s.source, "target": s.target} for s in taken]
    if not draft.pipeline_id:
        return [*kept.values(), *renamed]
    # A lost column stays in sight until somebody decides: dropping it here would quietly stop loading it.
    return list((before | kept | {mapping["target"]: mapping for mapping in renamed}).values())
