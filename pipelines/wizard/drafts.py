"""Starting a draft, and turning it into a pipeline."""

from typing import Any

from django.db import transaction

from config.access.actors import Actor
from config.access.models import Customer
from config.core.errors import Conflict
from pipelines.deliveries import StoredFile, deliver
from pipelines.dialects.mapped import MappedPipeline
from pipelines.executions import queueing
from pipelines.models import Delivery, Draft, Execution, Pipeline
from pipelines.saving import save_pipeline


def start(actor: Actor, customer: Customer, document: dict[str, Any] | None = None) -> Draft:
    return Draft.unscoped.create(customer=customer, document=document or {}, created_by=actor.name)


def start_editing(actor: Actor, pipeline: Pipeline, delivery: Delivery | None = None) -> Draft:
    """On a sample of the given delivery, or of the latest."""
    if pipeline.version.dialect != MappedPipeline.dialect:
        raise Conflict("not_mapped", "This pipeline has no target data model.", "Edit it as a document.")
    return Draft.unscoped.create(
        customer=pipeline.customer,
        pipeline=pipeline,
        document=pipeline.version.document,
        delivery=delivery or queueing.latest_delivery(pipeline),
        state={"edits": pipeline.version.document},
        created_by=actor.name,
    )


def update(draft: Draft, **fields: Any) -> None:
    """Set fields of the document. None removes one."""
    draft.document = {name: value for name, value in (draft.document | fields).items() if value is not None}
    draft.save()


def can_load_sample(draft: Draft) -> bool:
    if draft.delivery and draft.pipeline:
        return queueing.taken_by(draft.pipeline, draft.delivery) is None and not draft.pipeline.is_paused
    return bool(draft.upload)


@transaction.atomic
def finish(actor: Actor, draft: Draft, *, load_sample: bool) -> tuple[Pipeline, Execution | None]:
    draft.lock()
    if draft.pipeline and draft.pipeline.version.document != draft.state["edits"]:
        cause = "Somebody changed the pipeline while you were editing it."
        raise Conflict("edited_meanwhile", cause, "Cancel, and edit it again.")
    document = MappedPipeline.parse(draft.document | {"customerId": draft.customer_id})
    pipeline, execution = save_pipeline(actor, document, draft.pipeline), None
    if load_sample and can_load_sample(draft):
        if draft.upload:
            # Only to this pipeline: the connector's others were not being set up, and may have loaded the file already.
            _, executions = deliver(actor, pipeline.input_connector, StoredFile(**draft.upload), only_to=pipeline)
            execution, draft.upload = next(iter(executions), None), None
        else:
            execution = queueing.enqueue(pipeline, draft.delivery, Execution.Trigger.RETRY, actor.name)
    draft.delete()
    return pipeline, execution
