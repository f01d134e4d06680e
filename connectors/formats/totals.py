"""A line of totals at a grid's end, which would double every sum if it were loaded as a record.

A glance at each batch's last rows is all that a file without one costs. Only a suspect end has the columns summed.
"""

from collections.abc import Callable, Sequence

import polars as pl

from config.core.sources import ROW, TOTALS
from connectors.formats.base import Batches, TotalsRule
from connectors.formats.batching import joined
from connectors.formats.captions import MENTIONS_TOTALS
from connectors.formats.summing import Above, Line, column_of, is_subtotal

_END_ROWS = 5
"""Notes may follow the line."""
_NEAR_ROWS = 1000


def marking_totals(read: Callable[[], Batches], columns: Sequence[str], rule: TotalsRule | None) -> Batches:
    """The same batches, with TOTALS where it applies. A suspect one waits until it is known whether the grid ends."""
    held: list[tuple[pl.DataFrame, float]] = []
    end: list[Line] = []
    usual: list[str] = []
    for batch, share in read():
        if rule != "load" and batch.height:
            usual = usual or [name for name in columns if 2 * batch[name].count() > batch.height]
            last = batch.tail(_END_ROWS)
            rows = zip(last[ROW], zip(*(last[name].to_list() for name in columns), strict=True), strict=True)
            end = [*end, *(Line.of(number, columns, row) for number, row in rows)][-_END_ROWS:]
        held.append((batch, share))
        first = next((line.number for line in end if line.is_suspect(usual)), None)
        while held and (first is None or held[0][0].is_empty() or held[0][0][ROW][-1] < first):
            yield held.pop(0)
    if held:
        batch = joined([batch for batch, _ in held])
        suspects = [line for line in end if line.is_suspect(usual) and (line.label or _may_be_sum(line, batch))]
        marks = _marks(read, columns, end, suspects, rule) if suspects else {}
        mark = pl.col(ROW).replace_strict(marks, default=None, return_dtype=pl.String).alias(TOTALS)
        yield batch.with_columns(mark) if marks else batch, held[-1][1]


def _may_be_sum(line: Line, batch: pl.DataFrame) -> bool:
    """A record that merely has an empty cell is smaller than the rows right above it together."""
    rows, near = batch.filter(pl.col(ROW) < line.number).tail(_NEAR_ROWS), Above(line)
    near.add(rows, [])
    return any(
        column_of(rows, name).str.contains("[-−(]").any() or 1.01 * abs(line.amount(name, mark)) > total
        for (name, mark), total in near.sums.items()
    )


def _marks(
    read: Callable[[], Batches],
    columns: Sequence[str],
    end: list[Line],
    suspects: list[Line],
    rule: TotalsRule | None,
) -> dict[int, str]:
    """By row number. Further totals and notes under the first line go with it."""
    wholes, groups, labelled = ([Above(line) for line in suspects] for _ in range(3))
    for batch, _ in read():
        for place, line in enumerate(suspects):
            rows = batch.head(batch[ROW].search_sorted(line.number, "left"))
            wholes[place].add(rows, columns)
            if not line.label:
                continue
            if len(found := column_of(rows, line.label).str.contains(MENTIONS_TOTALS.pattern).arg_true()):
                labelled[place].add(rows[found], columns)
                groups[place], rows = Above(line), rows.slice(found[-1] + 1)
            if labelled[place].rows:
                groups[place].add(rows, columns)
    for line, whole, group, earlier in zip(suspects, wholes, groups, labelled, strict=True):
        if is_subtotal(whole, group, earlier):
            return {line.number: "subtotal"}
    verdicts = [(above.line, verdict) for above in wholes if (verdict := above.is_totals()) is not False]
    if not verdicts:
        return {}
    line, is_certain = verdicts[0]
    below = [other for other in end if other.number > line.number]
    footer = [line, *(other for other in below if other.is_note)]
    if rule == "leave_out" or (is_certain and len(footer) > len(below)):
        return dict.fromkeys((each.number for each in footer), "certain")
    return dict.fromkeys((each.number for each in footer), "doubtful") if rule is None else {}
