"""Starting a target data model. It needs connectors and files, which the model's own app cannot import."""

from pathlib import Path
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from config.core.errors import HeadraceError, Invalid
from config.core.words import quoted
from config.web.api.parsers import parse_json, storable_object
from config.web.forms import DocumentForm, LinesField
from config.web.pages import PageRequest, page
from connectors.formats.base import ReadOptions
from connectors.formats.limits import MB
from connectors.models import Connector
from pipelines.samples import DEFAULT_SAMPLE_SIZE, read_sample
from tdm import starters
from tdm.saving import TdmDocument, save_tdm

WAYS = {"names": "A list of names", "file": "A sample file", "table": "A PostgreSQL table", "schema": "A JSON Schema"}
_LARGEST_SCHEMA_BYTES = 20 * MB


class NewModelForm(DocumentForm):
    def __init__(self, request: PageRequest, way: str) -> None:
        super().__init__(request.POST or None, files=request.FILES or None)
        self._way = way
        self.add_options(TdmDocument, only=["name"])
        self.add_customer(request.actor)
        if way == "names":
            self.fields["names"] = LinesField(label="Columns", help_text="You set their types and checks next.")
        elif way == "table":
            databases = Connector.objects.editable_by(request.actor).filter(kind="postgresql")
            self.fields["connector"] = forms.ModelChoiceField(
                databases, empty_label="Choose…", label="Database", help_text="One of your PostgreSQL connectors."
            )
            self.fields["schema"] = forms.CharField(
                label="Schema", required=False, help_text="The connector's by default."
            )
            self.fields["table"] = forms.CharField(label="Table")
        else:
            self.fields["file"] = forms.FileField(label="File")

    def columns(self) -> list[dict[str, Any]]:
        given = self.cleaned_data
        if self._way == "names":
            return starters.from_labels(given["names"])
        if self._way == "table":
            if not (found := given["connector"].open().describe(given["table"], given["schema"] or None)):
                raise Invalid.at("table", "The database has no such table. Letter case matters.")
            return starters.from_table(found)
        if self._way == "schema":
            try:
                return starters.from_json_schema(parse_json(given["file"].read(_LARGEST_SCHEMA_BYTES)))
            except ValueError:
                raise HeadraceError("unusable_schema", "The file is not JSON.", "Choose a JSON Schema.") from None
        sample = read_sample(
            Path(given["file"].temporary_file_path()), given["file"].name, ReadOptions(), DEFAULT_SAMPLE_SIZE, False
        )
        return starters.from_sample(sample.about.columns, sample.frame)


@page
def new_model(request: PageRequest) -> HttpResponse:
    if (way := request.GET.get("from", "names")) not in WAYS:
        raise Http404
    form = NewModelForm(request, way)
    if form.is_valid():
        with form.reporting():
            columns, left_out = starters.without_unusable(form.columns())
            document = {name: form.cleaned_data[name] for name in ("name", "customerId")} | {"columns": columns}
            tdm = save_tdm(request.actor, TdmDocument.parse(storable_object(document)))
            if left_out:
                messages.warning(
                    request, f"A model cannot hold these as they are, so they are left out: {quoted(left_out, 50)}."
                )
            return redirect("tdm", tdm.pk)
    return render(request, "tdm/new.html", {"form": form, "ways": WAYS, "way": way})
