"""Several writes to one table, as the one load that a table takes."""

from collections import defaultdict
from collections.abc import Iterator

from pipelines.engine.definition import StepSpec
from pipelines.engine.load_settings import LoadOptions


def _repeated(specs: list[StepSpec]) -> list[list[StepSpec]]:
    by_table = defaultdict(list)
    for spec in specs:
        if isinstance(load := spec.options, LoadOptions):
            by_table[load.connector, load.schema_name, load.table_name].append(spec)
    return [writes for writes in by_table.values() if writes[1:]]


def clashing(specs: list[StepSpec]) -> Iterator[tuple[str, str]]:
    """Each write that does more than add to the rows of its table's first, with that first one."""
    for first, *later in _repeated(specs):
        load = first.options
        assert isinstance(load, LoadOptions)
        appending = load.model_copy(update={"mode": "append", "if_table_exists": "load"})
        can_be_added_to = load.mode in ("append", "replace") and load.if_table_exists != "skip"
        yield from ((each.name, first.name) for each in later if not can_be_added_to or each.options != appending)


def with_one_load_each(specs: list[StepSpec]) -> list[StepSpec]:
    """The writes only pass their rows on, and a load at the end takes those of all."""
    result = {spec.name: spec for spec in specs}

    def put(name: str, type: str, inputs: list[str], options: object) -> str:
        result[name] = StepSpec.model_validate({"name": name, "type": type, "inputs": inputs, "options": options})
        return name

    for writes in _repeated(specs):
        first, names = writes[0], [put(each.name, "select_columns", each.inputs, {}) for each in writes]
        rows = put(f"{first.name} (with the later writes)", "union", names, {})
        put(f"{first.name} (load)", "load", [rows], first.options)
    return list(result.values())
