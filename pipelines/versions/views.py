from itertools import pairwise

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.web.pages import PageRequest, editable, embeddable, paged, visible
from pipelines.models import Pipeline
from pipelines.versions import restoring
from pipelines.versions.changes import Changes
from pipelines.versions.restoring import version_of

_VERSIONS_PER_PAGE = 20


@embeddable("read")
def version_list(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = visible(request, Pipeline, pk)
    page, changes = (
        paged(request, pipeline.versions.order_by("-number"), _VERSIONS_PER_PAGE),
        Changes(request.actor, pipeline),
    )
    versions = [*page, *pipeline.versions.filter(number=page[-1].number - 1)]
    made = {new.number: changes.between(old, new) for new, old in pairwise(versions)}
    rows = [(version, made.get(version.number, [])) for version in page]
    return render(request, "versions/list.html", {"pipeline": pipeline, "page": page, "rows": rows})


@embeddable("read")
def version_detail(request: PageRequest, pk: str, number: str) -> HttpResponse:
    """An earlier version is shown as what restoring it would change."""
    pipeline = visible(request, Pipeline, pk)
    version, latest = version_of(pipeline, number), pipeline.version.number
    usual = latest if version.number < latest else max(1, latest - 1)
    since = version_of(pipeline, request.GET.get("since") or str(usual))
    context = {
        "pipeline": pipeline,
        "version": version,
        "since": since,
        "numbers": range(latest, 0, -1),
        "changes": Changes(request.actor, pipeline).between(since, version),
        "can_restore": version.number < latest and "edit" in request.actor.rights,
    }
    return render(request, "versions/detail.html", context)


@embeddable("edit")
@require_POST
def restore(request: PageRequest, pk: str, number: str) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk)
    restoring.restore(request.actor, pipeline, version := version_of(pipeline, number))
    messages.success(request, f"Version {version.number} is restored, as version {pipeline.version.number}.")
    return redirect("versions", pk)
