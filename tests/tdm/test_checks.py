from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from pydantic import TypeAdapter, ValidationError

from config.core.storage_types import Storage
from tdm.checks import Check
from tdm.columns import Columns, unique_keys


def decimals(*texts):
    return [None if text is None else Decimal(text) for text in texts]


def failing(check, storage, values, other=None):
    """The positions of the values that the check reports."""
    batch = pl.DataFrame({"own": values, "other": other or values})
    problems = Check.parse(check).problems(batch, "own", Storage(storage))
    return sorted({position for problem in problems for position in problem.rows.fill_null(False).arg_true()})


@pytest.mark.parametrize(
    ("check", "storage", "values", "expected"),
    [
        ({"required": True}, "text", ["a", " ", None], [1, 2]),
        ({"required": True}, "boolean", [False, None], [1]),
        ({"pattern": r"^[\d]{2}\d$"}, "text", ["123", "١٢٣", "123\n", None], [1, 2]),
        ({"pattern": r"^\\d$"}, "text", ["\\d", "1"], [1]),
        ({"minLength": 2, "maxLength": 3}, "text", ["ä", "äöü", "abcd", None], [0, 2]),
        ({"min": 0.5, "max": 2}, "integer", [0, 1, 2, 3, None], [0, 3]),
        ({"max": 9007199254740992}, "integer", [9007199254740992, 9007199254740993], [1]),
        ({"min": "0.105", "max": "1e60"}, "decimal", decimals("0.10", "0.11", "9" * 30), [0]),
        ({"max": 0.1}, "float", [0.1, 0.11], [1]),
        ({"min": 10}, "text", ["9", "10", "ten", None], [0, 2]),
        ({"min": "2024-03-01"}, "date", [date(2024, 2, 29), date(2024, 3, 1)], [0]),
        ({"max": "12:00"}, "time", [time(12), time(12, 0, 1)], [1]),
        ({"max": "2024-03-01T12:00+02:00"}, "timestamp", [datetime(2024, 3, 1, h, tzinfo=UTC) for h in (10, 11)], [1]),
    ],
)
def test_a_check_on_one_column(check, storage, values, expected):
    assert failing(check, storage, values) == expected


@pytest.mark.parametrize(
    ("values", "other", "expected"),
    [
        (None, ["x", " ", "x"], [0]),
        (["US ", "CA"], [" us", "DE", "CA"], [0]),
        (["yes"], [True, False, True], [0]),
        (["1.50"], decimals("1.500", "2", "1.5"), [0]),
        (["2"], [1, 2, None], [1]),
    ],
)
def test_required_when(values, other, expected):
    check = {"requiredWhen": {"column": "other", "values": values}}
    assert failing(check, "text", [None, None, "filled"], other) == expected


@pytest.mark.parametrize(
    ("operator", "own", "other", "expected"),
    [
        (">=", [date(2024, 1, 1), date(2024, 1, 2), None], [date(2024, 1, 2)] * 3, [0]),
        ("<", [1, 2], decimals("1.001", "2.000"), [1]),
        ("=", decimals("1.5", "1.2"), decimals("1.500", "1.201"), [1]),
        (">", decimals("9" * 36, "0"), decimals("0." + "1" * 18, "0"), [1]),
        ("!=", ["a", "b"], ["a", None], [0]),
    ],
)
def test_comparing_two_columns(operator, own, other, expected):
    assert failing({"compare": {"operator": operator, "column": "other"}}, "decimal", own, other) == expected


def test_a_message_takes_the_place_of_the_standard_reason():
    (problem,) = Check(required=True, message="Who?").problems(pl.DataFrame({"a": [""]}), "a", Storage.TEXT)
    assert problem.message == "Who?"


@pytest.mark.parametrize(
    ("column", "words"),
    [
        ({"key": "NAME"}, "More than one column"),
        ({"pattern": "(?=a)"}, "Look-around"),
        ({"type": "integer", "min": 2, "max": 1}, "minimum is above"),
        ({"minLength": 2, "maxLength": 1}, "least length"),
        ({"type": "date", "min": "soon"}, "cannot be a limit of a date column"),
        ({"type": "integer", "default": "none"}, "default does not fit"),
        ({"type": "date", "compare": {"operator": "<", "column": "name"}}, "cannot be compared"),
        ({"requiredWhen": {"column": "gone"}}, 'no column "gone"'),
        ({"uniqueWith": ["own"]}, "no other column"),
        ({"requird": True}, "requird"),
    ],
)
def test_a_column_that_makes_no_sense_is_refused(column, words):
    with pytest.raises(ValidationError, match=words):
        TypeAdapter(Columns).validate_python([{"key": "name"}, {"key": "own"} | column])


def test_a_key_that_two_columns_declare_counts_once():
    columns = [{"key": "a", "uniqueWith": ["b"]}, {"key": "b", "uniqueWith": ["a"]}, {"key": "c", "unique": True}]
    assert [set(key) for key in unique_keys(TypeAdapter(Columns).validate_python(columns))] == [{"a", "b"}, {"c"}]
