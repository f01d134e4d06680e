"""Pairing two lists of columns by position, where a file may bring the same columns in another order."""

from collections.abc import Sequence

from config.core.errors import ReviewNeeded
from config.core.words import quoted
from pipelines.engine.renaming import squeezed


def lined_up(step: str, names: Sequence[str], others: Sequence[str], fix: str, *, may_reorder: bool) -> dict[str, str]:
    """For each name, the other at its position. A column never goes under a different name while it has a namesake."""
    namesakes = {squeezed(other): other for other in others}
    by_position = dict(zip(names, others, strict=True))
    moved = [name for name, other in by_position.items() if squeezed(name) in namesakes.keys() - {squeezed(other)}]
    if not moved:
        return by_position
    if may_reorder and sorted(map(squeezed, names)) == sorted(namesakes):
        return {name: namesakes[squeezed(name)] for name in names}
    cause = f'The step "{step}" takes columns by position, so {quoted(moved)} would get the values of other columns.'
    raise ReviewNeeded("columns_out_of_order", cause, fix)
