"""The repair on an execution's page."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from config.core.errors import Conflict
from config.core.words import counted
from config.web.pages import PageRequest, editable, embeddable
from pipelines.drift.accepting import Acceptance, accept, may_accept, open_repair, waiting_for
from pipelines.executions.reviewing import successor_of
from pipelines.models import Execution

_COLUMN = "column:"


def repair_context(request: PageRequest, execution: Execution) -> dict[str, Any]:
    if (repair := open_repair(execution)) is None:
        return {}
    return {
        "repair": repair,
        "changed_spellings": [
            (each.column, each.choices.get(each.was, each.was), each.choices[each.proposed])
            for each in repair.spellings
        ],
        "waiting": waiting_for(execution, repair),
        "can_repair": may_accept(request.actor, execution.pipeline, repair),
    }


@embeddable("edit")
@require_POST
def accept_repair(request: PageRequest, pk: str) -> HttpResponse:
    execution = editable(request, Execution, pk)
    chosen = {
        name.removeprefix(_COLUMN): str(header) or None
        for name, header in request.POST.items()
        if name.startswith(_COLUMN)
    }
    readings = repair.readings if (repair := open_repair(execution)) else []
    reading = next((each.file_options for each in readings if each.label == request.POST.get("reading")), None)
    try:
        replays = accept(request.actor, execution, Acceptance(columns=chosen, file_options=reading))
    except Conflict as error:
        if error.code != "taken_over" or not (successor := successor_of(execution)):
            raise
        return redirect("execution", successor.pk)  # A second click, or a colleague was quicker.
    if not request.actor.is_embedded:  # A message travels in a cookie.
        again = counted(len(replays), "delivery runs", "deliveries run")
        messages.success(request, f"The repair is in version {replays[0].version.number}, and {again} again.")
    return redirect("execution", next(each.pk for each in replays if each.delivery_id == execution.delivery_id))
