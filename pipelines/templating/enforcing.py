"""What a template fixes, and how it binds the pipelines that are made from it."""

from typing import Annotated, Any

from django.db import transaction
from pydantic import AfterValidator, Field

from config.access.actors import Actor
from config.access.customers import owner_for
from config.access.models import DEFAULT_CUSTOMER, Customer
from config.core.errors import Fault, Forbidden, Invalid
from config.core.options import Name, Options
from connectors.formats.base import ReadOptions
from connectors.kinds.base import kinds
from connectors.saving import ConnectorDocument, save_connector
from pipelines.dialects.base import Document, ErrorConfig, Guards, Resolver
from pipelines.dialects.mapped import Destination, MappedPipeline, Mapping, RowFilter
from pipelines.models import Pipeline, Template
from pipelines.schedules import Schedule
from pipelines.variables import Variables


class PipelineParts(Options):
    """Any of a pipeline's fields."""

    input_connector_id: str | None = None
    output_connector_id: str | None = None
    tdm_id: str | None = None
    mappings: list[Mapping] | None = None
    filters: list[RowFilter] | None = None
    source: dict[str, Any] | None = None
    variables: Variables | None = None
    file_options: ReadOptions | None = None
    destination: Destination | None = None
    error_config: ErrorConfig | None = None
    guards: Guards | None = None
    schedule_config: Schedule | None = None
    developer_mode: bool | None = None


class TemplateDocument(PipelineParts):
    name: Name = Field(title="Name")
    customer_id: str | None = None
    shared: bool = Field(False, title="Shared", description="Every customer can use it.")
    pipeline_name: Name | None = Field(None, title="Pipeline name")
    input_kind: Annotated[str, AfterValidator(kinds.known)] | None = Field(
        None, description="Each pipeline gets an input connector of this kind, of its own."
    )


def fixed_fields(template: Template | None) -> dict[str, Any]:
    """As they stand in a pipeline's document."""
    fixed = dict(template.fixed) if template else {}
    fixed.pop("inputKind", None)
    return {"name" if name == "pipelineName" else name: value for name, value in fixed.items()}


def require_own_template(actor: Actor, pipeline: Pipeline) -> None:
    if actor.template_id not in (None, pipeline.template_id):
        raise Forbidden("other_template", "This pipeline was not made from your template, so you cannot change it.")


def template_for(actor: Actor, customer: Customer, wanted: object, pipeline: Pipeline | None = None) -> Template | None:
    """The one that binds a pipeline. Only staff can take a pipeline out of its template."""
    had = pipeline.template_id if pipeline else None
    if pipeline:
        require_own_template(actor, pipeline)
    bound = actor.template_id or (None if actor.is_staff else had)
    if bound and wanted not in (None, bound):
        raise Invalid.at("templateId", f'The template must be "{bound}".')
    if (id := bound or wanted) is None:
        return None
    template = Template.objects.visible_to(customer.as_actor).filter(pk=str(id)).first()
    if template is None:
        raise Invalid.at(
            "templateId", f'The customer "{customer}" has no template "{id}", and none is shared under that id.'
        )
    return template


@transaction.atomic
def filled_in(actor: Actor, data: dict[str, Any]) -> MappedPipeline:
    """A new pipeline's document, with what its template provides."""
    customer_id = data.get("customerId")
    customer = owner_for(actor, None if customer_id is None else str(customer_id))
    if template := template_for(actor, customer, data.get("templateId")):
        data = {"name": template.name} | fixed_fields(template) | {"templateId": template.id} | data
        if "inputKind" in template.fixed and "inputConnectorId" not in data:
            name = f"{str(data['name'])[:150]}: input"
            own = {"name": name, "direction": "input", "kind": template.fixed["inputKind"], "customerId": customer.id}
            data["inputConnectorId"] = save_connector(actor, ConnectorDocument.parse(own)).id
    return MappedPipeline.parse(data)


def enforce(template: Template, document: Document, resolver: Resolver) -> None:
    if not isinstance(document, MappedPipeline) or document.template_id != template.id:
        raise Invalid.at("templateId", f'The pipeline must stay with the template "{template}".')
    fixed = fixed_fields(template)
    wanted, given = MappedPipeline.parse(document.as_written() | fixed).as_json(), document.as_json()
    faults = [
        Fault(name, f'The template "{template}" fixes this.') for name in fixed if wanted.get(name) != given.get(name)
    ]
    kind = template.fixed.get("inputKind")
    if kind and resolver.connector(document.input_connector_id, "input", "inputConnectorId").kind != kind:
        faults.append(Fault("inputConnectorId", f'The template "{template}" takes only a "{kind}" connector.'))
    output = resolver.connector(document.output_connector_id, "output", "outputConnectorId")
    if output.shared and template.customer_id != DEFAULT_CUSTOMER:
        # The customer can edit this template, and staff who save the pipeline never see what it fixes.
        if "destination" in fixed:
            faults.append(Fault("destination", "On a shared output connector, only a shared template names the table."))
        if template.tdm and not template.tdm.shared:
            faults.append(Fault("tdmId", "A shared output connector takes only a shared model."))
    if faults:
        raise Invalid(*faults)
    resolver.destination_is_trusted = template.shared and {"destination", "outputConnectorId"} <= fixed.keys()
    resolver.variables_are_trusted = template.shared and "variables" in fixed
