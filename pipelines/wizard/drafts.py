"""Starting a draft, and turning it into a pipeline."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from config.access.actors import Actor
from config.access.models import Customer
from config.core.errors import Conflict
from connectors.kinds.base import kinds
from connectors.models import Connector
from pipelines.corrections.rules import keep_from_draft
from pipelines.dialects.mapped import MappedPipeline
from pipelines.executions import queueing, reviewing
from pipelines.intake.deliveries import StoredFile, deliver
from pipelines.models import Draft, Execution, Pipeline, Template
from pipelines.saving import save_pipeline
from pipelines.templating.enforcing import filled_in, fixed_fields, template_for
from pipelines.wizard.setup import Setup
from tdm.models import Tdm

CONNECTOR_FIELDS = ("inputConnectorId", "outputConnectorId")


def start(actor: Actor, customer: Customer, template: Template | None = None) -> Draft:
    return prepare(Draft(customer=customer, created_by=actor.name), Setup(), template, {})


def prepare(draft: Draft, setup: Setup, template: Template | None, configured: dict[str, Any]) -> Draft:
    """Put in what the template and the host have decided, so that the screens leave it out."""
    decided = configured | fixed_fields(template) | ({"templateId": template.id} if template else {})
    fixed = set(decided)
    kind = template.fixed.get("inputKind") if template else None
    if kind and not kinds[kind].config_model.model_fields:
        fixed.add("inputConnectorId")  # It has no settings, and is made together with the pipeline.
    if template and "name" not in fixed:
        draft.document = {"name": template.name} | draft.document
        if fixed.issuperset(CONNECTOR_FIELDS) and not draft.pipeline_id:
            fixed.add("name")  # Not worth a screen of its own.
    draft.setup = setup.model_copy(update={"fixed": sorted(fixed), "input_kind": kind}).as_json()
    update(draft, **decided)
    return draft


def start_editing(actor: Actor, pipeline: Pipeline, execution: Execution | None = None) -> Draft:
    """On a sample of the execution's delivery, or of the latest."""
    version = pipeline.version
    if version.dialect != MappedPipeline.dialect:
        raise Conflict("not_mapped", "This pipeline has no target data model.", "Edit it as a document.")
    delivery = execution.delivery if execution else queueing.latest_delivery(pipeline)
    draft = Draft(
        customer=pipeline.customer,
        pipeline=pipeline,
        document=version.document,
        delivery=None if delivery and delivery.expired_at else delivery,
        state={"edits": version.document},
        created_by=actor.name,
    )
    if execution and execution.version.sheets == version.sheets:
        draft.pending_fixes = execution.pending_fixes
    template = template_for(actor, pipeline.customer, pipeline.template_id, pipeline)
    return prepare(draft, Setup() if actor.is_staff else Setup(creates=[]), template, {})


def update(draft: Draft, **fields: Any) -> None:
    """Set fields of the document. None removes one."""
    draft.document = {name: value for name, value in (draft.document | fields).items() if value is not None}
    # Not the fields of the background check, which a worker may be writing.
    own = ["customer", "document", "setup", "state", "upload", "delivery", "pending_fixes", "updated_at"]
    draft.save(update_fields=own if draft.pk else None)


def forget_deleted(draft: Draft) -> None:
    """A connector or a model may be deleted while a draft rests. Its screen then asks again."""
    owner, fixed = draft.customer.as_actor, draft.parsed_setup.fixed
    usable: dict[str, QuerySet[Any]] = dict.fromkeys(CONNECTOR_FIELDS, Connector.objects.visible_to(owner))
    usable["tdmId"] = Tdm.objects.visible_to(owner)
    chosen = (name for name in usable if name in draft.document and name not in fixed)
    if gone := [name for name in chosen if not usable[name].filter(pk=draft.document[name]).exists()]:
        update(draft, **dict.fromkeys(gone))


def input_of(draft: Draft) -> Connector | None:
    usable = Connector.objects.visible_to(draft.customer.as_actor)
    return usable.filter(pk=draft.document.get("inputConnectorId")).first()


def is_fetched(draft: Draft) -> bool:
    connector = input_of(draft)
    return connector is not None and connector.is_fetched


def parsed(draft: Draft) -> MappedPipeline:
    """For previews, which need no input connector."""
    return MappedPipeline.parse({"inputConnectorId": "", "mappings": []} | draft.document)


def can_load_file(draft: Draft) -> bool:
    if draft.parsed_setup.loads_file == "never":
        return False
    if draft.delivery and draft.pipeline:
        return queueing.taken_by(draft.pipeline, draft.delivery) is None and not draft.pipeline.is_paused
    return bool(draft.upload) and not is_fetched(draft)


def can_fetch_now(draft: Draft) -> bool:
    is_paused = draft.pipeline is not None and draft.pipeline.is_paused
    return draft.parsed_setup.loads_file != "never" and is_fetched(draft) and not is_paused and not can_load_file(draft)


def save(actor: Actor, draft: Draft) -> Pipeline:
    if draft.pipeline and draft.pipeline.version.document != draft.state["edits"]:
        cause = "Somebody changed the pipeline while you were editing it."
        raise Conflict("edited_meanwhile", cause, "Cancel, and edit it again.")
    document = filled_in(actor, draft.document | {"customerId": draft.customer_id})
    accepted = {"scheduleConfig"} & {*draft.parsed_setup.fixed}
    pipeline = save_pipeline(actor, document, draft.pipeline, accepted=accepted)
    keep_from_draft(actor, draft, pipeline)
    return pipeline


@transaction.atomic
def finish(actor: Actor, draft: Draft, *, load_file: bool) -> tuple[Pipeline, Execution | None]:
    draft.lock()
    pipeline, execution = save(actor, draft), None
    loads = load_file or draft.parsed_setup.loads_file == "always"
    if loads and can_fetch_now(draft):
        execution = reviewing.run_now(actor, pipeline)
    elif loads and can_load_file(draft):
        fixes = draft.pending_fixes
        if draft.upload:
            # Only to this pipeline: the connector's others were not being set up, and may have loaded the file already.
            _, executions = deliver(actor, pipeline.input_connector, StoredFile(**draft.upload), pipeline, fixes=fixes)
            execution, draft.upload = next(iter(executions), None), None
        else:
            execution = queueing.enqueue(pipeline, draft.delivery, Execution.Trigger.RETRY, actor.name, fixes=fixes)
    draft.delete()
    return pipeline, execution
