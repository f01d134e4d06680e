from decimal import Decimal
from fractions import Fraction

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.core.sources import native_mask
from pipelines.dialects.transformations import FORMULA_HELP, check_formula
from tests.pipelines.engine.jobs import computed, table

ROW = {
    "Qty": "3",
    "Price": "19.99",
    "First name": "Ada",
    "Last name": "King",
    "Mobile": None,
    "Phone": "0123",
    "Country": "AT",
    "Email": "ada@example.com",
    "Weight": "1,250",
    "Ordered": "15/12/2024",
    "Paid": "yes",
}


def calculated(expression, content, **options):
    return computed(content, [{"type": "formula", "expression": expression}], **options)


def on_the_row(expression):
    result, (value,) = calculated(expression, {name: [cell] for name, cell in ROW.items()}, source="Last name")
    assert not result.report.questions
    return value


def test_the_examples_in_the_help():
    results = ["59.97", "6.66", "Ada King", "KIN", "0123", "King", "single", "true", "example.com", "1250"]
    assert [on_the_row(example) for example, _ in FORMULA_HELP] == [*results, "2025-01-14"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", "0.3"),
        ("7 / 2", "3.5"),
        ("1 / qty * 3", "1"),
        ("-7 % Qty", "-1"),
        ("ROUND(-2.5) || ROUND(1.005, 2) || ' ' || ROUND(1250, -2)", "-31.01 1300"),
        ("FLOOR(-Price) + CEIL(Price) + ABS(-1e2)", "100"),
        ("Mobile + 1", None),
        ("COALESCE(Mobile, 0) + 1", "1"),
        ("Mobile = '' AND Mobile <> 'x' AND Mobile <> 0 AND Mobile IS NULL AND Phone IS NOT NULL", "true"),
        ("Qty < Price", "true"),
        ("Qty = 3.0 AND Qty <> '3.0'", "true"),
        ("Qty BETWEEN 1 AND 3 AND Qty NOT IN (1, 2) AND Qty NOT BETWEEN 4 AND 5", "true"),
        ("Email LIKE 'a_a@%.com' AND Email NOT LIKE 'A%' AND Email ILIKE 'A%'", "true"),
        ("REGEXP_LIKE(Phone, '^\\d+$')", "true"),
        ("IF(Paid, 'paid', 'open') || IF(NOT Paid, '!')", "paid"),
        ("CASE Country WHEN 'DE' THEN 1 WHEN 'AT' THEN 1 / 3 END * 6", "2"),
        ("Ordered >= '2024-12-15'", "true"),
        ("DATE(Ordered, '%d/%m/%Y') - DATE('2024-12-01')", "14"),
        ("CONCAT_WS('-', YEAR(Ordered), Mobile, MONTH(Ordered), DAY(Ordered))", "2024-12-15"),
        ("LOWER(SUBSTRING(value, 2, 2)) || RIGHT(Phone, 1) || LENGTH(TRIM(' a ')) || INITCAP('b')", "in31B"),
        ("REPLACE(Email, '.', '$0')", "ada@example$0com"),
        ("Price / Qty", "bad"),
        ("1 / (Qty - 3)", "bad"),
        ("Qty * 1e36 * 10", "bad"),
        ("DATE(Ordered) + Price", "bad"),
        ("Country * 2", "bad"),
        ("CASE WHEN Qty = 3 THEN 0 ELSE 1 / (Qty - 3) END", "0"),
        ("Qty = 3 OR Country > 1", "true"),
    ],
)
def test_an_expression(expression, expected):
    assert on_the_row(expression) == expected


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ('"Qty" *', "cannot be read"),
        ("'open", "each quote is closed"),
        ("1; 2", "one expression"),
        ('"Pirce" * 2', 'no column "Pirce". Did you mean "Price"'),
        ("UPER(value)", 'no function "UPER". Did you mean "UPPER"'),
        ("LEFT(value)", r"LEFT\(text, 3\)"),
        ("LEFT(value, Qty)", "whole number"),
        ("SUM(Qty)", "only its own row"),
        ("COUNT(*)", "only its own row"),
        ("RANK() OVER (ORDER BY Qty)", "only its own row"),
        ("(SELECT 1)", "only its own row"),
        ("Qty IN (SELECT * FROM read_csv('orders.csv'))", "only its own row"),
        ("read_csv('orders.csv')", "no function"),
        ("RANDOM()", "no function"),
        ("*", "cannot use"),
        ("Qty AS amount", 'cannot be read at "AS"'),
        ("orders.Qty", "whole name in double quotes"),
        ("Qty::int", "needs no CAST"),
        ("(Qty > 1) + 1", "where a number is needed"),
        ("1 / 0", "divides by zero"),
        ("NUMBER(Qty, 'german')", "format must be"),
        ('"" || Qty', "single quotes"),
        ("(" * 900 + "1" + ")" * 900, "nested too deeply"),
    ],
)
def test_a_formula_is_refused_in_plain_words(expression, words):
    with pytest.raises(ValueError, match=words):
        check_formula(expression, list(ROW))


def test_a_failure_is_reported_with_the_cell_that_caused_it():
    result, values = calculated('"Qty" * "Price"', "Qty,Price\n2,1.5\n2,free\n", type="decimal")
    assert values == ["3", "bad"]
    assert result.errors.select("row", "column", "source", "value").rows() == [(3, "result", "Price", "free")]


def test_a_doubtful_number_is_settled_by_its_column_or_by_a_person():
    assert calculated("n * 2", table({"n": ["1,234", "0,5"]}, size=1), type="decimal")[1] == ["2.468", "1"]
    (question,) = calculated("n * 2", {"n": ["1,234"]})[0].report.questions
    assert calculated("n * 2", {"n": ["1,234"]}, answers={question.column: "1,234.56"})[1] == ["2468"]


def test_a_result_or_a_workbook_number_is_never_in_doubt():
    sample = table({"n": ["1.234", None]})
    sample.frame = sample.frame.with_columns(pl.Series(native_mask("n"), [True, False]))
    result, values = calculated("COALESCE(n, 2.468)", sample, type="decimal")
    assert (result.report.questions, values) == ([], ["1.234", "2.468"])


numbers = st.decimals(min_value=-(10**9), max_value=10**9, places=4)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(numbers, numbers, numbers.filter(bool)), min_size=1, max_size=30))
def test_arithmetic_is_exact(rows):
    content = {name: [f"{row[place]:f}" for row in rows] for place, name in enumerate("abc")}
    exact = [[Fraction(number) for number in row] for row in rows]
    products = calculated("a * b - c", content)[1]
    assert [Fraction(Decimal(text)) for text in products] == [a * b - c for a, b, c in exact]
    for text, (a, b, c) in zip(calculated("ROUND((a + b) / c, 3)", content)[1], exact, strict=True):
        assert abs(Fraction(text) - (a + b) / c) <= Fraction(1, 2000)
