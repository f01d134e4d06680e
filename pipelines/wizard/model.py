"""Screen: the target data model."""

from django.http import HttpResponse

from config.web.forms import DocumentForm, LinesField
from pipelines.wizard import drafts
from pipelines.wizard.screens import Wizard, screen
from tdm.models import Tdm
from tdm.saving import TdmDocument, save_tdm
from tdm.starters import from_labels
from tdm.views import described_columns

NEW = "new:"


class NewModelForm(DocumentForm):
    def __init__(self, wizard: Wizard) -> None:
        is_first_shown = wizard.is_refresh and "name" not in wizard.data
        super().__init__(None if is_first_shown else wizard.data)
        self.add_options(TdmDocument, only=["name"])
        self.fields["name"].label = "Model name"
        self.fields["names"] = LinesField(
            label="Columns",
            required=False,
            help_text="Leave this empty to take the columns and their types from your file.",
        )
        self.show({"name": wizard.draft.state.get("new_model") or wizard.draft.document["name"]})


@screen("model")
def choose_model(wizard: Wizard) -> HttpResponse:
    draft = wizard.draft
    usable = Tdm.objects.visible_to(draft.customer.as_actor)
    output = wizard.resolver.connector(draft.document["outputConnectorId"], "output", "")
    only_shared = output.shared and not wizard.request.actor.is_staff
    tdms = {tdm.id: tdm for tdm in (usable.filter(shared=True) if only_shared else usable)}
    can_create = "tdm" in wizard.setup.creates and not only_shared
    choices = [*tdms, *[NEW] * can_create]
    remembered = NEW if "new_model" in draft.state else draft.document.get("tdmId")
    chosen = next(
        (choice for choice in ((wizard.data or {}).get("tdmId"), remembered, *choices) if choice in choices), None
    )
    form = NewModelForm(wizard) if chosen == NEW else None
    if wizard.is_refresh and form:
        form.errors.clear()
    if wizard.data and not wizard.is_refresh and chosen:
        if form is None:
            return _choose(wizard, chosen)
        if form.is_valid():
            with form.reporting():
                return _create(wizard, form.cleaned_data["name"], form.cleaned_data["names"])
    tdm = tdms.get(chosen or "")
    columns = described_columns(tdm) if tdm else []
    return wizard.render(
        tdms=tdms.values(), chosen=chosen, tdm=tdm, columns=columns, form=form, can_create=can_create, new=NEW
    )


def _create(wizard: Wizard, name: str, labels: list[str]) -> HttpResponse:
    document = TdmDocument.parse(
        {"name": name, "columns": from_labels(labels or ["?"]), "customerId": wizard.draft.customer_id}
    )
    if labels:
        return _choose(wizard, save_tdm(wizard.request.actor, document).id)
    wizard.draft.state["new_model"] = document.name
    drafts.update(wizard.draft, tdmId=None, mappings=None)
    return wizard.onward()


def _choose(wizard: Wizard, tdm_id: str) -> HttpResponse:
    draft = wizard.draft
    if tdm_id != draft.document.get("tdmId"):
        draft.state.pop("new_model", None)
        draft.state.pop("mapped", None)
        drafts.update(draft, tdmId=tdm_id, mappings=None)
    return wizard.onward()
