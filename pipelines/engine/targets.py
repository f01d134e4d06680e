"""A load's settings as its destination is told them."""

from collections.abc import Mapping

from config.core.column_values import ColumnValue, Mark
from config.core.destinations import KEYED_MODES, REMOVING_MODES, Mode, Target
from config.core.errors import HeadraceError, ReviewNeeded
from config.core.storage_types import Storage
from pipelines.engine.load_settings import DEFAULT_MARK_COLUMN, LoadOptions
from pipelines.engine.renaming import squeezed

_OPPOSITES: Mapping[object, bool] = {"true": False, "false": True}


def target_of(options: LoadOptions, given: Mapping[str, Storage], customer: str, is_partial: bool = False) -> Target:
    """`given` are the delivery's columns. A load of only some rows removes none."""
    stamp = {options.customer_column: Storage.TEXT} if options.customer_column else {}
    values, mark = list(options.column_values or ()), _mark(options)
    own = {name.casefold() for name in (*stamp, *(value.column for value in values))}
    if clash := next((name for name in given if name.casefold() in own), None):
        cause = f'The delivery has a column "{clash}", which only the server may fill in this table.'
        raise ReviewNeeded("customer_column", cause, "Map that column to another name.")
    if mark and mark.present and mark.column not in given and mark.column.casefold() not in own:
        values.append(mark.present)
    if options.deletes_matches and (is_partial or options.row_limit is not None):
        cause = f'The pipeline deletes rows of "{options.table_name}", which a part of a delivery may not do.'
        raise HeadraceError("needs_whole_delivery", cause, "Deliver these rows in a file of their own.")
    mode: Mode = options.mode
    if mode in REMOVING_MODES and (is_partial or options.row_limit is not None):
        mode = "upsert" if options.key_fields else "append"
    columns = stamp | dict(given) | {value.column: value.storage for value in values}
    # A reference's column has the type of the id, which is looked up only once it is mapped.
    known = {name: storage for name, storage in options.layout if name in given or name not in options.references}
    layout = stamp | known | columns
    return Target(
        options.schema_name,
        options.table_name,
        mode,
        keys=(*stamp, *dict.fromkeys(options.key_fields)) if mode in KEYED_MODES else (),
        columns=columns,
        layout=layout | ({mark.column: mark.absent.storage} if mark and mark.column not in layout else {}),
        owner=dict.fromkeys(stamp, customer),
        options=options.options or {},
        is_partial=is_partial,
        values=values,
        references={name: reference for name, reference in options.references.items() if name in given},
        sort_keys=options.sort_keys or (),
        window=options.window_column if mode == "replace_window" else None,
        mark=mark,
        insert_only=[name for name in columns if squeezed(name) in map(squeezed, options.insert_only)],
        updates=options.updates,
        inserts=options.inserts,
        deletes_matches=options.deletes_matches,
        if_exists=options.if_table_exists,
        # Without a model, one customer's file would name the columns of a table that all share.
        may_grow=bool(options.layout) or not stamp,
    )


def _mark(options: LoadOptions) -> Mark | None:
    if not options.marks_absent_rows:
        return None
    column, absent, present = options.mark_column or DEFAULT_MARK_COLUMN, options.absent_value, options.present_value
    present = _OPPOSITES.get(str(absent).lower()) if present is None else present
    return Mark(
        ColumnValue(column=column, kind="now" if absent is None else "constant", value=absent),
        None if present is None else ColumnValue(column=column, value=present),
    )
