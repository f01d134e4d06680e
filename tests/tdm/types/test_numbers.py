from decimal import Decimal

import polars as pl
import pytest

from tdm.types.base import column_types
from tdm.types.number_grammar import COMMA, POINT
from tests.tdm.types.delivery import BAD, Native, cells_of, deliver, loaded

WITH_A_POINT = {
    "0.1": "0.1",
    " 8 ": "8",
    "+5": "5",
    ".5": "0.5",
    "-.5": "-0.5",
    "5.": "5",
    "007.50": "7.5",
    "1,234,567.89": "1234567.89",
    "12,34,567.5": "1234567.5",
    "1 234.5": "1234.5",
    "1\xa0234\u202f567": "1234567",
    "1'234.50": "1234.5",
    "CHF 1’234.–": "1234",
    "Fr. 5.-": "5",
    "$1,234.50": "1234.5",
    "-$5": "-5",
    "$-5": "-5",
    "US$ 5": "5",
    "Rs.500": "500",
    "12.5 USD": "12.5",
    "12EUR": "12",
    "(45.10)": "-45.1",
    "($45.10)": "-45.1",
    "$ (45.10)": "-45.1",
    "45.10-": "-45.1",
    "−3": "-3",
    "- 3": "-3",
    "1.5e3": "1500",
    "1.5E-7": "0.00000015",
    "−2e-2": "-0.02",
    "\ufeff7\u200b": "7",
}
NO_NUMBERS = [
    *("abc", "NA", "null", "-", ".", "$", "inf", "nan", "Infinity", "١٢", "１２", "0x10", "1_000", "1e", "e5", "--1"),
    *("(-5)", "-5-", "(5", "1.2.3", "1,23,4", "12 34", "1$2", "5%", "5k", "50¢", "SKU 5", "1/2", "5-6", "1,234 567"),
]


@pytest.mark.parametrize("type_name", ["decimal", "float"])
@pytest.mark.parametrize(("cell", "value"), WITH_A_POINT.items())
def test_numbers_as_people_write_them(type_name, cell, value):
    assert Decimal(loaded(type_name, [cell])[0]) == Decimal(value)


def test_decimal_commas():
    cells = ["1.234,56", "0,5", "2.000", "-7,25 €", "1 234,5 EUR", "5,-", "(1,5)", "1,5E3", "12", "1,234"]
    assert loaded("decimal", cells) == ["1234.56", "0.5", "2000", "-7.25", "1234.5", "5", "-1.5", "1500", "12", "1.234"]


@pytest.mark.parametrize("type_name", ["integer", "decimal", "float"])
def test_what_is_no_number_is_reported(type_name):
    assert deliver(type_name, NO_NUMBERS).messages == ["This is not a number."] * len(NO_NUMBERS)


def test_integers_are_whole_and_have_64_bits():
    cells = ["12.0", "12.5", "9007199254740993", "-9223372036854775808", "9223372036854775808", "1e3", "-0.0", "1e9999"]
    assert loaded("integer", cells) == ["12", BAD, cells[2], cells[3], BAD, "1000", "0", BAD]


def test_an_id_that_a_spreadsheet_shortened_is_reported():
    outcome = deliver("integer", ["1.23457E+15", "1E+15", "1.23E+08", "1.23456789012E+11", "1e+06"])
    assert outcome.values == [BAD, BAD, BAD, "123456789012", "1000000"]
    assert "last digits are lost" in outcome.messages[0]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234,567", "2,000"], ["1234567", "2000"]),
        (["1.234.567", "2.000"], ["1234567", "2000"]),
        (["12.0", "2.000", "1.234"], ["12", "2", BAD]),
        (["12,5", "1,234"], [BAD, BAD]),
    ],
)
def test_marks_in_an_integer_column(cells, values):
    assert loaded("integer", cells) == values


@pytest.mark.parametrize("cells", [["2,000"], ["2.000"], ["1,000", "2,500"], ["7", "3.142"], ["1,234", "1.234"]])
def test_integers_that_could_be_a_thousand_times_off_are_a_question(cells):
    assert list(deliver("integer", cells).settlement.choices) == [POINT, COMMA]


