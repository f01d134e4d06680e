"""JSON as a schema sees it: a struct has the fields that it names, and no others."""

from typing import Annotated

import msgspec
import polars as pl
from pydantic import AfterValidator
from sqlglot import exp

from pipelines.engine.sql.syntax import parse_type, written

Shape = Annotated[str, AfterValidator(lambda type: written(parse_type(type)))]
_NULL = msgspec.Raw(b"null")


def has_struct(type: exp.DataType) -> bool:
    return any(part.is_type("struct") for part in type.find_all(exp.DataType))


def shaped(cells: pl.Series, shape: str) -> pl.Series:
    """A list that the schema leaves out would otherwise multiply the rows when they are flattened."""
    type = parse_type(shape)
    texts = [cell and bytes(_shaped(msgspec.Raw(cell), type)).decode() for cell in cells.to_list()]
    return pl.Series(cells.name, texts, pl.String)


def _shaped(value: msgspec.Raw, type: exp.DataType | None) -> msgspec.Raw:
    parts: object
    try:
        if type and type.this is exp.DataType.Type.STRUCT:
            fields = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
            parts = {
                each.name: _shaped(fields.get(each.name, _NULL), each.args.get("kind")) for each in type.expressions
            }
        elif type and type.this is exp.DataType.Type.ARRAY and type.expressions:
            parts = [_shaped(item, type.expressions[0]) for item in msgspec.json.decode(value, type=list[msgspec.Raw])]
        else:
            return value
    except msgspec.DecodeError:  # Null, or a value of another kind.
        return value
    return msgspec.Raw(msgspec.json.encode(parts))
