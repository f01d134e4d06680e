"""The model editor. A column is addressed by its key, so that two people's edits cannot land on the wrong one."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from config.core.errors import Invalid
from config.web.forms import DocumentForm
from config.web.pages import PageRequest, editable, page, paged, visible
from tdm.columns import Column
from tdm.describing import checks_in_words
from tdm.forms import ColumnForm
from tdm.models import Tdm
from tdm.saving import TdmDocument, change_tdm, delete_tdm, with_key_renamed
from tdm.types.base import column_types
from tdm.workbook import blank_workbook


def described_columns(tdm: Tdm) -> list[dict[str, Any]]:
    return [
        {"column": column, "type": column_types[column.type].label, "checks": checks_in_words(column)}
        for column in tdm.parsed_columns()
    ]


@page
def tdm_list(request: PageRequest) -> HttpResponse:
    tdms = Tdm.objects.editable_by(request.actor).filter(name__icontains=request.GET.get("q", ""))
    return render(request, "tdm/list.html", {"page": paged(request, tdms.select_related("customer"))})


@page
def tdm_detail(request: PageRequest, pk: str) -> HttpResponse:
    tdm = editable(request, Tdm, pk)
    form = DocumentForm(request.POST or None)
    form.add_options(TdmDocument, only=["name", "shared"])
    form.show({"name": tdm.name, "shared": tdm.shared})
    if form.is_valid():
        with form.reporting(), transaction.atomic():
            tdm.lock()
            change_tdm(request.actor, tdm, **form.document())
            return redirect("tdm", pk)
    context = {
        "tdm": tdm,
        "form": form,
        "columns": described_columns(tdm),
        "pipelines": tdm.pipelines.order_by("-stale_reason")[:50],
    }
    return render(request, "tdm/detail.html", context)


@page
def column_form(request: PageRequest, pk: str) -> HttpResponse:
    tdm, key = editable(request, Tdm, pk), request.GET.get("key")
    form = form_of_column(tdm, key, request.POST or None)
    if "retype" in request.POST:
        form.errors.clear()
    elif form.is_valid():
        with form.reporting(), transaction.atomic():
            tdm.lock()
            change_tdm(request.actor, tdm, columns=with_column(tdm, key, form.column()))
            return redirect("tdm", pk)
    return render(request, "tdm/column.html", {"tdm": tdm, "form": form, "key": key})


@page
@require_POST
@transaction.atomic
def column_move(request: PageRequest, pk: str) -> HttpResponse:
    tdm = editable(request, Tdm, pk)
    tdm.lock()
    change_tdm(request.actor, tdm, columns=with_column_moved(tdm, request.POST.get("key"), request.POST.get("to", "")))
    return redirect("tdm", pk)


@page
@require_POST
def tdm_delete(request: PageRequest, pk: str) -> HttpResponse:
    delete_tdm(editable(request, Tdm, pk))
    messages.success(request, "The model is deleted.")
    return redirect("tdms")


@page
def tdm_workbook(request: PageRequest, pk: str) -> HttpResponseBase:
    return blank_workbook(visible(request, Tdm, pk))


def form_of_column(tdm: Tdm, key: str | None, data: Any) -> ColumnForm:
    stored = tdm.columns[_place(tdm, key)] if key else {}
    return ColumnForm(stored, [column["key"] for column in tdm.columns if column["key"] != key], data)


def with_column(tdm: Tdm, key: str | None, column: Column) -> list[Any]:
    """In place of the one with this key, or at the end."""
    columns: list[Any] = [with_key_renamed(other, key or column.key, column.key) for other in tdm.columns]
    place = _place(tdm, key) if key else len(columns)
    columns[place : place + 1] = [column]
    return columns


def with_column_moved(tdm: Tdm, key: str | None, to: str) -> list[Any]:
    """Up, down, or out."""
    columns = list(tdm.columns)
    column = columns.pop(place := _place(tdm, key))
    if to != "out":
        columns.insert(max(0, place + {"up": -1, "down": 1}.get(to, 0)), column)
    if not columns:
        raise Invalid.at("", "A model needs at least one column. Add another first.")
    return columns


def _place(tdm: Tdm, key: str | None) -> int:
    keys = [column["key"] for column in tdm.columns]
    if key not in keys:
        raise Http404
    return keys.index(key)
