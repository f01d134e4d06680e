"""The steps that a mapped pipeline and its model come to."""

from typing import TYPE_CHECKING

from config.core.errors import Invalid
from config.core.storage_types import Storage
from config.core.words import quoted
from connectors.formats.base import ReadOptions
from pipelines.dialects.base import DEFAULT_CUSTOMER_COLUMN
from pipelines.dialects.transformations import settings_of
from pipelines.engine.definition import Chain, StepSpec
from pipelines.engine.schema import as_arrived
from pipelines.engine.steps.check import CheckOptions, ColumnCheck
from pipelines.engine.steps.convert import Conversion, ConvertOptions
from pipelines.engine.steps.filter import FilterOptions
from pipelines.engine.steps.load import LoadOptions
from pipelines.engine.steps.map import ColumnMapping, MapOptions
from tdm.columns import Column, unique_keys

if TYPE_CHECKING:
    from pipelines.dialects.mapped import Destination, MappedPipeline, Mapping

DEVELOPER_ROWS = 100


def steps_of(
    pipeline: "MappedPipeline", columns: list[Column], destination: "Destination", stamped: bool
) -> list[StepSpec]:
    mappings = {mapping.target: mapping for mapping in pipeline.mappings}
    written = {column.key: column for column in columns if column.key in mappings or column.default is not None}
    # An unmapped column is not written, but the checks that look at empty cells see it.
    checks = [
        ColumnCheck(column=column.key, check=check)
        for column in columns
        for check in column.all_checks
        if column.key in written or check.required or check.required_when
    ]
    needed = {name for rule in checks for name in (rule.column, *rule.check.other_columns)}
    present = [column for column in columns if column.key in written or column.key in needed]
    keys = [key for key in unique_keys(columns) if set(key) <= written.keys()]

    chain = Chain()
    file = (pipeline.file_options or ReadOptions()).model_copy(update={"expected_columns": pipeline.used_columns})
    chain.add(
        "Read the file", "read", {"connector": pipeline.input_connector_id, "request": pipeline.source, "file": file}
    )
    if pipeline.filters:
        chain.add("Filter rows", "filter", FilterOptions(filters=pipeline.filters))
    pairs = [ColumnMapping(source=getattr(mappings.get(c.key), "source", None), target=c.key) for c in present]
    applied = [mappings[key] for key in written if key in mappings]
    others = dict.fromkeys(name for mapping in applied for name in mapping.other_columns)
    pairs += [ColumnMapping(source=name, target=as_arrived(name)) for name in others]
    chain.add("Map columns", "map", MapOptions(mappings=pairs))
    for mapping in applied:
        for place, transformation in enumerate(mapping.transformations, 1):
            options = settings_of(transformation).as_json() | {"column": mapping.target}
            chain.add(f"Transformation {place} of {mapping.target}", transformation["type"], options)
    chain.add(
        "Convert types",
        "convert",
        ConvertOptions(conversions=[_conversion(c, mappings.get(c.key)) for c in present]),
    )
    if checks:
        chain.add("Check values", "check", CheckOptions(checks=checks))
    if len(written) < len(pairs):
        kept = [ColumnMapping(source=key, target=key) for key in written]
        chain.add("Leave out unmapped columns", "map", MapOptions(mappings=kept))
    load = _load(pipeline, columns, list(written), keys, destination, stamped)
    if keys and load.sort_keys:
        chain.add("Keep the newest", "keep_newest", {"keys": load.key_fields, "sortKeys": load.sort_keys})
    if keys:
        chain.add("Check uniqueness", "unique", {"keys": keys[0], "furtherKeys": keys[1:]})
    chain.add("Load", "load", load)
    chain.add("Reconcile", "reconcile", {})
    return chain.steps


def _load(
    pipeline: "MappedPipeline",
    columns: list[Column],
    written: list[str],
    keys: list[list[str]],
    destination: "Destination",
    stamped: bool,
) -> LoadOptions:
    key_fields = destination.key_fields or (keys[0] if len(keys) == 1 else [])
    window = [destination.window_column] if destination.window_column else []
    if destination.mode == "replace_window" and not window:
        dates = [c.key for c in columns if c.key in written and c.storage in (Storage.DATE, Storage.TIMESTAMP)]
        window = [name for name in dates if name in key_fields] or dates
    for field, names in {
        "keyFields": key_fields,
        "sortKeys": destination.sort_keys,
        "windowColumn": window,
    }.items():
        if unwritten := [name for name in names or () if name not in written]:
            raise Invalid.at(f"destination.{field}", f"{quoted(unwritten)} is no mapped column of the model.")
    stamp = (destination.customer_column or DEFAULT_CUSTOMER_COLUMN) if stamped else None
    if stamp and stamp.casefold() in (column.key.casefold() for column in columns):
        message = f'The model has a column "{stamp}", which only the server may fill. Name another one.'
        raise Invalid.at("destination.customerColumn", message)
    options = destination.as_json() | {
        "connector": pipeline.output_connector_id,
        "mode": destination.mode or ("upsert" if key_fields else "append"),
        "keyFields": key_fields,
        "windowColumn": window[0] if len(window) == 1 else None,
        "customerColumn": stamp,
        "rowLimit": DEVELOPER_ROWS if pipeline.developer_mode else None,
        "layout": [(column.key, column.storage) for column in columns],
        "unmapped": [column.key for column in columns if column.key not in written],
        "references": {column.key: column.references for column in columns if column.references},
    }
    return LoadOptions.parse(options, "destination")


def _conversion(column: Column, mapping: "Mapping | None") -> Conversion:
    return Conversion(
        column=column.key,
        type=column.type,
        type_options=column.model_extra or {},
        format=mapping.format if mapping else None,
        default=column.default,
    )
