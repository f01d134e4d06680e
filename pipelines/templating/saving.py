"""The one way in which templates are saved and deleted."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from config.access.actors import Actor
from config.access.customers import owner_for, set_shared
from config.core.errors import Conflict, Invalid
from config.core.registry import unknown_name
from config.core.words import quoted
from connectors.kinds.base import kinds
from pipelines.dialects.base import Resolver
from pipelines.dialects.mapped import default_table_name
from pipelines.models import Template
from pipelines.saving import follow_change
from pipelines.templating.enforcing import TemplateDocument
from pipelines.templating.fixed_parts import check_fixed_parts


def document_of(template: Template) -> dict[str, Any]:
    return {"name": template.name, "shared": template.shared, "customerId": template.customer_id, **template.fixed}


@transaction.atomic
def save_template(actor: Actor, document: TemplateDocument, template: Template | None = None) -> Template:
    customer = owner_for(actor, document.customer_id, template)
    template = template or Template(id=Template.new_id(), customer=customer)
    set_shared(actor, template, document.shared)
    _link(template, document, Resolver(actor, customer))
    before = template.fixed
    template.name, template.fixed = document.name, _fixed(template, document)
    if document.schedule_config and template.fixed["scheduleConfig"] != before.get("scheduleConfig"):
        document.schedule_config.refuse_past(timezone.now(), "scheduleConfig")
    template.save()
    if before != template.fixed:
        follow_change(actor, template.pipelines.all())
    return template


def delete_template(template: Template) -> None:
    if users := list(template.pipelines.values_list("name", flat=True)):
        raise Conflict("in_use", f"The template is used by {quoted(users)}.", "Change or delete those pipelines first.")
    template.delete()


def _link(template: Template, document: TemplateDocument, resolver: Resolver) -> None:
    if document.input_connector_id and (template.shared or document.input_kind):
        message = "Inputs are never shared. Give an inputKind instead, and each pipeline gets a connector of its own."
        raise Invalid.at("inputConnectorId", message)
    if document.input_kind and "input" not in kinds[document.input_kind].directions:
        raise Invalid.at("inputKind", f'A "{document.input_kind}" connector cannot be an input.')
    source, output, tdm = document.input_connector_id, document.output_connector_id, document.tdm_id
    template.input_connector = resolver.connector(source, "input", "inputConnectorId") if source else None
    template.output_connector = resolver.connector(output, "output", "outputConnectorId") if output else None
    template.tdm = resolver.tdm(tdm, "tdmId") if tdm else None
    for path, part in (("outputConnectorId", template.output_connector), ("tdmId", template.tdm)):
        if template.shared and part and not part.shared:
            raise Invalid.at(path, f'"{part}" must be shared too, or customers could not use the template.')
    input_kind = template.input_connector.kind if template.input_connector else document.input_kind
    check_fixed_parts(document, input_kind, template.output_connector.kind if template.output_connector else None)


def _fixed(template: Template, document: TemplateDocument) -> dict[str, Any]:
    own = {"name", "shared", "customer_id"}
    fixed = document.model_dump(mode="json", exclude=own, exclude_unset=True, exclude_none=True)
    destination, keys = document.destination, [column["key"] for column in template.tdm.columns] if template.tdm else []
    if not template.tdm and (document.mappings is not None or (destination and destination.key_fields)):
        raise Invalid.at("tdmId", "Mappings and key fields need a model.")
    named = {f"mappings[{index}].target": mapping.target for index, mapping in enumerate(document.mappings or ())}
    named |= {
        f"destination.keyFields[{i}]": key for i, key in enumerate((destination and destination.key_fields) or ())
    }
    for path, key in named.items():
        if key not in keys:
            raise Invalid.at(path, unknown_name("model column", key, keys))
    if destination and not destination.table_name:
        if not template.tdm:
            raise Invalid.at("destination.tableName", "Name the table, or choose a model to name it after.")
        fixed["destination"]["tableName"] = default_table_name(template.tdm)
    return fixed
