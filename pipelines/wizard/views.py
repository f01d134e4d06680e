"""Ways into the wizard, and out of it."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.access.customers import owner_for
from config.web.pages import PageRequest, editable, embeddable, page, visible
from pipelines.executions.results import message_for
from pipelines.models import Draft, Pipeline
from pipelines.templating.enforcing import template_for
from pipelines.wizard import drafts
from pipelines.wizard.sample import start_sample
from pipelines.wizard.screens import first_open, screens_of, url_of


@page
@require_POST
def start(request: PageRequest) -> HttpResponse:
    customer = owner_for(request.actor, request.POST.get("customerId"))
    template = template_for(request.actor, customer, request.POST.get("templateId"))
    return redirect("wizard", drafts.start(request.actor, customer, template).pk)


@page
@require_POST
def try_sample(request: PageRequest) -> HttpResponse:
    return redirect("wizard", start_sample(request.actor).pk)


@embeddable("edit")
@require_POST
def edit(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    execution = pipeline.executions.filter(pk=request.POST.get("execution")).first()
    draft = drafts.start_editing(request.actor, pipeline, execution)
    screens = screens_of(draft)
    # From an execution, it is the file or its mapping that wants attention.
    wanted = (
        [screen for screen in screens if screen.name in ("source", "file", "mapping")] if execution else screens[:1]
    )
    return redirect(url_of(draft, wanted[-1]))


@embeddable("edit")
def resume(request: PageRequest, pk: str) -> HttpResponse:
    draft = editable(request, Draft, pk)
    left_at = (screen for screen in screens_of(draft) if screen.name == draft.state.get("screen"))
    return redirect(url_of(draft, next(left_at, None) or first_open(draft)))


@embeddable("edit")
@require_POST
def cancel(request: PageRequest, pk: str) -> HttpResponse:
    draft = editable(request, Draft, pk)
    draft.delete()
    if draft.pipeline_id:
        return redirect("pipeline", draft.pipeline_id)
    return render(request, "wizard/cancelled.html") if request.actor.is_embedded else redirect("home")


@embeddable("read")
def done(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = visible(request, Pipeline, pk)
    execution = pipeline.executions.order_by("number").first()
    message = message_for(request.actor, execution) if execution else ""
    context = {"pipeline": pipeline, "execution": execution, "message": message}
    return render(request, "wizard/done.html", context | {"is_pushed": pipeline.input_connector.kind == "push"})
