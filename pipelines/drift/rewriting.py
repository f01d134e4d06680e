"""A pipeline's document with a repair in it."""

from collections.abc import Mapping
from typing import Any

from sqlglot import exp

from pipelines.dialects.mapped import MappedPipeline, fixes_columns
from pipelines.engine.formulas.syntax import is_own_value, parse
from pipelines.engine.renaming import squeezed, with_rename
from pipelines.models import Pipeline
from tdm.types.base import column_types

_NAMING_COLUMNS = ("mappings", "filters")
_IN_A_FORMULA = " (in a formula)"


def repaired(pipeline: Pipeline, headers: Mapping[str, str], spellings: Mapping[str, str]) -> dict[str, Any]:
    """The changes. `headers` are the new ones, by the name that the pipeline looks for."""
    document = pipeline.version.document
    renames, formats = document.get("renamedColumns", {}), document.get("formats", {}) | dict(spellings)
    changes: dict[str, Any] = {}
    if has_own_mappings(pipeline):
        changes = {name: [_renamed(each, headers) for each in document.get(name, ())] for name in _NAMING_COLUMNS}
        formats = keyed_anew(formats, headers)
        changes["mappings"] = [_formatted(pipeline, mapping, spellings, formats) for mapping in changes["mappings"]]
        for old, new in headers.items():
            if old not in headers.values():  # After a swap, the old header is the other column's.
                renames = with_rename(renames, new, [old, *renames.get(old, ())])
    else:
        for old, new in headers.items():
            renames = with_rename(renames, old, [new])
    changes |= {"renamedColumns": renames, "formats": formats}
    return {name: value for name, value in changes.items() if value or name in document}


def has_own_mappings(pipeline: Pipeline) -> bool:
    """Otherwise the steps keep their names, and the new header is read as the old one."""
    return pipeline.version.dialect == MappedPipeline.dialect and not fixes_columns(pipeline.template)


def keyed_anew(spellings: Mapping[str, str], headers: Mapping[str, str]) -> dict[str, str]:
    """Spellings go by the model's columns, but in a formula by the file's."""
    new = {squeezed(old): header for old, header in headers.items()}
    return {_key_with(key, new): spelling for key, spelling in spellings.items()}


def _key_with(key: str, new: Mapping[str, str]) -> str:
    if (text := key.removesuffix(_IN_A_FORMULA)) == key:
        return key
    try:
        return (new.get(squeezed(text)) or _formula_with(text, new)) + _IN_A_FORMULA
    except ValueError:  # It is another column's name, and no formula.
        return key


def _renamed(part: dict[str, Any], headers: Mapping[str, str]) -> dict[str, Any]:
    """A mapping, a transformation or a row filter."""
    new = {squeezed(old): header for old, header in headers.items()}
    part = dict(part)
    for key, value in part.items():
        if value and key in ("source", "column"):
            part[key] = new.get(squeezed(value), value)
        elif key == "columns":
            part[key] = [new.get(squeezed(name), name) for name in value]
        elif key == "transformations":
            part[key] = [_renamed(each, headers) for each in value]
        elif key == "expression" or (key == "value" and part.get("operator") == "formula"):
            part[key] = _formula_with(value, new)
    return part


def _formula_with(formula: str, new: Mapping[str, str]) -> str:
    """All else stays as it was typed."""
    columns = (each for each in parse(formula).find_all(exp.Column) if not is_own_value(each))
    names = [each.this for each in columns if squeezed(each.name) in new]
    for name in sorted(names, key=lambda name: -name.meta["start"]):
        in_quotes = exp.to_identifier(new[squeezed(name.name)], quoted=True).sql()
        formula = formula[: name.meta["start"]] + in_quotes + formula[name.meta["end"] + 1 :]
    return formula


def _formatted(
    pipeline: Pipeline, mapping: dict[str, Any], spellings: Mapping[str, str], formats: dict[str, str]
) -> dict[str, Any]:
    """Takes out of `formats` what the mapping can say itself."""
    if (key := mapping["target"]) in spellings and pipeline.tdm:
        types = {column.key: column_types[column.type] for column in pipeline.tdm.parsed_columns()}
        if key in types and spellings[key] in types[key].spellings:
            return mapping | {"format": formats.pop(key)}
    return mapping
