"""The payload of `/v1/sdk/import-pipeline`."""

from pydantic import Field

from config.core.options import Name
from pipelines.dialects.base import Document, Resolver, Translation
from pipelines.dialects.imported.parts import ImportDestination, ImportSchedule, ImportSource, ImportStep, Part
from pipelines.dialects.imported.translator import PayloadTranslator


class ImportPayload(Part, Document):
    dialect = "import"

    description: str | None = Field(None, max_length=10_000)
    category: str | None = Field(None, max_length=200)
    domain: str | None = Field(None, max_length=200)
    tags: list[Name] = Field([], max_length=100)
    source: ImportSource | None = Field(None, description="Required unless the first step is a source.")
    destination: ImportDestination | None = Field(None, description="Required unless each load names its own.")
    steps: list[ImportStep] = Field(max_length=200)
    schedule: ImportSchedule | None = None

    @property
    def starts_with_source(self) -> bool:
        """Its first step stands for `source`, unless it is a second one: it joins, or names another connection."""
        if not self.steps or self.steps[0].type != "source":
            return False
        config, own = self.steps[0].config, self.source.connection_id if self.source else None
        return own is None or (config.get("connectionId") in (None, own) and "joinOn" not in config)

    def translate(self, resolver: Resolver) -> Translation:
        return PayloadTranslator(self, resolver).translation()
