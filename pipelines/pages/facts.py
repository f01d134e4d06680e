"""A pipeline's settings in a line each."""

from pipelines.engine.load_settings import LoadOptions
from pipelines.models import Pipeline

_MAIN_FIELDS = ("endpoint", "path", "schemaName", "tableName", "query", "sender", "subject", "recipients")


def _gist(settings: dict[str, object] | None) -> str:
    values = ((settings or {}).get(name) for name in _MAIN_FIELDS)
    return " · ".join(", ".join(value) if isinstance(value, list) else str(value) for value in values if value)[:300]


def asked(pipeline: Pipeline) -> str:
    return _gist(pipeline.version.first_read.request)


def written(load: LoadOptions) -> tuple[str, str]:
    """Where, and how."""
    if load.options is not None:
        return _gist(load.options) or load.table_name, ""
    how = "stage" if load.is_stage else load.mode.replace("_", " ")
    by = load.key_fields if load.mode in ("upsert", "sync") else [load.window_column] if load.window_column else []
    return ".".join(filter(None, [load.schema_name, load.table_name])), f"{how} by {', '.join(by)}" if by else how


def started_by(pipeline: Pipeline) -> str:
    if schedule := pipeline.parsed_schedule:
        return str(schedule)
    return "On request" if pipeline.input_connector.is_fetched else "On each delivery"
