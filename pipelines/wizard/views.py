"""Ways into the wizard, and out of it."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from config.access.customers import owner_for
from config.web.pages import PageRequest, editable, page
from pipelines.models import Draft, Pipeline
from pipelines.wizard import drafts
from pipelines.wizard.sample import start_sample
from pipelines.wizard.screens import first_open, url_of


@page
@require_POST
def start(request: PageRequest) -> HttpResponse:
    return redirect("wizard", drafts.start(request.actor, owner_for(request.actor, request.POST.get("customerId"))).pk)


@page
@require_POST
def try_sample(request: PageRequest) -> HttpResponse:
    return redirect("wizard", start_sample(request.actor).pk)


@page
@require_POST
def edit(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    execution = pipeline.executions.filter(pk=request.POST.get("execution")).first()
    draft = drafts.start_editing(request.actor, pipeline, execution.delivery if execution else None)
    return redirect("wizard-mapping" if execution else "wizard-connectors", draft.pk)


@page
def resume(request: PageRequest, pk: str) -> HttpResponse:
    draft = editable(request, Draft, pk)
    return redirect(url_of(draft, first_open(draft)))


@page
@require_POST
def cancel(request: PageRequest, pk: str) -> HttpResponse:
    draft = editable(request, Draft, pk)
    draft.delete()
    return redirect("pipeline", draft.pipeline_id) if draft.pipeline_id else redirect("home")
