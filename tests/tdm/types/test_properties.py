from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.core.storage_types import Storage
from tdm.types.base import column_types
from tdm.types.number_grammar import COMMA, POINT
from tests.tdm.types.delivery import BAD, Native, cells_of, deliver, loaded

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

DTYPES = {
    Storage.INTEGER: pl.Int64,
    Storage.DECIMAL: pl.Decimal,
    Storage.FLOAT: pl.Float64,
    Storage.BOOLEAN: pl.Boolean,
    Storage.DATE: pl.Date,
    Storage.TIMESTAMP: pl.Datetime("us", "UTC"),
    Storage.TIME: pl.Time,
}
NUMBERS = ["1,234", "1.234", "2.000", "0.5", "0,5", "1.234,5", "1,234.5", "7", "$7", "1.5e3", "x", Native("1.234")]
DATES = ["01/02/2024", "25/12/2024", "12/25/2024", "05/05/24", "24/03/01", "99/12/31", "12/25/24", "2024-01-02", "x"]
FRAGMENTS = [*"0019-+.,:/ eE()$%T\n\x00é١", "12", "2024", "000", "Mar", " pm", "2024-03-01", "10:00", "Z", "@a.bc"]


def options_of(type_name):
    return {"options": ["a"]} if type_name == "category" else {}


@pytest.mark.parametrize("type_name", column_types)
@pytest.mark.parametrize("cells", [[], [None, None], ["", None], ["?", None]])
def test_every_batch_has_the_storage_type(type_name, cells):
    column_type = column_types[type_name]
    values = column_type(column_type.options_model.parse(options_of(type_name))).convert(cells_of(cells)).values
    assert (len(values), values.dtype) == (len(cells), DTYPES.get(column_type.storage, pl.String))


@pytest.mark.parametrize("type_name", sorted(set(column_types) - {"string"}))
@settings(seeded, max_examples=15)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), min_size=20, max_size=40))
def test_a_filled_cell_is_loaded_or_reported_and_a_blank_one_is_neither(type_name, cells):
    values = deliver(type_name, cells, **options_of(type_name)).values
    assert [value is None for value in values] == [not cell.strip() for cell in cells]


@pytest.mark.parametrize(
    ("type_name", "pool"),
    [("integer", NUMBERS), ("decimal", NUMBERS), ("float", NUMBERS), ("date", DATES), ("datetime", DATES)],
)
@seeded
@given(st.data())
def test_the_result_does_not_depend_on_where_batches_are_cut(type_name, pool, data):
    cells = data.draw(st.lists(st.sampled_from([*pool, None]), max_size=7))
    pinned = data.draw(st.sampled_from([None, *column_types[type_name].spellings]))
    whole = deliver(type_name, cells, pinned=pinned)
    cut = deliver(type_name, cells, pinned=pinned, batch_size=data.draw(st.integers(1, 3)))
    assert cut.settlement.choices == whole.settlement.choices
    if not whole.settlement.doubt:
        assert (cut.values, cut.messages, cut.settlement) == (whole.values, whole.messages, whole.settlement)
    if whole.settlement.spelling:
        stated = deliver(type_name, cells, given=whole.settlement.spelling)
        assert (stated.values, stated.messages) == (whole.values, whole.messages)


@seeded
@given(
    st.lists(
        st.builds(
            lambda units, places: Decimal(f"{units}e-{places}"), st.integers(-(10**19), 10**19), st.integers(0, 18)
        )
    ),
    st.sampled_from([",.", ".,", " ,", "'.", "\xa0,"]),
    st.sampled_from(["{}", " {} ", "${}", "{} €", "EUR {}"]),
)
def test_decimals_come_back_as_written_or_are_a_question(numbers, marks, dress):
    cells = [dress.format(f"{number:,f}".translate(str.maketrans(",.", marks))) for number in numbers]
    assert list(map(Decimal, loaded("decimal", cells, given=POINT if marks[1] == "." else COMMA))) == numbers
    outcome = deliver("decimal", cells, batch_size=3)
    assert outcome.settlement.doubt or list(map(Decimal, outcome.values)) == numbers


@seeded
@given(st.lists(st.text("0123456789.-+eE", min_size=1, max_size=7), min_size=30))
def test_the_cheap_casts_take_only_what_the_forgiving_path_takes(cells):
    for type_name in ("integer", "decimal", "float"):
        padded = [f" {cell}" for cell in cells]
        assert loaded(type_name, cells, given=POINT) == loaded(type_name, padded, given=POINT)


@seeded
@given(st.lists(st.integers(-(2**63), 2**63 - 1)), st.sampled_from(["{}", "{:,}", "{}.00"]))
def test_integers_come_back_as_written(numbers, layout):
    assert loaded("integer", [layout.format(number) for number in numbers], given=POINT) == list(map(str, numbers))


@seeded
@given(
    st.lists(st.dates(date(1000, 1, 1))),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y-%m-%d", "%d %b %Y", "%A, %B %d, %Y", "%a %m-%d-%Y"]),
)
def test_dates_come_back_as_written_or_are_a_question(dates, pattern):
    cells, expected = [day.strftime(pattern) for day in dates], [day.isoformat() for day in dates]
    assert loaded("date", cells, given=pattern) == expected
    outcome = deliver("date", cells, batch_size=4)
    assert outcome.settlement.doubt or outcome.values == expected


@seeded
@given(
    st.lists(
        st.datetimes(
            datetime(1000, 1, 2),
            datetime(9999, 12, 30),
            timezones=st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes))),
        )
    ),
    st.sampled_from([datetime.isoformat, str, lambda moment: moment.strftime("%b %d, %Y %I:%M:%S.%f %p %z")]),
)
def test_datetimes_come_back_as_written(moments, write):
    values = loaded("datetime", list(map(write, moments)))
    assert BAD not in values
    assert list(map(datetime.fromisoformat, values)) == [moment.astimezone(UTC) for moment in moments]
