from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.access.actors import Actor
from config.web.exports import download
from config.web.pages import ROWS_PER_PAGE, PageRequest, editable, page, paged
from connectors.forms import ConnectorForm
from connectors.kinds.base import kinds
from connectors.kinds.sqlite import BuiltIn
from connectors.models import Connector
from connectors.openapi.storing import can_be_described, describe, description_of, forget_description
from connectors.saving import delete_connector


def kinds_for(actor: Actor, direction: str) -> list[dict[str, str]]:
    """Those of which the actor can create a connector."""
    return [
        {"name": name, "label": kind.label, "description": kind.description}
        for name, kind in sorted(
            kinds.items(), key=lambda pair: (bool(pair[1].config_model.model_fields), pair[1].label)
        )
        if direction in kind.directions and (actor.is_staff or not kind.is_for_staff)
    ]


def blank_connector(direction: str, kind: str) -> Connector:
    if kind not in kinds or direction not in kinds[kind].directions:
        raise Http404
    return Connector(direction=direction, kind=kind)


@page
def connector_list(request: PageRequest) -> HttpResponse:
    connectors = Connector.objects.editable_by(request.actor).filter(name__icontains=request.GET.get("q", ""))
    context = {
        "page": paged(request, connectors.select_related("customer")),
        "directions": {direction: kinds_for(request.actor, direction) for direction in ("input", "output")},
    }
    return render(request, "connectors/list.html", context)


@page
def connector_form(request: PageRequest, pk: str = "", direction: str = "", kind: str = "") -> HttpResponse:
    connector = editable(request, Connector, pk) if pk else blank_connector(direction, kind)
    form = ConnectorForm(request.actor, connector, request.POST or None)
    if saved := form.save_or_test():
        messages.success(request, f"{saved} is saved.")
        return redirect("connector", saved.pk)
    if "test" in request.POST:
        return render(request, "connectors/_test_result.html", {"form": form})
    tables = _built_in(connector).tables() if pk and connector.kind_class is BuiltIn else []
    context = {"form": form, "connector": connector, "tables": tables}
    if pk and can_be_described(connector):
        context |= {"can_be_described": True, "description": description_of(connector)}
    return render(request, "connectors/form.html", context)


@page
@require_POST
def connector_description(request: PageRequest, pk: str) -> HttpResponse:
    change_description(request, editable(request, Connector, pk))
    return redirect("connector", pk)


def change_description(request: PageRequest, connector: Connector) -> None:
    """What the forms of connectors/_description.html ask for."""
    if "forget" in request.POST:
        forget_description(connector)
    else:
        describe(connector, request.FILES.get("file") or request.POST.get("url", ""))


@page
@require_POST
def connector_delete(request: PageRequest, pk: str) -> HttpResponse:
    delete_connector(editable(request, Connector, pk))
    messages.success(request, "The connector is deleted.")
    return redirect("connectors")


@page
def connector_table(request: PageRequest, pk: str) -> HttpResponseBase:
    connector = editable(request, Connector, pk)
    return show_table(request, connector, request.GET.get("table", ""), {}, back=("connector", connector))


def show_table(
    request: PageRequest, connector: Connector, table: str, where: dict[str, str], back: tuple[str, object]
) -> HttpResponseBase:
    """A page of a built-in table's rows, or all of them as a download."""
    database = _built_in(connector)
    context = {"table": table, "back_view": back[0], "back": back[1]}
    if table.lower() in map(str.lower, database.tables()):
        if "download" in request.GET:
            return download(database.rows(table, where), table, request.GET["download"])
        numbers = paged(request, range(database.count(table, where)))
        (rows,) = database.rows(table, where, (numbers.number - 1) * ROWS_PER_PAGE, ROWS_PER_PAGE)
        context |= {"page": numbers, "columns": rows.columns, "rows": rows.rows()}
    return render(request, "connectors/table.html", context)


def _built_in(connector: Connector) -> BuiltIn:
    database = connector.open()
    if not isinstance(database, BuiltIn):
        raise Http404
    return database
