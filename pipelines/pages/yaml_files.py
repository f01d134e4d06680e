"""Importing, editing and exporting YAML."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from config.core.errors import HeadraceError, Invalid
from config.web.forms import DocumentForm
from config.web.pages import PageRequest, editable, page, visible
from pipelines.dialects.yaml.export import exported, for_editing
from pipelines.dialects.yaml.importing import import_yaml
from pipelines.dialects.yaml.text import MOST_CHARACTERS
from pipelines.models import Pipeline


class YamlForm(DocumentForm):
    file = forms.FileField(label="File", required=False, widget=forms.FileInput({"accept": ".yaml,.yml"}))
    text = forms.CharField(
        label="Or its text",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 22, "class": "code", "spellcheck": "false"}),
    )
    env = forms.CharField(
        label="Values for {{env:NAME}}",
        help_text="One NAME=VALUE on each line. They are stored, so give no secrets.",
        required=False,
        widget=forms.Textarea({"rows": 3, "class": "code", "spellcheck": "false"}),
    )

    def clean_env(self) -> dict[str, str]:
        pairs = [line.partition("=") for line in self.cleaned_data["env"].splitlines() if line.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise forms.ValidationError("Write each line like NAME=VALUE.")
        return {name.strip(): value.strip() for name, _, value in pairs}

    def yaml(self) -> str:
        if file := self.cleaned_data["file"]:
            try:
                # Into the text box, where its faults can be mended.
                text = file.read(4 * MOST_CHARACTERS + 4).decode("utf-8-sig")
                self.data = {name: self.data[name] for name in self.data} | {"text": text}
            except UnicodeDecodeError:
                raise Invalid.at("", "The file must be text in UTF-8, and not too long.") from None
        return str(self.data.get("text", "")).replace("\r\n", "\n")


@page
def yaml_form(request: PageRequest, pk: str | None = None) -> HttpResponse:
    pipeline = editable(request, Pipeline, pk) if pk else None
    text, env = for_editing(pipeline) if pipeline else ("", {})
    initial = {"text": text, "env": "\n".join(f"{name}={value}" for name, value in env.items())}
    form = YamlForm(request.POST or None, files=request.FILES or None, initial=initial)
    if not pipeline:
        form.add_customer(request.actor)
    if form.is_valid():
        try:
            given = form.cleaned_data
            saved, is_new = import_yaml(request.actor, form.yaml(), given["env"], given.get("customerId"), pipeline)
        except HeadraceError as error:
            for fault in error.faults if isinstance(error, Invalid) else [error]:
                form.add_error(None, str(fault))
        else:
            messages.success(request, "It is imported." if is_new else f"It is at version {saved.version.number}.")
            return redirect("pipeline", saved.pk)
    return render(request, "pipelines/yaml.html", {"pipeline": pipeline, "form": form})


@page
def yaml_download(request: PageRequest, pk: str) -> HttpResponse:
    pipeline = visible(request, Pipeline, pk)
    disposition = content_disposition_header(True, f"{slugify(pipeline.name) or 'pipeline'}.yaml") or ""
    headers = {"Content-Disposition": disposition}
    return HttpResponse(exported(pipeline), content_type="application/yaml; charset=utf-8", headers=headers)
