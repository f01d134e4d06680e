"""The one way in which every front door saves a pipeline."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from config.access.actors import Actor
from config.access.customers import owner_for
from config.access.models import Customer
from config.access.upserting import the_one
from config.core.destinations import REMOVING_MODES
from config.core.errors import Conflict, Invalid
from connectors.models import Connector
from pipelines.dialects.base import Document, Resolver, Translation
from pipelines.dialects.import_json import ImportPayload
from pipelines.dialects.mapped import MappedPipeline
from pipelines.dialects.table_checks import table_faults
from pipelines.dialects.yaml.document import YamlPipeline
from pipelines.engine.definition import Definition
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.models import Execution, Pipeline, Version
from pipelines.templating.enforcing import enforce, fixed_fields, template_for
from pipelines.variables import Variable, uses_last_success

DIALECTS: dict[str, type[Document]] = {model.dialect: model for model in (MappedPipeline, ImportPayload, YamlPipeline)}


@transaction.atomic
def save_pipeline(
    actor: Actor, document: Document, pipeline: Pipeline | None = None, *, accepted: Collection[str] = ()
) -> Pipeline:
    """`accepted` names fields that were checked when they were given, such as a schedule whose dates have passed."""
    customer = owner_for(actor, document.customer_id, pipeline)
    if pipeline:
        pipeline.lock()
    previous = pipeline.version if pipeline else None
    resolver = Resolver(actor, customer, previous.document if previous else {}, document.variables)
    template = template_for(actor, customer, getattr(document, "template_id", None), pipeline)
    if template:
        enforce(template, document, resolver)
    if "scheduleConfig" in fixed_fields(template):
        accepted = [*accepted, "scheduleConfig"]
    given = document.as_written() | {"scheduleConfig": document.as_json().get("scheduleConfig")}
    resolver.previous = resolver.previous | {name: given.get(name) for name in accepted}
    translation = document.translate(resolver)
    _refuse_removing_unfetched_rows(translation.definition, document.variables)
    _refuse_second_replace(customer, pipeline, translation, resolver)

    pipeline = pipeline or Pipeline(customer=customer)
    pipeline.name, pipeline.tdm, pipeline.stale_reason = document.name, translation.tdm, ""
    pipeline.input_connector, pipeline.output_connector = translation.source, translation.output
    pipeline.template, pipeline.developer_mode = template, getattr(document, "developer_mode", False)
    _schedule(pipeline, translation, previous)
    pipeline.save()
    pipeline.connectors.set(resolver.connectors.values())
    if not pipeline.developer_mode:
        pipeline.marks.filter(developer_mode=True).delete()

    definition = translation.definition.as_json()
    # As text, since the order of keys may be that of columns.
    if (
        not previous
        or previous.document != translation.document
        or json.dumps(previous.definition) != json.dumps(definition)
    ):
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
            remapped = remapped_columns(previous, pipeline.version)
            pipeline.pinned_formats = {key: pin for key, pin in pipeline.pinned_formats.items() if key not in remapped}
        pipeline.save()
    return pipeline


def pipeline_named(actor: Actor, name: str, customer_id: str | None) -> Pipeline | None:
    """Call it within the transaction that saves it."""
    customer = owner_for(actor, customer_id)
    return the_one(Pipeline.objects.editable_by(actor).filter(customer=customer, name=name), customer)


@contextmanager
def rehearsal() -> Iterator[None]:
    """What is saved within it meets every rule, and is then undone."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def checked_against_tables(actor: Actor, save: Callable[[], Pipeline]) -> Pipeline:
    """Rehearses the save, asks the destination whether that fits its tables, and then saves for good.

    Call it outside any transaction, which would hold SQLite's one write lock while another server answers."""
    began = timezone.now()
    with rehearsal():
        pipeline = save()
        version, customer = pipeline.version, pipeline.customer.external_id
        connectors = {connector.id: connector for connector in pipeline.connectors.all()}
    is_new = version.created_at >= began
    if is_new and (faults := table_faults(actor, version.parsed_definition, connectors, customer)):
        raise Invalid(*faults)
    with transaction.atomic():
        return save()


