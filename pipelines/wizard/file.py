"""Screen: a sample file, its sheet and its header."""

from typing import Any

from django.http import HttpResponse

from config.core.errors import HeadraceError
from config.core.sources import ROW
from connectors.formats.base import ReadOptions
from connectors.formats.code_pages import CODE_PAGES
from pipelines.engine.schema import missing_columns
from pipelines.intake.deliveries import store, uploaded_file
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts, sampling
from pipelines.wizard.screens import Wizard, screen
from pipelines.wizard.suggesting import accept_sample

_ROWS_SHOWN, _COLUMNS_SHOWN = 12, 60
_SEPARATORS = {"": "Automatic", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"}
_KEPT = ("sheet", "allSheets", "separator", "encoding", "totals")
_ALL_SHEETS = "*"
"""No sheet's name can have it."""
_TOTALS = {
    "": "Ask if in doubt",
    "leave_out": "Leave out if in doubt",
    "only_certain": "Load if in doubt",
    "load": "Always load",
}
_ENCODINGS = {"": "Automatic", "utf-8": "Unicode (UTF-8)", "utf-16": "Unicode (UTF-16)"} | CODE_PAGES


@screen("file")
def choose_file(wizard: Wizard) -> HttpResponse:
    draft, can_choose = wizard.draft, "fileOptions" not in wizard.setup.fixed
    if wizard.data is not None and wizard.request.content_type == "multipart/form-data":
        sampling.use_file(draft, store(uploaded_file(wizard.request)))
        if not draft.pipeline_id and can_choose:
            drafts.update(draft, fileOptions=None)
        return wizard.again()
    try:
        sample, refusal = sampling.sample_of(draft), None
    except HeadraceError as error:
        sample, refusal = None, error
    if wizard.is_refresh and can_choose:
        draft.pending_fixes = {}  # They name rows and columns that may no longer be the same.
        drafts.update(draft, fileOptions=_file_options(draft, wizard.data, sample))
        return wizard.again()
    refusal = refusal or lost_columns(wizard, sample)
    options = ReadOptions.parse(draft.document.get("fileOptions") or {})
    encoding = options.encoding or (sample.about.code_page if sample else None)
    can_go_on = (sample and not refusal) or (draft.pipeline_id and draft.document.get("mappings"))
    if wizard.data is not None and can_go_on:
        if sample and sample.about.is_in_doubt and can_choose:
            # The person has seen the words, so the execution need not ask.
            drafts.update(draft, fileOptions=draft.document.get("fileOptions", {}) | {"encoding": encoding})
        if sample:
            accept_sample(wizard, sample)
        return wizard.onward()
    return wizard.render(
        file=sampling.file_of(draft),
        sample=sample,
        refusal=refusal,
        can_go_on=can_go_on,
        can_choose=can_choose,
        separators=_SEPARATORS,
        totals_rules=_TOTALS,
        all_sheets=_ALL_SHEETS,
        encodings=_ENCODINGS | ({encoding: _ENCODINGS.get(encoding, encoding)} if encoding else {}),
        encoding=encoding,
        doubtful_words=sample.accented_words if sample and encoding in CODE_PAGES and can_choose else [],
        sheets=sample.about.sheets if sample else getattr(refusal, "sheets", ()),
        options=options,
        **first_rows(sample) if sample else {},
    )


def _file_options(draft: Draft, data: Any, sample: Sample | None) -> dict[str, Any] | None:
    """Only what the person changed is saved. The rest is found anew in each delivery."""
    options, changed = draft.document.get("fileOptions") or {}, data["refresh"]
    kept = {name: value for name, value in options.items() if name in _KEPT}
    if changed == "sheet":
        is_all = data.get("sheet") == _ALL_SHEETS
        options = kept | {"sheet": None if is_all else data.get("sheet"), "allSheets": is_all or None}
    elif changed == "totals":
        options = options | {changed: data.get(changed)}
    elif changed in _KEPT:
        options = kept | {changed: data.get(changed)}
    elif changed == "noHeader":
        options = kept | ({"hasHeader": False} if "noHeader" in data else {})
    elif sample and (row := next((row for row in sample.about.top_rows if str(row[0]) == data.get("headerRow")), None)):
        options = kept | {"headerRow": row[0], "headerNames": [cell for cell in row[1] if cell]}
    options = {name: value for name, value in options.items() if value not in (None, "")}
    ReadOptions.parse(options)
    return options or None


def first_rows(sample: Sample) -> dict[str, Any]:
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


def lost_columns(wizard: Wizard, sample: Sample | None) -> HeadraceError | None:
    """Where a template fixes the mapping, this is the only screen that can say so."""
    if sample is None or "mappings" not in wizard.setup.fixed:
        return None
    names = sample.about.columns
    lost = drafts.parsed(wizard.draft).columns_not_in(names)
    return missing_columns(lost, names, "Choose another header row, or correct the file.") if lost else None
