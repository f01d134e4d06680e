from collections.abc import Iterable
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import mark_safe

from config.core.words import counted

_LONGEST_CELL = 200

register = template.Library()
register.filter("counted", counted)
register.filter("starts_with", lambda text, start: text.startswith(start))


@register.filter
def moment(value: datetime | None) -> str:
    """In UTC, which the page's script turns into the reader's time zone."""
    return (
        format_html('<time datetime="{}">{} UTC</time>', value.isoformat(), f"{value:%Y-%m-%d %H:%M}") if value else ""
    )


@register.filter
def badge(status: str | None) -> str:
    return (
        format_html('<span class="badge {}">{}</span>', status, status.replace("_", " ").capitalize()) if status else ""
    )


# The filters below draw thousands of elements a page, which template loops do ten times slower.


@register.filter
def options(names: Iterable[str], chosen: str) -> str:
    marks = ((name, " selected" * (name == chosen)) for name in names)
    return mark_safe(
        "".join(f'<option translate="no" value="{escape(name)}"{mark}>{escape(name)}</option>' for name, mark in marks)
    )


@register.filter
def grid_cells(cells: Iterable[Any]) -> str:
    """Each has a `text`, and a `message` and `level` if it is bad."""

    def draw(cell: Any) -> str:
        text = escape((cell.text or "")[:_LONGEST_CELL])
        if not cell.message:
            return f'<td translate="no">{text}</td>'
        return f'<td class="{cell.level}"><span translate="no">{text}</span><small>{escape(cell.message)}</small></td>'

    return mark_safe("".join(map(draw, cells)))


@register.filter
def cell_input(cell: Any, row: int) -> str:
    """Each has a `place`, a `column` and a `value`."""
    label, text = escape(f"{cell.column}, row {row}"), escape(cell.value or "")
    common = f'name="cell-{cell.place}" aria-label="{label}" aria-describedby="note-{row}-{cell.place}" translate="no"'
    if "\n" in text or "\r" in text:
        # An input would drop the line breaks, and a browser drops the first one in a textarea.
        return mark_safe(f'<textarea rows="2" {common}>\n{text}</textarea>')
    return mark_safe(f'<input {common} value="{text}" autocomplete="off">')
