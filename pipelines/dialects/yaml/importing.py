"""Storing a YAML file as a pipeline, or as a new version of the one with its name."""

from collections.abc import Mapping

from django.db import transaction

from config.access.actors import Actor
from config.access.customers import owner_for
from config.core.errors import Conflict
from pipelines.dialects.yaml.document import YamlPipeline
from pipelines.dialects.yaml.export import exported
from pipelines.dialects.yaml.outline import Outline
from pipelines.dialects.yaml.text import YamlText
from pipelines.models import Pipeline
from pipelines.saving import save_pipeline


@transaction.atomic
def import_yaml(
    actor: Actor, text: str, env: Mapping[str, str], customer_id: str | None = None, pipeline: Pipeline | None = None
) -> tuple[Pipeline, bool]:
    """Also says whether the pipeline is new."""
    customer = owner_for(actor, customer_id, pipeline)
    customer.lock()
    document = YamlPipeline.of(text, env, customer.id)
    namesakes = list(Pipeline.objects.editable_by(actor).filter(customer=customer, name=document.name)[:2])
    if not pipeline and namesakes[1:]:
        raise Conflict("name_taken", f'Several pipelines are named "{document.name}".', "Rename all but one.")
    if known := pipeline or next(iter(namesakes), None):
        # Its own export leaves a pipeline in the wizard, with its model and its template.
        if not env and text == exported(known):
            return known, False
        return save_pipeline(actor, document, known), False
    pipeline = save_pipeline(actor, document)
    pipeline.pinned_formats = Outline.parse(YamlText(text).data).pinned_formats
    pipeline.save()
    return pipeline, True