def test_a_scale_reports_further_decimals_and_never_rounds():
    outcome = deliver("decimal", ["1.5", "1.999", "1.2500", "$0.001", "1e-3", "3"], scale=2)
    assert outcome.values == ["1.5", BAD, "1.25", BAD, BAD, "3"]
    assert outcome.messages[1] == "This number has too many decimal places: the most is 2."


def test_a_batch_has_the_scale_that_its_numbers_need():
    decimal = column_types["decimal"]
    values = decimal(decimal.options_model()).convert(cells_of(["1.5", "$2.25", "see p. 12 of 14"])).values
    assert values.dtype == pl.Decimal(38, 2)


@pytest.mark.parametrize("cell", ["9" * 38, "0." + "0" * 37 + "1", "1234567890123456789.0123456789012345678"])
def test_a_decimal_keeps_38_digits(cell):
    assert loaded("decimal", [cell]) == [cell]


def test_an_extreme_decimal_does_not_spoil_ordinary_ones():
    tiny = "0." + "0" * 21 + "5"
    outcome = deliver("decimal", ["123456.25", "9" * 39, "1e-37", "9" * 38, "$7.5", tiny, "1e9999", "1." + "0" * 50])
    assert outcome.values == ["123456.25", BAD, BAD, BAD, "7.5", tiny, BAD, "1"]
    assert outcome.messages[1] == "This number has more than 38 digits."


def test_floats_out_of_range_are_reported():
    assert loaded("float", ["1e999", "1e-999", "0.000000", "0", "1.5e300"]) == [BAD, BAD, "0.0", "0.0", "1.5e+300"]


def test_percentages_load_as_fractions():
    cells = ["12.5%", "-3 %", "(2%)", "100%", "0", "1%2", "5%%", "$5"]
    assert loaded("percentage", cells) == ["0.125", "-0.03", "-0.02", "1", "0", BAD, BAD, BAD]
    assert loaded("percentage", ["12,5 %", "%7"]) == ["0.125", "0.07"]
    assert loaded("percentage", ["50", "5%"], withoutSign="percent") == ["0.5", "0.05"]
    assert loaded("percentage", [Native("0.125"), Native("1e-05"), "5%"], withoutSign="fraction") == [
        "0.125",
        "0.00001",
        "0.05",
    ]


@pytest.mark.parametrize(
    ("cells", "choices"),
    [
        ([Native("0.125")], ["12.5", "0.125"]),
        (["5%", "12,5"], ["12,5", "0,125"]),
        (["1,234"], ["12.5", "0.125", "12,5", "0,125"]),
    ],
)
def test_a_percentage_without_its_sign_is_a_question(cells, choices):
    assert list(deliver("percentage", cells).settlement.choices) == choices


@pytest.mark.parametrize(("answer", "value"), [("0.125", "0.5"), ("12.5", "0.005")])
@pytest.mark.parametrize("known_as", ["given", "pinned"])
def test_the_answer_about_percentages_holds_and_stays_pinned(known_as, answer, value):
    outcome = deliver("percentage", [Native("0.5"), "2.5%"], **{known_as: answer})
    assert (outcome.values, outcome.settlement.spelling) == ([value, "0.025"], answer)


@pytest.mark.parametrize("type_name", ["integer", "decimal"])
@pytest.mark.parametrize("batch_size", [1, 100])
def test_a_column_keeps_to_one_currency(type_name, batch_size):
    outcome = deliver(type_name, ["$5", "€5", "6 USD", "7", "CAD 8", "($9)"], batch_size=batch_size)
    assert outcome.values == ["5", BAD, "6", "7", BAD, "-9"]
    assert "another currency" in outcome.messages[1]


def test_currencies_may_be_mixed_on_request():
    assert loaded("decimal", ["$5", "€6"], mixedCurrencies=True) == ["5", "6"]


@pytest.mark.parametrize("type_name", ["decimal", "float"])
def test_native_numbers_are_never_in_doubt_and_no_evidence(type_name):
    assert loaded(type_name, [Native("1.234"), Native("1.5e-3"), "0,5"]) == ["1.234", "0.0015", "0.5"]
    assert deliver(type_name, [Native("1.234")]).settlement.spelling is None
    assert deliver(type_name, [Native("0.5"), "1,234"]).settlement.doubt
