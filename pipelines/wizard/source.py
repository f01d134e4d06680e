"""Screen: what is asked of an input that is fetched from, the pipeline's variables, and a preview."""

from contextlib import suppress
from typing import Any

from django.http import Http404, HttpResponse
from django.shortcuts import redirect

from config.core.errors import HeadraceError, Invalid
from config.web.storage import delete_after_commit
from connectors.models import Connector
from connectors.openapi.operations import Description, Operation
from connectors.openapi.proposals import propose
from connectors.openapi.schemas import outline
from connectors.openapi.storing import can_be_described, description_of
from connectors.views import change_description
from pipelines.fetching.sampling import fetch_sample
from pipelines.models import Draft
from pipelines.wizard import drafts, sampling
from pipelines.wizard.file import first_rows, lost_columns
from pipelines.wizard.screens import CONNECTORS, FILE, Wizard, screen, url_of
from pipelines.wizard.source_form import ApiForm, RequestForm
from pipelines.wizard.suggesting import accept_sample
from pipelines.wizard.variable_form import VariablesForm

# The list of operations also has a choice for a request that is written by hand.
_BY_HAND, _OPERATION = "by hand", "id:"
_NOTHING_THERE = ("nothing_found", "no_file")


class _Source:
    def __init__(self, wizard: Wizard) -> None:
        assert wizard.input
        self.wizard, self.draft, self.connector = wizard, wizard.draft, wizard.input
        self.takes = self.connector.kind_class.takes
        self.is_fixed = "source" in wizard.setup.fixed
        self.is_api = can_be_described(self.connector) and not self.is_fixed
        self.description = description_of(self.connector) if self.is_api else None
        self.variables, self.has_fetched = VariablesForm(wizard), False
        self.fixed_faults: list[str] = []
        data, before = wizard.data, self.choice
        is_new_choice = data and self.description and data.get("operation", "") != data.get("operation-shown", "")
        if is_new_choice and self.description:
            self._store(_proposal(self.description, self.connector, data.get("operation", ""), self._stored))
        self.form = self._form(None if is_new_choice else data)
        self.is_redrawn = bool(is_new_choice) or (data is not None and data.get("operation-shown", before) != before)

    @property
    def _stored(self) -> dict[str, Any]:
        return dict(self.draft.document.get("source", {}))

    @property
    def operation(self) -> Operation | None:
        return self.description.operations.get(self._stored.get("operationId", "")) if self.description else None

    @property
    def choice(self) -> str:
        return _OPERATION + self.operation.id if self.operation else _BY_HAND if self._stored else ""

    @property
    def outlines(self) -> dict[str, Any]:
        schemas = {"body": self.operation.body, "response": self.operation.response} if self.operation else {}
        return {name: outline(schema) for name, schema in schemas.items() if schema}

    def _form(self, data: Any) -> RequestForm | None:
        if self.is_fixed or (self.description and not self.choice):
            return None
        if not self.is_api:
            return RequestForm(self.connector, self._stored, data)
        shown = data.get("operation-shown", "") if data and self.description else self.choice
        operations = self.description.operations if self.description and shown.startswith(_OPERATION) else {}
        return ApiForm(self.connector, self._stored, data, operations.get(shown.removeprefix(_OPERATION)))

    def _store(self, request: dict[str, Any]) -> None:
        """Also while it is incomplete, so that a reload loses nothing. No later screen opens until it is checked."""
        self.draft.state["source_is_unchecked"] = True
        drafts.update(self.draft, source=request or None)

    def keep(self) -> None:
        self.draft.state["source_is_unchecked"] = True
        drafts.update(self.draft, **self.variables.chosen())
        if self.form and self.form.is_bound:
            self.form.full_clean()
            self._store(self.form.request())

    def is_valid(self) -> bool:
        form, resolver = self.form, self.wizard.resolver
        resolver.variables = self.variables.variables
        if self.is_fixed:
            try:
                resolver.request(self.connector, self._stored, "source")
            except Invalid as error:  # It may use a variable that is the person's to give.
                self.fixed_faults = [fault.message for fault in error.faults]
                return False
        elif form is None or not form.is_valid():
            return False
        else:
            with form.reporting():
                resolver.request(self.connector, self._stored, "source")
        if (form and form.errors) or not self.variables.is_valid():
            return False
        del self.draft.state["source_is_unchecked"]
        edited = self.draft.state.get("edits", {})
        is_as_it_was = self._recipe(edited) == self._recipe(self.draft.document)
        drafts.update(self.draft, **{"source": edited.get("source")} if is_as_it_was else {})
        return True

    def _recipe(self, document: dict[str, Any]) -> list[Any] | None:
        """Equal recipes ask for the same."""
        model = self.connector.kind_class.request_model
        assert model
        with suppress(Invalid):
            request = model.parse(document.get("source", {})).as_json()
            return [document.get("inputConnectorId"), request, document.get("variables", [])]
        return None

    @property
    def has_fitting_sample(self) -> bool:
        """Or needs none, as the pipeline that is being edited asks for the same."""
        draft = self.draft
        earlier = draft.state.get("fetched_by") if draft.upload else self._recipe(draft.state.get("edits", {}))
        return self.has_fetched or bool(draft.upload and not earlier) or earlier == self._recipe(draft.document)

    def fetch(self) -> None:
        wizard, variables, recipe = self.wizard, self.variables.variables, self._recipe(self.draft.document)
        file = fetch_sample(self.connector, self._stored, variables, wizard.time_zone, wizard.setup.sample_size)
        try:
            self.draft.refresh_from_db()  # More may have been typed, and saved, meanwhile.
        except Draft.DoesNotExist:
            delete_after_commit(file.stored_as)
            raise Http404 from None
        sampling.use_file(self.draft, file, recipe)
        self.has_fetched = True


