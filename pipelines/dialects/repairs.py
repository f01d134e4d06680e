"""What accepted repairs leave in a document of any dialect."""

from typing import Annotated

from pydantic import AfterValidator, Field

from config.core.registry import unknown_name
from pipelines.engine.schema import SourceName
from tdm.types.base import column_types


def _known_spelling(name: str) -> str:
    known = list(dict.fromkeys(each for column_type in column_types.values() for each in column_type.spellings))
    if name not in known:
        raise ValueError(unknown_name("spelling", name, known))
    return name


RenamedColumns = Annotated[
    dict[SourceName, Annotated[list[SourceName], Field(max_length=100)]],
    Field(max_length=2000, description="By the name that the pipeline uses, other headers that a column may have."),
]
Formats = Annotated[
    dict[SourceName, Annotated[str, AfterValidator(_known_spelling)]],
    Field(max_length=2000, description="By column, how dates or numbers are written, whatever a step says."),
]
