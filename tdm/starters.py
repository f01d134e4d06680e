"""First drafts of a model's columns: from a sample, a database table or a JSON Schema."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl
from pydantic import TypeAdapter
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from config.core.destinations import MAX_NAME_BYTES, ExistingColumn
from config.core.errors import HeadraceError
from config.core.sources import TOTALS, native_mask
from config.core.storage_types import Storage
from tdm.columns import MAX_COLUMNS, Column, Columns, type_for_storage
from tdm.types.base import Cells
from tdm.types.guess import guess_type

ColumnJson = dict[str, Any]

_TYPE_OF_JSON = {"integer": "integer", "number": "decimal", "boolean": "boolean", "array": "json", "object": "json"}
_TYPE_OF_FORMAT = {
    "date": "date",
    "date-time": "datetime",
    "time": "time",
    "email": "email",
    "uri": "url",
    "uuid": "uuid",
}
_DEEPEST_NESTING = 5
_COLUMNS: TypeAdapter[list[Column]] = TypeAdapter(Columns)


def snake_name(label: str, fallback: str, most_bytes: int = MAX_NAME_BYTES) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    plain = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", spaced.casefold()))
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", plain))
    return "_".join(words).encode()[:most_bytes].decode(errors="ignore").rstrip("_") or fallback


def from_labels(labels: Iterable[str]) -> list[ColumnJson]:
    columns: dict[str, ColumnJson] = {}
    for label in labels:
        stem = snake_name(label, "column", MAX_NAME_BYTES - 5)
        candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
        key = next(key for key in candidates if key not in columns)
        columns[key] = {"key": key, "label": " ".join(label.split())[:200] or key, "type": "string"}
    return list(columns.values())


def from_sample(names: list[str], rows: pl.DataFrame) -> list[ColumnJson]:
    rows = rows.filter(rows[TOTALS].is_null()) if TOTALS in rows else rows
    types = [guess_type(Cells(rows[name], rows.get_column(native_mask(name), default=None))) for name in names]
    return [column | {"type": type} for column, type in zip(from_labels(names), types, strict=True)]


def from_table(columns: Mapping[str, ExistingColumn]) -> list[ColumnJson]:
    return [
        _filled(
            key=name,
            type=type_for_storage(column.storage),
            required=column.required,
            unique=column.unique,
            maxLength=column.max_length,
            scale=max(0, column.scale) if column.storage is Storage.DECIMAL and column.scale is not None else None,
        )
        for name, column in columns.items()
        if not column.is_generated
    ]


def from_json_schema(schema: Any) -> list[ColumnJson]:
    """Nested objects become columns with dotted labels, as they do when a JSON file is read."""
    try:
        resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
        found = dict(itertools.islice(_properties(schema, resolver, "", required=True), MAX_COLUMNS + 1))
    except Unresolvable as error:
        raise HeadraceError(
            "unusable_schema", f'The schema refers to "{error.ref}", which is not in it.', "Bundle it into one file."
        ) from None
    except (AttributeError, TypeError, ValueError, RecursionError):
        found = {}
    if not found:
        raise HeadraceError(
            "unusable_schema", "This is no JSON Schema of an object with properties.", "Choose another file."
        )
    return [named | column for named, column in zip(from_labels(found), found.values(), strict=True)]


def without_unusable(columns: list[ColumnJson]) -> tuple[list[ColumnJson], list[str]]:
    """One rule that a model cannot hold, such as a pattern that looks ahead, should not cost the whole draft."""
    kept, left_out = [], []
    for column in columns:
        usable = column
        if not _is_usable(column):
            usable = {name: column[name] for name in ("key", "type", "options") if name in column}
            for name, value in column.items():
                if _is_usable(usable | {name: value}):
                    usable[name] = value
                elif name not in usable:
                    left_out.append(f"{column['key']}: {name}")
        kept.append(usable)
    return kept, left_out


def _is_usable(column: ColumnJson) -> bool:
    try:
        _COLUMNS.validate_python([column])
    except ValueError:
        return False
    return True


def _properties(schema: Any, resolver: Any, prefix: str, *, required: bool) -> Iterator[tuple[str, ColumnJson]]:
    schema = _flattened(schema, resolver)
    if not prefix and "items" in schema:
        schema = _flattened(schema["items"], resolver)
    for name, part in schema.get("properties", {}).items():
        part = _flattened(part, resolver)
        is_required = required and name in schema.get("required", ()) and not part.get("nullable")
        if "properties" in part and prefix.count(".") < _DEEPEST_NESTING:
            yield from _properties(part, resolver, f"{prefix}{name}.", required=is_required)
        else:
            yield prefix + name, _column(part, required=is_required)


def _flattened(schema: Any, resolver: Any) -> dict[str, Any]:
    """With its reference, its allOf and an "or null" folded in."""
    if isinstance(schema, bool):
        return {}
    merged = dict(schema)
    parts = [resolver.lookup(merged.pop("$ref")).contents] if "$ref" in merged else []
    types = merged.pop("type", [])
    choices = [{"type": type} for type in types] if isinstance(types, list) else []
    choices += merged.pop("anyOf", []) + merged.pop("oneOf", [])
    real = [choice for choice in choices if choice != {"type": "null"}]
    merged |= _filled(type=types if isinstance(types, str) else None, nullable=len(real) < len(choices))
    for part in parts + merged.pop("allOf", []) + (real if len(real) == 1 else []):
        part = _flattened(part, resolver)
        properties = part.get("properties", {}) | merged.get("properties", {})
        merged = (
            part
            | merged
            | _filled(properties=properties or None, required=[*part.get("required", ()), *merged.get("required", ())])
        )
    return merged


def _column(schema: dict[str, Any], *, required: bool) -> ColumnJson:
    options = [str(value) for value in schema.get("enum", ()) if isinstance(value, str) and value.strip()]
    type = _TYPE_OF_JSON.get(schema.get("type", "")) or _TYPE_OF_FORMAT.get(schema.get("format", ""), "string")
    return _filled(
        label=schema.get("title") or None,
        description=schema.get("description", "")[:2000] or None,
        type="category" if options else type,
        options=options or None,
        required=required,
        default=schema.get("default") if type != "json" else None,
        min=schema.get("minimum"),
        max=schema.get("maximum"),
        **{name: schema.get(name) for name in ("pattern", "minLength", "maxLength")},
    )


def _filled(**values: Any) -> ColumnJson:
    return {
        name: value for name, value in values.items() if value is not None and (value is not False or name == "default")
    }
