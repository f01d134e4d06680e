"""What the host page passes to `Headrace.createPipeline`. The host is not trusted: its token is."""

import hashlib
from typing import Any, Literal

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from config.access.actors import Actor
from config.access.customers import owner_for
from config.core.errors import Fault, Invalid
from config.core.options import Name, Options
from pipelines.dialects.base import ErrorConfig, Guards, Resolver
from pipelines.dialects.mapped import Destination
from pipelines.models import Draft, Template
from pipelines.samples import DEFAULT_SAMPLE_SIZE, MAX_SAMPLE_SIZE
from pipelines.schedules import Schedule
from pipelines.templating.enforcing import PipelineParts, fixed_fields, template_for
from pipelines.templating.fixed_parts import check_fixed_parts
from pipelines.variables import Variables
from pipelines.wizard import drafts
from pipelines.wizard.setup import Setup


class Configuration(Options):
    developer_mode: bool | None = None
    name: Name | None = None
    tdm_id: str | None = None
    input_connector_id: str | None = None
    output_connector_id: str | None = None
    source: dict[str, Any] | None = None
    variables: Variables | None = None
    destination: Destination | None = None
    error_config: ErrorConfig | None = None
    guards: Guards | None = None
    schedule_config: Schedule | None = None


class Settings(Options):
    language: Literal["en"] = "en"
    allow_tdm_creation: bool = False
    allow_input_connector_creation: bool = False
    allow_output_connector_creation: bool = False
    run_pipeline_on_creation: bool = False
    sample_size: int | None = Field(DEFAULT_SAMPLE_SIZE, ge=1)

    def as_setup(self) -> Setup:
        allowed = {
            "input": self.allow_input_connector_creation,
            "output": self.allow_output_connector_creation,
            "tdm": self.allow_tdm_creation,
        }
        return Setup.parse(
            {
                "creates": [name for name in allowed if allowed[name]],
                "sampleSize": min(self.sample_size or MAX_SAMPLE_SIZE, MAX_SAMPLE_SIZE),
                "loadsFile": "always" if self.run_pipeline_on_creation else "never",
            }
        )


class HostOptions(Options):
    template_id: str | None = None
    pipeline_id: str | None = None
    execution_id: str | None = None
    configuration: Configuration = Configuration()
    settings: Settings = Settings()


@transaction.atomic
def open_draft(actor: Actor, options: HostOptions) -> Draft:
    """The draft that this person left with the same options, or a new one."""
    customer = owner_for(actor, None)
    template = template_for(actor, customer, options.template_id)
    configured = options.configuration.as_json()
    _check(options.configuration, template, Resolver(actor, customer))
    # Without the schedule, which a host may well compute from the present time.
    lasting = options.configuration.model_dump_json(exclude={"schedule_config"})
    fingerprint = hashlib.sha256(f"{template and template.id} {lasting}".encode()).hexdigest()
    setup = options.settings.as_setup().model_copy(update={"fingerprint": fingerprint})
    earlier = Draft.objects.editable_by(actor).filter(created_by=actor.name, setup__fingerprint=fingerprint)
    draft = earlier.order_by("-updated_at").first() or Draft(customer=customer, created_by=actor.name)
    return drafts.prepare(draft, setup, template, configured)


def _check(configuration: Configuration, template: Template | None, resolver: Resolver) -> None:
    by_template, kind = fixed_fields(template), template.fixed.get("inputKind") if template else None
    fixed = PipelineParts.parse({name: value for name, value in by_template.items() if name != "name"}).as_json()
    fixed |= {"name": by_template["name"]} if "name" in by_template else {}
    if clashes := [name for name, value in configuration.as_json().items() if fixed.get(name, value) != value]:
        raise Invalid(*(Fault(f"configuration.{name}", "The template fixes this otherwise.") for name in clashes))
    try:
        if source := configuration.input_connector_id or fixed.get("inputConnectorId"):
            kind = resolver.connector(source, "input", "inputConnectorId").kind
        output = configuration.output_connector_id or fixed.get("outputConnectorId")
        connector = resolver.connector(output, "output", "outputConnectorId") if output else None
        tdm_id = configuration.tdm_id or fixed.get("tdmId")
        if tdm_id and not resolver.tdm(tdm_id, "tdmId").shared and connector and connector.shared:
            raise Invalid.at("tdmId", "A shared output connector takes only a shared model.")
        if configuration.source is not None and not kind:
            raise Invalid.at("source", "Give an inputConnectorId too, or a template with an inputKind.")
        if configuration.destination and "destination" not in fixed and (not connector or connector.shared):
            raise Invalid.at("destination", "This needs an outputConnectorId of the customer's own.")
        parts = {name: value for name, value in (fixed | configuration.as_json()).items() if name != "name"}
        check_fixed_parts(PipelineParts.parse(parts), kind, connector.kind if connector else None)
        if configuration.schedule_config and "scheduleConfig" not in fixed:
            configuration.schedule_config.refuse_past(timezone.now(), "scheduleConfig")
    except Invalid as error:
        raise error.under("configuration") from None
