"""What a pipeline asks of an API, and where it posts to one."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from config.core.options import Options
from connectors.kinds.http.config import ADVANCED, Headers, Value


class _Paging(Options):
    send_in: Literal["query", "body"] = Field("query", title="Sent in", description="In a body, a name can be a path.")
    size_parameter: str | None = Field(None, title="Parameter for the page size")
    size: int | None = Field(None, ge=1, title="Page size")
    has_more_path: str | None = Field(None, title="Field that says whether more follows")


class TokenPaging(_Paging):
    type: Literal["token"] = Field(title="A token in each reply")
    token_path: str = Field(title="Field with the next token")
    parameter: str = Field(title="Parameter that takes it")


class NumberPaging(_Paging):
    type: Literal["page"] = Field(title="Page numbers")
    parameter: str = Field("page", title="Parameter for the page")
    first: int = Field(1, ge=0, title="First page")
    total_path: str | None = Field(None, title="Field with the number of records")
    total_pages_path: str | None = Field(None, title="Field with the number of pages")


class OffsetPaging(_Paging):
    type: Literal["offset"] = Field(title="An offset")
    parameter: str = Field("offset", title="Parameter for the offset")
    first: int = Field(0, ge=0, title="First offset")
    total_path: str | None = Field(None, title="Field with the number of records")


class NextLinkPaging(_Paging):
    type: Literal["nextLink"] = Field(title="A link in each reply")
    link_path: str = Field("next", title="Field with the next link")


class LinkHeaderPaging(_Paging):
    type: Literal["linkHeader"] = Field(title="The Link header")


Paging = Annotated[
    TokenPaging | NumberPaging | OffsetPaging | NextLinkPaging | LinkHeaderPaging, Field(discriminator="type")
]


class HttpRequest(Options):
    operation_id: str | None = Field(None, description="The operation of the API's description that it was made from.")
    endpoint: str = Field("", title="Path", description="Below the connector's base address, such as /v1/orders.")
    method: Literal["GET", "POST"] = Field("GET", title="Method")
    path_parameters: dict[str, Value] = Field({}, title="Path parameters", description="For each {name} in the path.")
    parameters: dict[str, Value | list[Value]] = Field({}, title="Query parameters")
    headers: Headers = Field({}, title="Headers")
    body: JsonValue = Field(None, title="JSON body")
    form: dict[str, Value | list[Value]] = Field(
        {}, title="Form body", description="In place of the JSON body.", json_schema_extra=ADVANCED
    )
    records_path: str | None = Field(None, title="Field with the records", description="Found if not set.")
    records_optional: bool = Field(
        False, title="The API leaves that field out when there are no records", json_schema_extra=ADVANCED
    )
    paging: Paging | None = Field(None, title="Paging")
    most_pages: int | None = Field(None, ge=1, title="Stop after this many pages", json_schema_extra=ADVANCED)
    whole_pages: bool = Field(
        False,
        title="Take each page as one record",
        description='Its text is in "response".',
        json_schema_extra=ADVANCED,
    )

    @model_validator(mode="after")
    def _body_needs_post(self) -> Self:
        if self.method == "GET" and self.paging and self.paging.send_in == "body":
            raise ValueError("Paging can be sent in the body only with the method POST")
        if self.form and (self.method == "GET" or self.body is not None):
            raise ValueError("A form can be sent only with the method POST, and without a JSON body")
        return self


class HttpOutput(Options):
    endpoint: str = Field(
        "", title="Path", description="Below the connector's base address.", examples=["/imports/{{table}}"]
    )
    method: Literal["POST", "PUT"] = Field("POST", title="Method", json_schema_extra=ADVANCED)
    headers: Headers = Field({}, title="Headers", json_schema_extra=ADVANCED)
    batch_size: int = Field(500, ge=1, le=10_000, title="Rows in a batch")
