"""Screen: the mapping applied to all rows, and hand edits for the first execution."""

from django.http import HttpResponse

from pipelines.engine.fixes import Fixes
from pipelines.review import edits, grid
from pipelines.review.problem_rows import ProblemRows
from pipelines.wizard import checking, drafts, sampling
from pipelines.wizard.screens import Wizard, screen


@screen("review")
def review_rows(wizard: Wizard) -> HttpResponse:
    draft, request = wizard.draft, wizard.request
    if "undo" in request.POST:
        draft.pending_fixes, draft.checking = {}, {}
        draft.state.pop("kept", None)
        draft.save(update_fields=["pending_fixes", "checking", "state"])
        return wizard.again()
    is_submit = wizard.data is not None and not grid.is_edit(request)
    moves_on = is_submit or "onward" in request.GET
    sample = sampling.readable_sample(draft) if drafts.can_load_file(draft) else None
    if sample is None:
        return wizard.onward() if moves_on else wizard.render(has_no_file=True)
    columns = wizard.tdm.parsed_columns()
    recipe = checking.recipe_of(draft, columns)
    if not checking.is_checked(draft, recipe, with_edits=is_submit):
        checking.start_check(draft, recipe, in_background=sample.is_partial or sampling.is_large(draft))
    if (report := draft.parsed_report) is None:
        return wizard.render(goes_on=is_submit or "submitted" in request.GET)
    rejected = report.counts.rows_rejected
    edit_count = edits.count(Fixes.model_validate(draft.pending_fixes))
    # Without a mapping screen there is no format to choose here, so the execution puts the question.
    asks_later = bool(report.questions) and "mappings" in wizard.setup.fixed
    is_blocked = not asks_later and (bool(report.questions) or (report.status != "succeeded" and not rejected))
    shows_nothing = not (rejected or edit_count or asks_later or sample.is_partial)
    if not is_blocked and (is_submit or "submitted" in request.GET or (moves_on and shows_nothing)):
        return wizard.onward()
    if is_blocked or asks_later or not rejected:
        return wizard.render(report=report, is_blocked=is_blocked, asks_later=asks_later, edits=edit_count)
    problems = ProblemRows(draft, checking.cleaning_of(draft, columns))
    if grid.is_edit(request):
        return grid.edit_row(request, problems)
    return wizard.render(report=report, **grid.grid_context(request, problems))
