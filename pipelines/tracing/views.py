from django.http import HttpResponse
from django.shortcuts import render

from config.web.pages import PageRequest, embeddable, visible
from pipelines.models import Pipeline
from pipelines.tracing.searching import Query, Search

_MATCHES_AT_A_TIME = 20


@embeddable("read")
def search(request: PageRequest, pk: str) -> HttpResponse:
    """With a cursor, only what is added to the page. `shown` counts the matches on it."""
    pipeline, wanted = visible(request, Pipeline, pk), request.GET.get("q", "").strip()
    cursor, context = request.GET.get("cursor"), {"pipeline": pipeline, "wanted": wanted}
    if not wanted:
        return render(request, "tracing/search.html", context)
    shown = int(text) if (text := request.GET.get("shown", "")[:9]).isdecimal() else 0
    room = _MATCHES_AT_A_TIME - shown % _MATCHES_AT_A_TIME
    found = Search(pipeline, Query.parse({"q": wanted, "limit": room, "cursor": cursor})).run()
    told = {"found": found, "shown": shown + len(found.results), "is_full": len(found.results) == room}
    return render(
        request, "tracing/_findings.html" if cursor and request.htmx else "tracing/search.html", context | told
    )
