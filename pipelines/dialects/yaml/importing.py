"""Storing a YAML file as a pipeline, or as a new version of the one with its name."""

from collections.abc import Mapping

from config.access.actors import Actor
from config.access.customers import owner_for
from pipelines.dialects.yaml.document import YamlPipeline
from pipelines.dialects.yaml.export import exported
from pipelines.dialects.yaml.outline import Outline
from pipelines.dialects.yaml.text import YamlText
from pipelines.drift.keeping import deploy
from pipelines.models import Pipeline
from pipelines.saving import checked_against_tables, pipeline_named, save_pipeline


def import_yaml(
    actor: Actor, text: str, env: Mapping[str, str], customer_id: str | None = None, pipeline: Pipeline | None = None
) -> tuple[Pipeline, bool]:
    """Also says whether the pipeline is new."""
    known, customer = pipeline, owner_for(actor, customer_id, pipeline)
    document = YamlPipeline.of(text, env, customer.id)

    def save() -> Pipeline:
        nonlocal known
        known = Pipeline.unscoped.get(pk=pipeline.pk) if pipeline else pipeline_named(actor, document.name, customer.id)
        # Its own export leaves a pipeline in the wizard, with its model and its template.
        if known and not env and text == exported(known):
            return known
        # An editor has shown the repairs, so a text that comes back without one means it.
        saved = (save_pipeline if pipeline else deploy)(actor, document, known)
        if not known:
            saved.pinned_formats = Outline.parse(YamlText(text).data).pinned_formats
            saved.save()
        return saved

    saved = checked_against_tables(actor, save)
    return saved, known is None
