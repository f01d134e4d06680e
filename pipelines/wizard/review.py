"""Screen: the mapping applied to all rows, and hand edits for the first execution."""

from django.http import HttpResponse

from pipelines.review import grid
from pipelines.review.problem_rows import ProblemRows
from pipelines.wizard import checking, drafts, sampling
from pipelines.wizard.screens import Wizard, screen


@screen("review")
def review_rows(wizard: Wizard) -> HttpResponse:
    draft, request = wizard.draft, wizard.request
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
    is_blocked = bool(report.questions) or (report.status != "succeeded" and not rejected)
    if not is_blocked and (
        is_submit or "submitted" in request.GET or (moves_on and not rejected and not sample.is_partial)
    ):
        return wizard.onward()
    if is_blocked or not rejected:
        return wizard.render(report=report, is_blocked=is_blocked)
    problems = ProblemRows(draft, checking.cleaning_of(draft, columns))
    if grid.is_edit(request):
        return grid.edit_row(request, problems)
    return wizard.render(report=report, **grid.grid_context(request, problems))
