"""Screen: the target data model."""

from django.http import HttpResponse

from pipelines.wizard import drafts
from pipelines.wizard.screens import Wizard, screen
from tdm.models import Tdm
from tdm.views import described_columns

FROM_FILE = "from-file"


@screen("model")
def choose_model(wizard: Wizard) -> HttpResponse:
    draft = wizard.draft
    tdms = {tdm.id: tdm for tdm in Tdm.objects.visible_to(draft.customer.as_actor)}
    remembered = FROM_FILE if draft.state.get("new_model") else draft.document.get("tdmId")
    chosen = (wizard.data or {}).get("tdmId", remembered or next(iter(tdms), FROM_FILE))
    if wizard.data and not wizard.is_refresh and (chosen in tdms or chosen == FROM_FILE):
        if chosen != remembered:
            draft.state["new_model"] = chosen == FROM_FILE
            drafts.update(draft, tdmId=chosen if chosen in tdms else None, mappings=None)
        return wizard.onward()
    columns = described_columns(tdms[chosen]) if chosen in tdms else []
    return wizard.render(tdms=tdms.values(), chosen=chosen, tdm=tdms.get(chosen), columns=columns, from_file=FROM_FILE)
