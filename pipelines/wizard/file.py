"""Screen: a sample file, its sheet and its header."""

from typing import Any

from django.db import transaction
from django.http import HttpResponse

from config.core.errors import HeadraceError
from config.core.sources import ROW
from connectors.formats.base import ReadOptions
from pipelines.deliveries import store, uploaded_file
from pipelines.dialects.base import Resolver
from pipelines.engine.steps.map import find_column
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.suggestions import ROWS_LOOKED_AT, suggest
from pipelines.wizard import drafts, sampling
from pipelines.wizard.screens import Wizard, screen
from tdm.models import Tdm
from tdm.saving import TdmDocument, save_tdm
from tdm.starters import from_sample

_ROWS_SHOWN, _COLUMNS_SHOWN = 12, 60
_SEPARATORS = {"": "Automatic", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"}
_ENCODINGS = {
    "": "Automatic",
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "windows-1252": "Western (Windows)",
    "mac-roman": "Western (Mac)",
    "cp850": "Western (DOS)",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    "windows-1253": "Greek",
    "windows-1254": "Turkish",
    "windows-1255": "Hebrew",
    "windows-1256": "Arabic",
    "windows-1257": "Baltic",
    "cp932": "Japanese",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp949": "Korean",
}


def tdm_of(wizard: Wizard) -> Tdm:
    return Resolver(wizard.request.actor, wizard.draft.customer).tdm(wizard.draft.document["tdmId"], "")


@screen("file")
def choose_file(wizard: Wizard) -> HttpResponse:
    draft = wizard.draft
    if wizard.request.FILES:
        sampling.use_file(draft, store(uploaded_file(wizard.request)))
        if not draft.pipeline_id:
            drafts.update(draft, fileOptions=None)
        return wizard.again()
    try:
        sample, refusal = sampling.sample_of(draft), None
    except HeadraceError as error:
        sample, refusal = None, error
    if wizard.is_refresh:
        drafts.update(draft, fileOptions=_file_options(draft, wizard.data, sample))
        return wizard.again()
    if wizard.data is not None and (sample or draft.document.get("mappings")):
        if sample:
            accept_sample(wizard, sample)
        return wizard.onward()
    return wizard.render(
        file=sampling.file_of(draft),
        sample=sample,
        refusal=refusal,
        separators=_SEPARATORS,
        encodings=_ENCODINGS,
        sheets=sample.about.sheets if sample else getattr(refusal, "sheets", ()),
        options=ReadOptions.parse(draft.document.get("fileOptions") or {}),
        **_first_rows(sample) if sample else {},
    )


def _file_options(draft: Draft, data: Any, sample: Sample | None) -> dict[str, Any] | None:
    """Only what the person changed is saved. The rest is found anew in each delivery."""
    options, changed = draft.document.get("fileOptions") or {}, data["refresh"]
    kept = {name: value for name, value in options.items() if name in ("sheet", "separator", "encoding")}
    if changed in ("sheet", "separator", "encoding"):
        options = kept | {changed: data.get(changed)}
    elif changed == "noHeader":
        options = kept | ({"hasHeader": False} if "noHeader" in data else {})
    elif sample and (row := next((row for row in sample.about.top_rows if str(row[0]) == data.get("headerRow")), None)):
        options = kept | {"headerRow": row[0], "headerNames": [cell for cell in row[1] if cell]}
    options = {name: value for name, value in options.items() if value not in (None, "")}
    ReadOptions.parse(options)
    return options or None


def _first_rows(sample: Sample) -> dict[str, Any]:
    about = sample.about
    if about.top_rows:
        before = sum(number < (about.header_row or 0) for number, _ in about.top_rows)
        rows = about.top_rows[: before + _ROWS_SHOWN]
    else:
        rows = list(zip(sample.frame[ROW], map(list, sample.cells.head(_ROWS_SHOWN).rows()), strict=False))
    width = min(_COLUMNS_SHOWN, max((len(cells) for _, cells in rows), default=0))
    return {
        "names": [] if about.top_rows and about.header_row else about.columns[:_COLUMNS_SHOWN],
        "rows": [(number, (cells + [None] * width)[:width]) for number, cells in rows],
        "more_columns": max(0, len(about.columns) - _COLUMNS_SHOWN),
    }


@transaction.atomic
def accept_sample(wizard: Wizard, sample: Sample) -> None:
    """Keep the mappings that still find their column, and suggest the others, once for each header."""
    draft, names = wizard.draft, sample.about.columns
    if draft.state.pop("new_model", False):
        columns = from_sample(names, sample.frame)
        document = TdmDocument.parse(
            {"name": draft.document["name"], "columns": columns, "customerId": draft.customer_id}
        )
        mappings = [{"source": name, "target": column["key"]} for name, column in zip(names, columns, strict=True)]
        drafts.update(draft, tdmId=save_tdm(wizard.request.actor, document).id, mappings=mappings)
    seen = [draft.document["tdmId"], names]
    if draft.state.get("suggested_for") == seen and "mappings" in draft.document:
        return
    tdm = tdm_of(wizard)
    keys = {column["key"] for column in tdm.columns}
    before = [mapping for mapping in draft.document.get("mappings", ()) if mapping["target"] in keys]
    kept = [mapping | {"source": found} for mapping in before if (found := find_column(mapping["source"], names))]
    # In a pipeline that exists, a column that was left unmapped was left so on purpose.
    wanted = ({mapping["target"] for mapping in before} if draft.pipeline_id and before else keys) - {
        m["target"] for m in kept
    }
    used = {mapping["source"] for mapping in kept}
    offered = suggest(draft.customer, tdm, names, sample.cells.head(ROWS_LOOKED_AT).rows()) if wanted else []
    suggestions = [
        suggestion for suggestion in offered if suggestion.target in wanted and suggestion.source not in used
    ]
    draft.state |= {"suggested_for": seen, "reasons": {s.target: [s.source, s.reason] for s in suggestions}}
    drafts.update(draft, mappings=kept + [{"source": s.source, "target": s.target} for s in suggestions])
