"""From whom a message goes, to whom, and under which words. No value can start a header of its own."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from config.core.destinations import OUTPUT_VARIABLES, Target
from config.core.errors import HeadraceError
from config.core.options import Options
from config.core.placeholders import PLACEHOLDER, fill
from connectors.kinds.mail.servers import MailServer, Security
from connectors.writing.formats import known_format
from connectors.writing.transaction import FilePlan

_ADDRESS = re.compile(r"(?!.*=\?)[A-Za-z0-9!#$%&'*+/=?^_`{|}~.-]+@[A-Za-z0-9.-]+")


def _address(text: str) -> str:
    if not _ADDRESS.fullmatch(text):
        raise ValueError("Write one address in ASCII and without a name, such as ada@example.com")
    return text


def _address_with_variables(text: str) -> str:
    if not PLACEHOLDER.search(_one_line(text)):
        _address(text)
    return text


def _one_line(text: str) -> str:
    # An encoded word is decoded on the way into a header, and could hold a line break.
    if re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|=\?.*\?.*\?", text):
        raise ValueError("This must be one line of plain text")
    return text


Address = Annotated[str, Field(max_length=254), AfterValidator(_address)]
Line = Annotated[str, Field(max_length=500), AfterValidator(_one_line)]


class SmtpConfig(MailServer):
    port: int = Field(587, title="Port", ge=1, le=65535)
    security: Security = Field("starttls", title="Encryption", description="Port 587 takes starttls, and 465 tls.")
    sender: Address = Field(title="From", examples=["data@example.com"])
    to: list[Address] = Field([], max_length=50, title="To", description="For pipelines that name no recipients.")
    max_megabytes: float = Field(
        18,
        gt=0,
        le=50,
        title="Largest attachment in MB",
        description="A message is a third larger than its attachment, and most servers take 25 MB.",
        json_schema_extra={"advanced": True},
    )


class MailOutput(Options):
    to: list[Annotated[str, Field(max_length=254), AfterValidator(_address_with_variables)]] = Field(
        [], max_length=50, title="To", description="The connector's recipients if none is named."
    )
    subject: Line = Field("{{table}}", title="Subject")
    file_name: Annotated[Line, AfterValidator(known_format)] = Field(
        "{{table}}.csv", title="Attachment's name", description="End it in .csv, .xlsx, .jsonl or .parquet."
    )
    text: str = Field(
        "",
        max_length=10_000,
        title="Text",
        description="The number of rows if not set.",
        json_schema_extra={"multiline": True},
    )
    for_spreadsheets: bool = Field(
        True,
        title="People will open the CSV file in a spreadsheet",
        description="Marks it as UTF-8 for Excel, and puts an apostrophe before text that would run as a formula.",
    )


def plan(config: SmtpConfig, target: Target) -> FilePlan:
    options = filled_options(config, target)
    return FilePlan(options.file_name, options.for_spreadsheets)


def filled_options(config: SmtpConfig, target: Target) -> MailOutput:
    options, variables = MailOutput.parse(target.options), target.variables
    if target.owner and set(PLACEHOLDER.findall(" ".join(options.to))) - set(OUTPUT_VARIABLES):
        cause = "Through a shared connector, a recipient cannot come from a variable, which the customer may set."
        raise HeadraceError("recipient_refused", cause, "Write the address out. It may hold {{customer}}.")
    try:
        filled = {
            "to": [_address(fill(address, variables)) for address in options.to] or config.to,
            "subject": _one_line(fill(options.subject, variables)),
            "file_name": re.sub(r'[/\\:*?"<>|]', "-", _one_line(fill(options.file_name, variables))),
            "text": fill(options.text, variables),
        }
    except ValueError as error:
        cause = "A variable does not suit the recipient, subject or file name in which it stands."
        raise HeadraceError("variable_unfit", cause, f"{error}.") from None
    if not filled["to"]:
        raise HeadraceError("recipient_missing", "The message has no recipient.", "Name one in the pipeline.")
    return options.model_copy(update=filled)
