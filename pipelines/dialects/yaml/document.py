"""A YAML file as a stored pipeline's document."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import Field

from config.core.errors import Invalid
from connectors.formats.base import ReadOptions as FileOptions
from pipelines.dialects.base import Document, Resolver, Translation
from pipelines.dialects.yaml.graph import Graph
from pipelines.dialects.yaml.places import Places
from pipelines.dialects.yaml.text import YamlText
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.steps.read import ReadOptions
from pipelines.schedules import Schedule

_REPAIRS = ("renamed_columns", "formats", "file_options")


class YamlPipeline(Document):
    """Its name, schedule, threshold, guards, variables and repairs are copied from the text, and can then change."""

    dialect = "yaml"

    text: str
    env: dict[str, str] = Field({}, description="What the request gave, as far as the text uses it.")
    schedule_config: Schedule | None = None

    @classmethod
    def of(cls, text: str, env: Mapping[str, str], customer_id: str | None = None) -> Self:
        outline = Graph(YamlText(text), env).outline
        threshold = {"errorThreshold": outline.error_threshold}
        copied = {
            "scheduleConfig": outline.schedule,
            "errorConfig": threshold,
            "variables": outline.variables,
            "guards": outline.guards,
        }
        repairs = {
            "renamedColumns": outline.renamed_columns,
            "formats": outline.formats,
            "fileOptions": outline.file_options,
        }
        return cls.parse({"name": outline.name, "customerId": customer_id, "text": text, "env": env} | copied | repairs)

    @property
    def settings(self) -> dict[str, Any]:
        """As they stand in a file."""
        return settings_of(self.as_json())

    def translate(self, resolver: Resolver) -> Translation:
        repairs = {name: value for name, value in self.settings.items() if name in _REPAIRS}
        is_new = self.text != resolver.previous.get("text")
        if is_new and self.settings != repairs | self.of(self.text, self.env).settings:
            raise Invalid.at("text", "This text has another name, schedule, threshold, guards or variables. Import it.")
        graph = Graph(YamlText(self.text), self.env)
        definition = self.repaired(graph.definition(Places(resolver), self.error_threshold))
        source, *_ = definition.options_of(ReadOptions).values()
        output, *_ = definition.options_of(LoadOptions).values()
        document = self.as_json() | {"env": {name: self.env[name] for name in sorted(graph.used_env & self.env.keys())}}
        document.pop("customerId", None)
        connectors = resolver.connectors
        if (first := connectors[source.connector]).direction != "input":
            fix = f'Create one that is named "{first}" too.'
            raise Invalid.at(
                "steps", f"The first step that reads brings the deliveries, and needs an input connector. {fix}"
            )
        return Translation(definition, document, first, connectors[output.connector], self.schedule_config)


def settings_of(document: Mapping[str, Any]) -> dict[str, Any]:
    """Of a stored document of any dialect, without those that are not set."""
    settings = {
        "name": document["name"],
        "schedule": document.get("scheduleConfig"),
        "error_threshold": (document.get("errorConfig") or {}).get("errorThreshold"),
        "guards": {name: False for name, is_on in (document.get("guards") or {}).items() if not is_on},
        "variables": document.get("variables"),
        "renamed_columns": document.get("renamedColumns"),
        "formats": document.get("formats"),
        "file_options": FileOptions.parse(document.get("fileOptions") or {}).model_dump(exclude_defaults=True),
    }
    return {name: value for name, value in settings.items() if value}
