"""An earlier version's document, saved anew."""

from django.http import Http404
from django.shortcuts import get_object_or_404

from config.access.actors import Actor
from config.core.errors import Conflict, Invalid
from pipelines.models import Pipeline, Version
from pipelines.saving import DIALECTS, checked_against_tables, save_pipeline
from pipelines.templating.enforcing import fixed_fields


def version_of(pipeline: Pipeline, number: str) -> Version:
    if not (number.isdecimal() and len(number) < 10):
        raise Http404
    return get_object_or_404(pipeline.versions, number=int(number))


def restore(actor: Actor, pipeline: Pipeline, version: Version) -> Pipeline:
    def save() -> Pipeline:
        pipeline.lock()
        before = pipeline.current_version_id
        if save_as_it_was(actor, pipeline, version).current_version_id == before:
            cause = f"The pipeline's own settings are those of version {version.number} already."
            raise Conflict("nothing_to_restore", cause, "What its model or template has changed is undone there.")
        return pipeline

    return checked_against_tables(actor, save)


def save_as_it_was(actor: Actor, pipeline: Pipeline, version: Version) -> Pipeline:
    """With its model, its template and its connectors as they are now."""
    document = version.document
    if version.dialect == Version.Dialect.MAPPED:
        document = {name: value for name, value in document.items() if name != "templateId"}
        document |= fixed_fields(pipeline.template) | (
            {"templateId": pipeline.template_id} if pipeline.template else {}
        )
    elif actor.is_embedded:
        actor.require_staff("restore a version that the wizard did not make")
    try:
        parsed = DIALECTS[version.dialect].parse(document)
        return save_pipeline(actor, parsed, pipeline, accepted=("scheduleConfig", "schedule", "text"))
    except Invalid as error:
        cause = f"Version {version.number} does not fit the model, template or connectors as they are now."
        raise Conflict("version_outdated", cause, " ".join(fault.message for fault in error.faults)) from None
