"""Bars for each day, as SVG. They stretch to the size that the stylesheet gives them."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from django.utils.safestring import mark_safe

from config.core.words import counted
from pipelines.engine.gate import percent
from pipelines.health.overview import Day, error_rate_of

_WIDTH, _HEIGHT = 10, 100
_LOWEST_BAR = 5
_LEAST_TOP_RATE = 1
"""In percent, so that a stray bad cell does not look like a disaster."""


@dataclass(frozen=True)
class Chart:
    figure: str
    """For the whole time."""
    peak: str
    svg: str


def rows_chart(days: Sequence[Day]) -> Chart:
    bars = [(day.rows, counted(day.rows, "row")) if day.rows else None for day in days]
    return _chart("rows", "Rows a day", f"{sum(day.rows for day in days):,}", days, bars, 1)


def errors_chart(days: Sequence[Day]) -> Chart:
    bars = [None if day.error_rate is None else (day.error_rate, percent(day.error_rate)) for day in days]
    rate = error_rate_of(days)
    return _chart("errors", "Error rate", "–" if rate is None else percent(rate), days, bars, _LEAST_TOP_RATE)


def _chart(
    name: str, title: str, figure: str, days: Sequence[Day], bars: Sequence[tuple[float, str] | None], least_top: float
) -> Chart:
    known = [(place, f"{days[place].date:%b} {days[place].date.day}", *bar) for place, bar in enumerate(bars) if bar]
    label, peak, shapes = f"{title}: no rows in {len(days)} days", "", []
    if known:
        _, peak_day, top, peak_words = max(known, key=lambda bar: bar[2])
        peak = f"{peak_words} on {peak_day}" if top else ""
        label = f"{title} over {len(days)} days: at most {peak or peak_words}, last {known[-1][3]} on {known[-1][1]}"
        for place, day, value, words in known:
            height = max(_LOWEST_BAR, round(_HEIGHT * value / max(top, least_top)))
            box = f'x="{place * _WIDTH + 1}" y="{_HEIGHT - height}" width="{_WIDTH - 2}" height="{height}"'
            marked = "" if value else ' class="zero"'
            shapes.append(f"<rect {box}{marked}><title>{day}: {escape(words)}</title></rect>")
    frame = f'viewBox="0 0 {len(days) * _WIDTH} {_HEIGHT}" preserveAspectRatio="none"'
    svg = f'<svg class="bars {name}" {frame} role="img" aria-label="{escape(label)}">{"".join(shapes)}</svg>'
    return Chart(figure, peak, mark_safe(svg))
