"""A description as REST shows it."""

from typing import Any, Self

from pydantic import Field

from config.core.options import Options
from connectors.openapi.operations import Description, Operation
from connectors.openapi.proposals import propose


class DescriptionAddress(Options):
    url: str = Field(max_length=2000, description="Whole, or a path on the connector's server.")


class DescriptionResource(Options):
    title: str
    operation_count: int

    @classmethod
    def of(cls, description: Description) -> Self:
        return cls(title=description.title, operation_count=len(description.operations))


class ParameterResource(Options):
    name: str
    place: str = Field(alias="in", description="path, query or header.")
    required: bool
    type: str
    description: str


class OperationResource(Options):
    operation_id: str
    method: str
    path: str
    summary: str
    may_write: bool = Field(description="A POST that does not look like a search.")
    parameters: list[ParameterResource]
    source: dict[str, Any] = Field(description="For a pipeline. An empty `paging` must be filled in, or set to null.")
    paging_doubt: str | None = Field(description="Why the proposed paging needs a look.")

    @classmethod
    def of(cls, operation: Operation, base_url: str) -> Self:
        proposal = propose(operation, base_url)
        parameters = [
            {
                "name": p.name,
                "in": p.place,
                "required": p.is_required,
                "type": p.schema.type,
                "description": p.description,
            }
            for p in operation.parameters
        ]
        own = {name: getattr(operation, name) for name in ("method", "path", "summary", "may_write")}
        proposed = {"source": proposal.request, "paging_doubt": proposal.paging_doubt or None}
        return cls.model_validate(own | proposed | {"operation_id": operation.id, "parameters": parameters})


class Operations(Options):
    results: list[OperationResource]
    next: None = None

    @classmethod
    def of(cls, description: Description, base_url: str, words: str) -> Self:
        wanted = words.lower().split()
        found = (one for one in description.operations.values() if all(word in one.words for word in wanted))
        return cls(results=[OperationResource.of(operation, base_url) for operation in found])