def change_pipeline(actor: Actor, pipeline: Pipeline, changes: dict[str, Any]) -> Pipeline:
    version = pipeline.version
    return save_pipeline(actor, DIALECTS[version.dialect].parse(version.document | changes), pipeline)


@transaction.atomic
def delete_pipeline(pipeline: Pipeline) -> None:
    pipeline.lock()
    if pipeline.executions.filter(status=Execution.Status.RUNNING).exists():
        raise Conflict("running", "The pipeline is running.", "Wait for it, or cancel the execution first.")
    pipeline.delete()


def follow_change(actor: Actor, pipelines: QuerySet[Pipeline]) -> None:
    """After an edit of their model or template. A pipeline that it would break keeps its version, and says why."""
    for pipeline in pipelines.select_related("current_version", "customer", "template"):
        try:
            change_pipeline(actor, pipeline, fixed_fields(pipeline.template))
        except Invalid as error:
            reason = " ".join(fault.message for fault in error.faults)
            Pipeline.unscoped.filter(pk=pipeline.pk).update(stale_reason=reason)


def _refuse_removing_unfetched_rows(definition: Definition, variables: list[Variable]) -> None:
    request = next(iter(definition.options_of(ReadOptions).values())).request or {}
    for load in definition.options_of(LoadOptions).values():
        # A window of whole days, say, can be fetched anew since the last success. A cursor cuts it anywhere.
        is_partial = "cursorColumn" in request or (
            load.mode != "replace_window" and uses_last_success(request, variables)
        )
        if is_partial and load.mode in REMOVING_MODES and not load.is_stage:
            message = f"Only new rows are fetched, so {load.mode} would remove the others. Upsert or append them."
            raise Invalid.at("destination.mode", message)


def _refuse_second_replace(
    customer: Customer, pipeline: Pipeline | None, translation: Translation, resolver: Resolver
) -> None:
    """Each would delete what the other has loaded."""

    def replaced(loads: Iterable[LoadOptions], connectors: Mapping[str, Connector]) -> set[tuple[Any, ...]]:
        return {
            _table(connectors[load.connector], load)
            for load in loads
            if load.mode in REMOVING_MODES and not load.is_stage
        }

    if not (own := replaced(translation.definition.options_of(LoadOptions).values(), resolver.connectors)):
        return
    customer.lock()
    others = customer.pipelines.exclude(pk=pipeline.pk if pipeline else None)
    for other in others.select_related("current_version").prefetch_related("connectors"):
        if own & replaced(other.version.loads, {connector.id: connector for connector in other.connectors.all()}):
            raise Invalid.at("destination.mode", f'The pipeline "{other}" already replaces these rows. Edit that one.')


def _table(connector: Connector, load: LoadOptions) -> tuple[Any, ...]:
    """Two connectors may well lead to one database."""
    config = connector.config
    if "database" not in config:
        return (connector.id, load.table_name.lower())
    # In MySQL, a schema is a database.
    place = (config["database"], config["schema"]) if "schema" in config else (None, config["database"])
    return (config["host"], config["port"], place[0], load.schema_name or place[1], load.table_name)


def _schedule(pipeline: Pipeline, translation: Translation, previous: Version | None) -> None:
    """An edit that leaves the schedule alone leaves its rhythm alone."""
    names = ("scheduleConfig", "schedule")
    if previous and all(previous.document.get(name) == translation.document.get(name) for name in names):
        return
    now = timezone.now()
    schedule = translation.schedule.anchored(now) if translation.schedule else None
    pipeline.schedule = schedule.as_json() if schedule else None
    pipeline.next_run_at = translation.schedule.first_run(now) if translation.schedule else None


def remapped_columns(previous: Version, following: Version) -> set[str]:
    """What was settled of their spellings no longer holds."""

    def recipes(version: Version) -> dict[str, Any]:
        steps = version.document.get("steps", ())
        imported = [mapping for step in steps for mapping in step.get("config", {}).get("fieldMappings", ())]
        return {mapping["target"]: mapping for mapping in version.document.get("mappings", imported)}

    before, now = recipes(previous), recipes(following)
    return {target for target in before if before[target] != now.get(target)}
