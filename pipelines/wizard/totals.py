"""A line of totals under a table, which would double every sum if it were loaded as a row."""

import re
from dataclasses import dataclass
from typing import Any

import polars as pl

from config.core.sources import ROW, native_mask
from pipelines.models import Draft
from pipelines.samples import Sample
from pipelines.wizard import drafts

_LABEL = re.compile(
    r"(grand |sub-?)?totals?\b|(end|gesamt|zwischen)?summen?\b|(ins)?gesamt(betrag|ergebnis)?\b"
    r"|(sum|somme|suma|summa|soma|totaal|totale|totalt|razem|celkem|итого|合计|合計)\b",
    re.IGNORECASE,
)
_MOST_GAPS_NAMED = 3


@dataclass(frozen=True)
class Totals:
    row: int
    filter: dict[str, str]


def totals_in(sample: Sample) -> Totals | None:
    """Among the last rows, since a note may follow it."""
    for number, cells in reversed(sample.about.last_rows):
        row = {name: text for name, cell in zip(sample.about.columns, cells, strict=True) if (text := cell or "")}
        above = sample.frame.filter(pl.col(ROW) < number)
        if above.height < 2:
            break
        labels = ((name, found[0]) for name, text in row.items() if (found := _LABEL.match(text.strip())))
        column, word = next(labels, ("", ""))
        figures = {name: text for name, text in row.items() if name != column and re.search(r"\d", text)}
        gaps = [name for name in sample.about.columns if name not in row and not above[name].has_nulls()]
        adds_up = not sample.is_partial and any(_is_sum(text, above, name) for name, text in figures.items())
        is_bare = len(figures) == len(row) and not any(map(str.isalpha, "".join(row.values())))
        # A word alone proves nothing: a firm may be called Total.
        if figures and ((word and (gaps or adds_up)) or (len(gaps) > 1 and adds_up and is_bare)):
            return Totals(number, _filter(column, row.get(column, ""), word, gaps[:_MOST_GAPS_NAMED]))
    return None


def _is_sum(text: str, above: pl.DataFrame, name: str) -> bool:
    """With either decimal mark. A workbook's own numbers always have the point."""
    is_native = above.get_column(native_mask(name), default=pl.Series([False] * above.height)).fill_null(False)
    totals = pl.concat([_numbers(pl.Series([text]), mark) for mark in ".,"])
    own = float(_numbers(above[name].filter(is_native), ".").sum())
    sums = (own + float(_numbers(above[name].filter(~is_native), mark).sum()) for mark in ".,")
    return any(total and ((totals - total).abs() < 0.011).any() for total in sums)


def _numbers(cells: pl.Series, mark: str) -> pl.Series:
    return cells.str.replace_all(f"[^0-9{mark}-]", "").str.replace(",", ".").cast(pl.Float64, strict=False)


def _filter(column: str, label: str, word: str, gaps: list[str]) -> dict[str, str]:
    """It should find next week's totals too, whose label may name the week, and no row of data."""
    if not gaps:
        return {"column": column, "operator": "not_equals", "value": label}
    rest = r"\W*$" if label.strip(": ") == word else r"\b"
    signs = [f"REGEXP_LIKE({_quoted(column)}, '(?i)^ *{word}{rest}')"] if word else []
    signs += [f"{_quoted(name)} IS NULL" for name in gaps]
    return {"operator": "formula", "value": f"NOT ({' AND '.join(signs)})"}


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def filter_totals(draft: Draft, sample: Sample) -> None:
    """Once for each sample of a new pipeline, so that a filter which the person has removed stays removed."""
    recipe, before = draft.state["sample"]["recipe"], draft.state.get("totals", {})
    if draft.pipeline_id or "filters" in draft.parsed_setup.fixed or before.get("recipe") == recipe:
        return
    filters: list[Any] = [rule for rule in draft.document.get("filters", ()) if rule != before.get("filter")]
    draft.state["totals"] = {"recipe": recipe}
    if found := totals_in(sample):
        draft.state["totals"] |= vars(found)
        filters.append(found.filter)
    drafts.update(draft, filters=filters or None)


def filtered_totals(draft: Draft) -> int | None:
    """Their row, while the filter stands."""
    found = draft.state.get("totals", {})
    return found.get("row") if found.get("filter") in draft.document.get("filters", ()) else None
