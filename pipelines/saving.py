"""The one way in which every front door saves a pipeline."""

from typing import Any

from django.db import transaction
from django.dispatch import receiver
from django.utils import timezone

from config.access.actors import Actor
from config.access.customers import owner_for
from config.core.errors import Conflict, Invalid
from pipelines.dialects.base import Document, Resolver, Translation
from pipelines.dialects.import_json import ImportPayload
from pipelines.dialects.mapped import MappedPipeline
from pipelines.engine.steps.map import MapOptions
from pipelines.models import Execution, Pipeline, Version
from tdm.models import Tdm
from tdm.saving import columns_changed

DIALECTS: dict[str, type[Document]] = {model.dialect: model for model in (MappedPipeline, ImportPayload)}


@transaction.atomic
def save_pipeline(actor: Actor, document: Document, pipeline: Pipeline | None = None) -> Pipeline:
    customer = owner_for(actor, document.customer_id, pipeline)
    if pipeline:
        pipeline.lock()
    previous = pipeline.version if pipeline else None
    resolver = Resolver(actor, customer, previous.document if previous else {})
    translation = document.translate(resolver)

    pipeline = pipeline or Pipeline(customer=customer)
    pipeline.name, pipeline.tdm, pipeline.stale_reason = document.name, translation.tdm, ""
    pipeline.input_connector, pipeline.output_connector = translation.source, translation.output
    _schedule(pipeline, translation, previous)
    pipeline.save()
    pipeline.connectors.set(resolver.connectors.values())

    definition = translation.definition.as_json()
    if not previous or (previous.document, previous.definition) != (translation.document, definition):
        pipeline.current_version = Version.unscoped.create(
            customer=customer,
            pipeline=pipeline,
            number=previous.number + 1 if previous else 1,
            dialect=document.dialect,
            document=translation.document,
            definition=definition,
            created_by=actor.name,
        )
        if previous:
            _unpin_remapped_columns(pipeline, previous)
        pipeline.save()
    return pipeline


def change_pipeline(actor: Actor, pipeline: Pipeline, changes: dict[str, Any]) -> Pipeline:
    version = pipeline.version
    return save_pipeline(actor, DIALECTS[version.dialect].parse(version.document | changes), pipeline)


@transaction.atomic
def delete_pipeline(pipeline: Pipeline) -> None:
    pipeline.lock()
    if pipeline.executions.filter(status=Execution.Status.RUNNING).exists():
        raise Conflict("running", "The pipeline is running.", "Wait for it, or cancel the execution first.")
    pipeline.delete()


@receiver(columns_changed)
def _follow_model(tdm: Tdm, actor: Actor, **_: Any) -> None:
    for pipeline in tdm.pipelines.select_related("current_version", "customer"):
        try:
            change_pipeline(actor, pipeline, {})
        except Invalid as error:
            Pipeline.unscoped.filter(pk=pipeline.pk).update(
                stale_reason=" ".join(fault.message for fault in error.faults)
            )


def _schedule(pipeline: Pipeline, translation: Translation, previous: Version | None) -> None:
    """An edit that leaves the schedule alone leaves its rhythm alone."""
    names = ("scheduleConfig", "schedule")
    if previous and all(previous.document.get(name) == translation.document.get(name) for name in names):
        return
    now = timezone.now()
    schedule = translation.schedule.anchored(now) if translation.schedule else None
    pipeline.schedule = schedule.as_json() if schedule else None
    pipeline.next_run_at = schedule.next_after(now) if schedule else None


def _unpin_remapped_columns(pipeline: Pipeline, previous: Version) -> None:
    def sources(version: Version) -> set[tuple[str | None, str]]:
        maps = version.parsed_definition.options_of(MapOptions).values()
        return {(mapping.source, mapping.target) for options in maps for mapping in options.mappings}

    remapped = {target for _, target in sources(previous) - sources(pipeline.version)}
    pipeline.pinned_formats = {key: format for key, format in pipeline.pinned_formats.items() if key not in remapped}
