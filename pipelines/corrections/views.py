from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from config.web.pages import PageRequest, editable, embeddable
from pipelines.corrections import rules
from pipelines.models import Rule


@embeddable("edit")
@require_POST
def remove_rule(request: PageRequest, pk: str) -> HttpResponse:
    rule = editable(request, Rule, pk)
    rules.remove(request.actor, rule)
    messages.success(request, "The rule is removed. The rows that it changed stay as they were loaded.")
    return redirect("pipeline", rule.pipeline_id)