def _proposal(description: Description, connector: Connector, choice: str, stored: dict[str, Any]) -> dict[str, Any]:
    if choice.startswith(_OPERATION) and (operation := description.operations.get(choice.removeprefix(_OPERATION))):
        return propose(operation, connector.config["baseUrl"]).request
    return {name: value for name, value in stored.items() if name != "operationId"} or {"method": "GET", "paging": {}}


@screen("source")
def choose_source(wizard: Wizard) -> HttpResponse:
    source, data, failure = _Source(wizard), wizard.data, None
    if data is not None:
        source.keep()
        if wizard.is_refresh:
            if source.form:
                source.form.errors.clear()
            return wizard.render("_source_update", source=source, variables=source.variables)
        if source.is_valid():
            if "upload" in data:
                return redirect(url_of(wizard.draft, FILE))
            try:
                if "preview" in data or not source.has_fitting_sample:
                    source.fetch()
            except HeadraceError as error:
                failure = error
            # A pipeline that is being edited has its mapping, and may well have taken all that there was.
            is_harmless = not failure or (failure.code in _NOTHING_THERE and wizard.draft.pipeline_id)
            if is_harmless and "preview" not in data:
                return _go_on(wizard, is_previewed=not source.has_fetched)
    try:
        sample = sampling.sample_of(wizard.draft) if source.has_fitting_sample else None
    except HeadraceError as error:
        sample, failure = None, failure or error
    rows = first_rows(sample) if sample and not failure else {}
    is_empty = failure is not None and failure.code in _NOTHING_THERE
    context: dict[str, Any] = {"source": source, "variables": source.variables, "sample": sample}
    if failure and not is_empty and source.connector.pk in wizard.draft.state.get("made_connectors", ()):
        context["settings_url"] = url_of(wizard.draft, CONNECTORS)
    return wizard.render(failure=failure, is_empty=is_empty, **context, **rows)


def _go_on(wizard: Wizard, *, is_previewed: bool) -> HttpResponse:
    draft = wizard.draft
    if sampling.file_of(draft) is None:
        return wizard.onward()
    sample = sampling.readable_sample(draft)
    is_new = sample and not draft.delivery_id and draft.state.get("accepted", [[]])[-1] != sample.about.columns
    has_choices = sample and ((sample.about.top_rows and not is_previewed) or len(sample.about.sheets) > 1)
    if sample is None or lost_columns(wizard, sample) or (is_new and has_choices):
        return redirect(url_of(draft, FILE))
    accept_sample(wizard, sample)
    return wizard.onward()


@screen("source")
def describe_api(wizard: Wizard) -> HttpResponse:
    if wizard.data is not None and wizard.input and "source" not in wizard.setup.fixed:
        change_description(wizard.request, wizard.input)
        if not wizard.draft.document.get("source", {}).get("endpoint") and not wizard.draft.pipeline_id:
            drafts.update(wizard.draft, source=None)
    return wizard.again()
