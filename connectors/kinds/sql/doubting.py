"""Which of some staged rows the table has already, where no key tells."""

import polars as pl

from connectors.kinds.sql.stage import Stage


def stored_among(stage: Stage, places: pl.Series) -> pl.Series:
    """A stored row stands for one staged row only. Sorting both together takes nulls for equal, as no join would."""
    session, target, columns = stage.session, stage.target, {"place": stage.session.number}
    doubted = session.scratch(columns, ["place"])
    session.copy(doubted, pl.DataFrame({"place": places.cast(pl.Int64)}), columns)
    session.filled(doubted)
    names = [name for name in target.columns if name not in {value.column for value in target.values}]
    new = ", ".join(f"{session.exact(stage.new(name), stage.column(name))} as {stage.slot(name)}" for name in names)
    old = ", ".join(session.exact(stage.old(name), stage.column(name)) for name in names)
    both = (
        f"select s.place, {new} from {stage.name} s where s.place in (select place from {doubted})"
        f" union all select null, {old} from {stage.stored} t where {stage.owned}"
    )
    alike = f"partition by {', '.join(map(stage.slot, names))}"
    counted = (
        f"select place, count(place) over ({alike} order by place) as nth,"
        f" count(case when place is null then 1 end) over ({alike}) as copies from ({both}) together"
    )
    found = session.rows(f"select place from ({counted}) counted where place is not null and nth <= copies")
    return pl.Series([place for (place,) in found], dtype=pl.Int64)
