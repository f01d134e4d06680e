"""Each editor sends its form here as it stands, and shows the answer below it. So nothing that was typed is lost."""

from collections import Counter
from collections.abc import Callable

from django import forms
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from config.core.errors import Fault, Invalid
from config.web.json_field import BoundedJSONField
from config.web.pages import PageRequest, editable, embeddable, page
from pipelines.backtests.models import Backtest
from pipelines.backtests.presenting import present_backtest
from pipelines.backtests.starting import backtest_model, backtest_pipeline, backtests_for
from pipelines.dialects.yaml.document import YamlPipeline
from pipelines.models import Draft, Pipeline
from pipelines.pages.yaml_files import YamlForm
from pipelines.saving import DIALECTS, save_pipeline
from pipelines.versions.restoring import save_as_it_was, version_of
from pipelines.wizard import drafts
from tdm.models import Tdm
from tdm.views import form_of_column, with_column, with_column_moved

_PIPELINES_IN_DETAIL = 25


class _DocumentForm(forms.Form):
    document = BoundedJSONField()


@embeddable("read")
def result(request: PageRequest, pk: str) -> HttpResponse:
    return _shown(request, get_object_or_404(backtests_for(request.actor), pk=pk))


@embeddable("edit")
@require_POST
def of_draft(request: PageRequest, pk: str) -> HttpResponse:
    draft = editable(request, Draft, pk)
    if draft.pipeline is None:
        raise Http404
    return _of_pipeline(request, draft.pipeline, lambda: drafts.save(request.actor, draft))


@page
@require_POST
def of_document(request: PageRequest, pk: str) -> HttpResponse:
    pipeline, form = editable(request, Pipeline, pk), _DocumentForm(request.POST)
    _require_valid(form)
    document = DIALECTS[pipeline.version.dialect].parse(form.cleaned_data["document"])
    return _of_pipeline(request, pipeline, lambda: save_pipeline(request.actor, document, pipeline))


@page
@require_POST
def of_yaml(request: PageRequest, pk: str) -> HttpResponse:
    pipeline, form = editable(request, Pipeline, pk), YamlForm(request.POST, files=request.FILES)
    _require_valid(form)
    document = YamlPipeline.of(form.yaml(), form.cleaned_data["env"], pipeline.customer_id)
    return _of_pipeline(request, pipeline, lambda: save_pipeline(request.actor, document, pipeline))


@embeddable("edit")
@require_POST
def of_version(request: PageRequest, pk: str, number: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    version = version_of(pipeline, number)
    return _of_pipeline(request, pipeline, lambda: save_as_it_was(request.actor, pipeline, version))


@page
@require_POST
def of_column(request: PageRequest, pk: str) -> HttpResponse:
    tdm, key = editable(request, Tdm, pk), request.GET.get("key")
    if "removed" in request.POST:
        columns = with_column_moved(tdm, key, "out")
    else:
        _require_valid(form := form_of_column(tdm, key, request.POST))
        columns = with_column(tdm, key, form.column())
    return _shown(request, backtest_model(request.actor, tdm, {"columns": columns}))


def _require_valid(form: forms.Form) -> None:
    if not form.is_valid():
        labels = {name: str(form[name].label) for name in form.fields}
        raise Invalid(
            *(Fault(labels.get(name, ""), str(text)) for name, texts in form.errors.items() for text in texts)
        )


def _of_pipeline(request: PageRequest, pipeline: Pipeline, save: Callable[[], Pipeline]) -> HttpResponse:
    return _shown(request, backtest_pipeline(request.actor, pipeline, save))


def _shown(request: PageRequest, backtest: Backtest) -> HttpResponse:
    shown = present_backtest(backtest)
    noteworthy = [each for each in shown.pipelines if each.verdict in ("stops", "different") or not backtest.tdm_id]
    context = {
        "backtest": shown,
        "verdicts": dict(Counter(each.verdict for each in shown.pipelines)),
        "detailed": noteworthy[:_PIPELINES_IN_DETAIL],
        "has_more": len(noteworthy) > _PIPELINES_IN_DETAIL,
    }
    return render(request, "backtests/_result.html", context)
