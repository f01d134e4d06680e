"""A sync must not take a row for absent that came and was not written.

Such a row left the flow before its key was known, perhaps at a filter on the file's own columns. So these rows are
read once more, through the same steps but for those that leave rows out, and no bad cell stops one.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from config.core.sources import ROW, Table
from pipelines.engine.attempt import Attempt
from pipelines.engine.definition import Definition, StepSpec
from pipelines.engine.environment import Environment, ignore
from pipelines.engine.fitting import misfits, unstorable, without
from pipelines.engine.flow import Flow
from pipelines.engine.load_settings import LoadOptions
from pipelines.engine.nowhere import Nowhere
from pipelines.engine.schema import FILE, IDENTITY, Field, no_rows
from pipelines.engine.spellings import Spellings, Verdict
from pipelines.engine.steps.load import Load
from tdm.types.base import Problem

_BYPASSED = {"filter", "where", "deduplicate", "distinct", "unique", "keep_best", "keep_newest", "load", "reconcile"}
_MOST_READINGS = 3


def spare_unwritten_rows(load: Load, definition: Definition, verdict: Verdict) -> int | None:
    """Returns the first rejected row whose key cannot be read, if there is one."""
    attempt, environment = load.attempt, load.attempt.environment
    written = load.written.rows()
    sources = {
        name: _Unwritten.of(table, written.filter(pl.col(FILE) == file)[ROW].to_numpy())
        for file, (name, table) in enumerate(environment.sources.items())
    }
    fixes = environment.fixes.model_copy(update={"dropped_rows": []})
    environment = replace(environment, sources=sources, fixes=fixes, on_progress=ignore, on_rejected=None)
    # What the written rows have settled holds for these too, and these have no say in it.
    spellings = Spellings(environment.pinned, verdict.to_pin | dict(environment.answers))
    existing = load.writer.existing if load.writer else {}
    found = [no_rows({}).select(IDENTITY)]

    def take(batch: pl.DataFrame) -> None:
        problems = [
            each for key in load.options.key_fields for each in unstorable(batch[key], load.schema[key].storage)
        ]
        problems += [each for key in load.target.keys if key in existing for each in misfits(batch[key], existing[key])]
        keys = pl.DataFrame([batch[name] for name in (*load.target.keys, *IDENTITY)])
        keys = without(keys, problems).drop_nulls()
        found.append(keys.select(IDENTITY))
        load.spare(keys)

    for _ in range(_MOST_READINGS):
        del found[1:]
        lenient = _Lenient(environment, Nowhere(take, existing), spellings, load)
        Flow(_keys_only(definition, load), lenient).run()
        if not (settled := spellings.settle()).reread:
            break
    rejected = attempt.quarantine.rejected_rows()
    if not settled.questions:
        readable = pl.concat(found).join(pl.concat([found[0], *lenient.doubtful]), on=IDENTITY, how="anti")
        rejected = rejected.join(readable, on=IDENTITY, how="anti")
    first: int | None = rejected[ROW].min()  # type: ignore[assignment]
    return first


def _keys_only(definition: Definition, load: Load) -> Definition:
    needed, specs = definition.with_ancestors([load.name]), []
    bypass: dict[str, str] = {}
    for spec in definition.steps:
        inputs = [bypass.get(name, name) for name in spec.inputs]
        if spec.name in needed and spec.type in _BYPASSED:
            bypass[spec.name] = inputs[0]
        elif spec.name in needed or not inputs:
            specs.append(spec.model_copy(update={"inputs": inputs}))
    options, keys = load.options, f"{load.name}: keys"
    mappings = [{"source": key, "target": key} for key in dict.fromkeys(options.key_fields)]
    plain = LoadOptions(connector="", table_name=options.table_name, customer_column=options.customer_column)
    further = [
        {"name": keys, "type": "map", "inputs": [bypass[load.name]], "options": {"mappings": mappings}},
        {"name": load.name, "type": "load", "inputs": [keys], "options": plain},
    ]
    return Definition(steps=[*specs, *map(StepSpec.model_validate, further)])


class _Lenient(Attempt):
    def __init__(self, environment: Environment, nowhere: Nowhere, spellings: Spellings, load: Load) -> None:
        super().__init__(environment, {"": nowhere}, spellings, load.attempt.hash_seed)
        self._keys: Mapping[str, Field] = {key: load.schema[key] for key in load.options.key_fields}
        self.doubtful: list[pl.DataFrame] = []
        """The rows with a bad key. One that fails a check may well be a misspelling of the stored one."""

    def flag(
        self, batch: pl.DataFrame, column: str | None, field: Field, problems: Iterable[Problem], level: str = "error"
    ) -> pl.DataFrame:
        # Without a column, the row is malformed, and any cell may stand in its key's place.
        is_of_key = column is None or column in self._keys
        is_of_key |= any(field.origins.items() & key.origins.items() for key in self._keys.values())
        if is_of_key and level == "error":
            self.doubtful += [batch.select(IDENTITY).filter(problem.rows) for problem in problems]
        return batch


@dataclass
class _Unwritten:
    name: str
    columns: list[str]
    table: Table
    is_written: NDArray[np.bool_]
    share_read: float = 1

    @classmethod
    def of(cls, table: Table, written: NDArray[np.uint32]) -> "_Unwritten":
        is_written = np.zeros(int(written.max(initial=0)) + 2, bool)
        is_written[written] = True
        return cls(table.name, table.columns, table, is_written)

    def batches(self) -> Iterator[pl.DataFrame]:
        for batch in self.table.batches():
            yield batch.filter(~self.is_written.take(batch[ROW].to_numpy(), mode="clip"))
