from datetime import UTC
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from connectors.kinds.postgresql import binary_copy

TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"))
TYPES = {
    "bool": (pl.Boolean, st.booleans()),
    "int2": (pl.Int64, st.integers(-(2**15), 2**15 - 1)),
    "int4": (pl.Int64, st.integers(-(2**31), 2**31 - 1)),
    "int8": (pl.Int64, st.integers(-(2**63), 2**63 - 1)),
    "float4": (pl.Float64, st.floats(width=32, allow_nan=False)),
    "float8": (pl.Float64, st.floats(allow_nan=False)),
    "date": (pl.Date, st.dates()),
    "timestamp": (pl.Datetime("us"), st.datetimes()),
    "timestamptz": (pl.Datetime("us", "UTC"), st.datetimes(timezones=st.just(UTC))),
    "time": (pl.Time, st.times()),
    "text": (pl.String, TEXTS),
    "varchar": (pl.String, TEXTS),
    "json": (pl.String, st.sampled_from(['{"b":  1, "a": "é"}', "[]"])),
    "jsonb": (pl.String, st.sampled_from(['{"a": "é"}', "null"])),
    "uuid": (pl.String, st.uuids().map(str)),
}


@pytest.fixture(scope="module")
def connection(postgres_server):
    with postgres_server.connect() as connection:
        yield connection


def round_trip(connection, batch, types):
    declared = ", ".join(f"c_{name} {type}" for name, type in types.items())
    read = ", ".join(
        f"c_{name}::text" if TYPES.get(type, [0])[0] == pl.String else f"c_{name}" for name, type in types.items()
    )
    with connection.transaction(force_rollback=True), connection.cursor(binary=True) as cursor:
        cursor.execute(f"create temp table copied ({declared})")
        with cursor.copy("copy copied from stdin (format binary)") as copy:
            for part in (binary_copy.HEADER, *binary_copy.encode(batch, types), binary_copy.TRAILER):
                copy.write(part)
        return cursor.execute(f"select {read} from copied").fetchall()


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.data())
def test_every_type_arrives_as_it_left_from_sliced_and_chunked_batches(connection, data):
    names = data.draw(st.permutations(list(TYPES)))[: data.draw(st.integers(1, len(TYPES)))]
    cells = [TYPES[name][1] | st.none() if data.draw(st.booleans()) else TYPES[name][1] for name in names]
    rows = data.draw(st.lists(st.tuples(*cells), min_size=1, max_size=10))
    frame = pl.DataFrame(rows, schema={name: TYPES[name][0] for name in names}, orient="row")
    start = data.draw(st.integers(0, 2 * len(rows) - 1))
    batch = pl.concat([frame, frame], rechunk=data.draw(st.booleans()))[start:]
    assert round_trip(connection, batch, {name: name for name in names}) == (rows * 2)[start:]


units = st.none() | st.integers(-(10**38) + 1, 10**38 - 1) | st.integers(-(2**63), 2**63) | st.integers(-9999, 9999)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(units, min_size=1, max_size=6), st.integers(0, 38))
@example([None], 2)
@example([0], 38)
@example([1, -(10**38) + 1], 38)
@example([2**63 - 1], 18)
def test_a_decimal_keeps_every_digit(connection, units, scale):
    numbers = [None if unit is None else Decimal(f"{unit}e-{scale}") for unit in units]
    text = pl.Series("n", [None if number is None else f"{number:f}" for number in numbers], pl.String)
    batch = text.cast(pl.Decimal(38, scale)).to_frame()
    assert round_trip(connection, batch, {"n": "numeric"}) == [(number,) for number in numbers]


def test_a_tall_batch_of_short_long_and_missing_cells_arrives_in_order(connection):
    rows = [
        (
            "é" * (row % 9) if row % 7 else None,
            f"{row:05}",
            Decimal(row) * 10**9 if row % 3 else None,
            f"{row} " * (row % 20),
            row if row % 5 else None,
        )
        for row in range(20_000)
    ]
    types = {"a": "text", "b": "text", "c": "numeric", "d": "text", "e": "int8"}
    batch = pl.DataFrame(rows, schema=list(types), orient="row")
    shuffled = batch[[row * 7919 % len(rows) for row in range(len(rows))]]
    assert round_trip(connection, shuffled, types) == [rows[row * 7919 % len(rows)] for row in range(len(rows))]


def test_text_that_was_made_null_sends_no_bytes(connection):
    text = pl.Series("a", ["short", "longer than twelve bytes", "kept"])
    batch = pl.select(pl.when(text == "kept").then(text).alias("a"))
    assert round_trip(connection, batch, {"a": "text"}) == [(None,), (None,), ("kept",)]


@pytest.mark.parametrize(("cells", "texts"), [([None, None], [None, None]), ([1, None, 22], ["1", None, "22"])])
def test_a_text_field_takes_a_column_that_is_not_text(connection, cells, texts):
    assert round_trip(connection, pl.DataFrame({"a": cells}), {"a": "text"}) == [(text,) for text in texts]
