"""A load or a stage of the import format as a load step."""

from config.core.errors import Invalid
from connectors.models import Connector
from pipelines.dialects.base import DEFAULT_CUSTOMER_COLUMN, Resolver
from pipelines.dialects.imported.parts import LoadConfig, StageConfig
from pipelines.engine.load_settings import LoadOptions, LoadSettings


def load_of(
    resolver: Resolver, connector: Connector, config: StageConfig | LoadConfig, default_schema: str | None
) -> LoadOptions:
    """The paths of its faults start inside the config."""
    is_stage = isinstance(config, StageConfig)
    given = {"mode": "replace"} if is_stage else config.model_dump(include=set(LoadSettings.model_fields))
    settings = LoadSettings.parse(given)
    if connector.shared and not resolver.actor.is_staff:
        raise Invalid.at("tableName", "On a shared output connector, only staff choose the table and the mode.")
    if settings.customer_column and not connector.shared:
        raise Invalid.at("customerColumn", "This applies only to a shared output connector.")
    settings = settings.within(connector.kind_class.modes)
    settled = {
        "connector": connector.id,
        "schemaName": config.schema_name or default_schema,
        "tableName": config.table_name,
        "mode": settings.mode or ("upsert" if settings.key_fields else "append"),
        "customerColumn": (settings.customer_column or DEFAULT_CUSTOMER_COLUMN) if connector.shared else None,
        "options": resolver.output_options(connector, settings.options, "options"),
        "isStage": is_stage,
    }
    return LoadOptions.parse(settings.as_json() | settled)
