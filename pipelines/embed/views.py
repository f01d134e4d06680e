"""The iframe: an empty shell, and the one request with which it opens a page."""

from pathlib import Path

from django.contrib.staticfiles import finders
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_POST
from pydantic_core import from_json

from config.access.tokens import as_origin
from config.core.errors import Invalid
from config.web.pages import Misconfigured, PageRequest, embeddable
from pipelines.embed.options import HostOptions, open_draft
from pipelines.models import Execution, Pipeline

_POLICY = "default-src 'self'; base-uri 'none'; frame-ancestors {origin}"


@cache_control(max_age=300, public=True)
def script(request: HttpRequest) -> HttpResponse:
    source = Path(str(finders.find("embed/embed.js"))).read_bytes()
    response = HttpResponse(source, content_type="text/javascript; charset=utf-8")
    response["Access-Control-Allow-Origin"] = "*"
    return response


@xframe_options_exempt
def shell(request: HttpRequest) -> HttpResponse:
    """It holds no data. Whatever origin it is framed for, only a token for that origin will open anything in it."""
    try:
        origin = as_origin(request.GET.get("origin", ""))
    except ValueError as error:
        return HttpResponseBadRequest(str(error), content_type="text/plain")
    response = render(request, "layouts/frame.html", {"origin": origin})
    response["Content-Security-Policy"] = _POLICY.format(origin=origin)
    return response


@embeddable("read")
@require_POST
def open_page(request: PageRequest) -> HttpResponse:
    try:
        try:
            options = HostOptions.parse(from_json(request.POST.get("options", "{}")))
        except ValueError:
            raise Invalid.at("", "The options are not JSON.") from None
        return redirect(_address(request, request.POST.get("page", ""), options))
    except Invalid as error:
        raise Misconfigured(error.code, str(error)) from None


def _address(request: PageRequest, page: str, options: HostOptions) -> str:
    actor = request.actor

    def found(model: type[Pipeline | Execution], id: str | None) -> list[str]:
        noun = model.__name__.lower()
        if not model.objects.visible_to(actor).filter(pk=id).exists():
            raise Invalid.at(f"{noun}Id", f'The token\'s customer has no {noun} "{id}".' if id else "This is required.")
        return [str(id)]

    match page:
        case "createPipeline":
            actor.require("edit")
            return reverse("wizard", args=[open_draft(actor, options).pk])
        case "pipelineList":
            return reverse("pipelines")
        case "pipelineDetails":
            return reverse("pipeline", args=found(Pipeline, options.pipeline_id))
        case "upload":
            return reverse("pipeline-upload", args=found(Pipeline, options.pipeline_id))
        case "executionList":
            return reverse(
                "executions", query={"pipeline": found(Pipeline, options.pipeline_id)} if options.pipeline_id else None
            )
        case "executionDetails":
            return reverse("execution", args=found(Execution, options.execution_id))
    raise Invalid.at("page", f'There is no page "{page}".')
