import json

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.access.actors import Actor
from config.web.forms import DocumentForm
from config.web.json_field import BoundedJSONField
from config.web.pages import PageRequest, editable, embeddable, page, paged, visible
from connectors.kinds.sqlite import BuiltIn
from connectors.views import show_table
from pipelines.executions import queueing, reviewing
from pipelines.fetching import marks
from pipelines.intake.deliveries import receive_upload, takes_file_by_hand
from pipelines.models import Pipeline
from pipelines.models.execution import IDLE
from pipelines.pages import facts
from pipelines.pages.graph import graph_of
from pipelines.pages.home import with_last_outcome
from pipelines.saving import DIALECTS, delete_pipeline, save_pipeline
from pipelines.templating.enforcing import require_own_template


def shows_rows(actor: Actor, pipeline: Pipeline) -> bool:
    output = pipeline.output_connector
    return output.kind_class is BuiltIn and (actor.is_staff or not output.shared)


@embeddable("read")
def pipeline_list(request: PageRequest) -> HttpResponse:
    wanted = request.GET.get("q", "")
    found = Pipeline.objects.visible_to(request.actor).filter(
        Q(name__icontains=wanted)
        | Q(customer__name__icontains=wanted)
        | Q(current_version__document__category__icontains=wanted)
        | Q(current_version__document__tags__icontains=wanted)
    )
    return render(
        request, "pipelines/list.html", {"page": paged(request, with_last_outcome(found).order_by("name", "id"))}
    )


@embeddable("read")
def pipeline_detail(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = visible(request, Pipeline, pk)
    newest_first = pipeline.executions.select_related("delivery").order_by("-number")
    executions = paged(request, newest_first.filter(~IDLE | Q(pk=newest_first.values_list("pk", flat=True).first())))
    version = pipeline.version
    measured = version.executions.filter(report__steps__0__isnull=False, parent=None).order_by("-number").first()
    context = {
        "pipeline": pipeline,
        "asked": facts.asked(pipeline),
        "written": [facts.written(load) for load in version.loads],
        "started_by": facts.started_by(pipeline),
        "can_start_over": pipeline.input_connector.is_fetched and (pipeline.last_success or pipeline.marks.exists()),
        "takes_file_by_hand": takes_file_by_hand(request.actor, pipeline),
        "measured": measured,
        "graph": graph_of(version.parsed_definition, measured.parsed_report if measured else None),
        "page": executions,
        "run_again": reviewing.run_again(executions),
        "is_busy": any(execution.is_unfinished for execution in executions),
        "shows_rows": shows_rows(request.actor, pipeline),
        "pinned_formats": pipeline.pinned_formats.items(),
        "rules": pipeline.rules.all(),
        "missed": pipeline.missed_deliveries.count(),
    }
    return render(request, "pipelines/detail.html", context)


@embeddable("upload")
def upload(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    if request.method != "POST":
        return render(request, "pipelines/upload.html", {"pipeline": pipeline})
    _, executions = receive_upload(request.actor, pipeline.input_connector, request, pipeline)
    if own := next((execution for execution in executions if execution.pipeline_id == pk), None):
        return redirect("execution", own.pk)
    return redirect("pipeline", pk)


@embeddable("upload")
@require_POST
def run_now(request: PageRequest, pk: str) -> HttpResponse:
    return redirect("execution", reviewing.run_now(request.actor, editable(request, Pipeline, pk)).pk)


@embeddable("edit")
@require_POST
def pause(request: PageRequest, pk: str) -> HttpResponse:
    queueing.pause(_changeable(request, pk))
    return redirect("pipeline", pk)


@embeddable("edit")
@require_POST
def resume(request: PageRequest, pk: str) -> HttpResponse:
    queueing.resume(request.actor, _changeable(request, pk))
    return redirect("pipeline", pk)


@embeddable("edit")
@require_POST
def start_over(request: PageRequest, pk: str) -> HttpResponse:
    marks.start_over(_changeable(request, pk))
    messages.success(request, "The next run takes all that the input holds.")
    return redirect("pipeline", pk)


@embeddable("edit")
@require_POST
def delete(request: PageRequest, pk: str) -> HttpResponse:
    delete_pipeline(_changeable(request, pk))
    messages.success(request, "The pipeline is deleted. The rows that it loaded are untouched.")
    return redirect("pipelines")


@embeddable("read")
def loaded_rows(request: PageRequest, pk: str) -> HttpResponseBase:
    pipeline = visible(request, Pipeline, pk)
    load = [load for load in pipeline.version.loads if load.connector == pipeline.output_connector_id][-1]
    connector = pipeline.connectors.get(pk=load.connector)
    if connector.shared:
        request.actor.require_staff("read a shared destination")
    own_rows = {load.customer_column: pipeline.customer.external_id} if load.customer_column else {}
    return show_table(request, connector, load.table_name, own_rows, back=("pipeline", pipeline))


@page
def edit_document(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    form = DocumentForm(request.POST or None, initial={"document": pipeline.version.document})
    form.fields["document"] = BoundedJSONField(
        encoder=_Indented, widget=forms.Textarea({"rows": 30, "class": "code", "spellcheck": "false"})
    )
    if form.is_valid():
        with form.reporting():
            save_pipeline(
                request.actor, DIALECTS[pipeline.version.dialect].parse(form.cleaned_data["document"]), pipeline
            )
            return redirect("pipeline", pk)
    return render(request, "pipelines/document.html", {"pipeline": pipeline, "form": form})


def _changeable(request: PageRequest, pk: str) -> Pipeline:
    pipeline = editable(request, Pipeline, pk)
    require_own_template(request.actor, pipeline)
    return pipeline


class _Indented(json.JSONEncoder):
    def __init__(self, **options: object) -> None:
        super().__init__(indent=2, ensure_ascii=False)
