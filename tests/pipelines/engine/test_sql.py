"""Each expected value is what Spark SQL gives, but for the differences that docs/yaml.md states."""

import re
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from config.core.storage_types import as_text
from pipelines.engine.schema import Field
from pipelines.engine.sql.expression import Expression, verified
from pipelines.engine.sql.scope import FUNCTIONS

ROW = {
    "name": "ada LOVE-lace",
    "zip": "00123",
    "age": "9",
    "price": "-12.345",
    "lowest": str(-(2**63)),
    "none": None,
    "day": "2024-02-29",
    "time": "2024-02-29T13:05:09.5+01:00",
    "doc": '{"a": {"b": [1, "x"]}}',
    "address.city": "Zürich",
    "two words": " x ",
}
BAD = "a bad cell"

CASES = {
    "age > 30": "false",
    "age < '30'": "true",
    "age < zip": "true",
    "name > 'b'": "false",
    "zip = 123": "true",
    "zip = '123'": "false",
    "AGE = 9.0": "true",
    'name = "ada LOVE-lace"': "true",
    "name > 3": BAD,
    "coalesce(split(none, ','), split(name, ' ')[7], split('a,', ',')[1] || '!')": "!",
    "date_format(day, 'dd.MM.yyyy') < name": BAD,
    "concat(age, ',5') < zip": BAD,
    "concat('$', age) < zip": BAD,
    "time < concat(day, ' 12:30')": "true",
    "none > 3": None,
    "none = none": None,
    "none <=> none": "true",
    "none != 'a' OR age = 9": "true",
    "NOT (none = 'a')": None,
    "age = 1 AND name > 3": "false",
    "age IN (1, 9)": "true",
    "age NOT IN (1, NULL)": None,
    "price BETWEEN -13 AND -12": "true",
    "none IS NULL AND age IS NOT NULL AND isnull(none) AND isnotnull(age)": "true",
    "age IS DISTINCT FROM none": "true",
    "name LIKE 'ada _OVE%' AND name NOT LIKE 'ADA%' AND name ILIKE 'ADA%'": "true",
    r"'50%' LIKE '50\%' AND NOT '50x' LIKE '50!%' ESCAPE '!'": "true",
    r"zip RLIKE '^\\d+$' AND regexp_like(name, 'LO')": "true",
    "day >= '2024-02-29' AND time < '2024-02-29 12:06:00' AND day < DATE '2024-03-01'": "true",
    "name >= '2024-02-29'": BAD,
    "CASE WHEN age > 10 THEN name + 1 WHEN age > 5 THEN 'mid' ELSE 'low' END": "mid",
    "CASE age WHEN 1 THEN 1 WHEN 9 THEN 2.5 END": "2.5",
    "if(none > 1, 'a', 'b')": "b",
    "coalesce(none, zip, 0)": "00123",
    "coalesce(timestamp(none), '2024-02-29')": "2024-02-29T00:00:00Z",
    "coalesce(int(none), '007') || coalesce(int(none), 'n/a') || greatest('1', '20', 3)": "7n/a20",
    "nvl(none, 1) + nvl2(none, 10, 20)": "21",
    "nullif(age, 9)": None,
    "greatest(age, zip, none)": "00123",
    "least(age, 10, 4.5)": "4.5",
    "assert_true(age > 10, 'Too young.')": BAD,
    "age + 1": "10",
    "-age * 2 - 1": "-19",
    "price * price": "152.399025",
    "0.1 + 0.2": "0.3",
    "7 / 2": "3.5",
    "floor(age * 49 / 49) || floor(0.3 / 0.1) || floor(try_divide(price, -0.005))": "932469",
    "1e21 % age": "1.0",
    "(age - 9) / -5": "0.0",
    "pmod(-7, -3) || pmod(7, -3)": "-11",
    "exp(age * 100)": BAD,
    "-7 DIV 2": "-3",
    "-7 % 3 + mod(price, 10)": "-3.345",
    "concat_ws(' ', bigint(lowest) % 10, bigint(lowest) DIV 10, -7 % bigint(lowest))": "-8 -922337203685477580 -7",
    "abs(bigint(lowest))": BAD,
    "age / (age - 9)": BAD,
    "try_divide(age, 0)": None,
    "9223372036854775807 + int(age)": BAD,
    "round(price, 2)": "-12.35",
    "round(2.5) + bround(2.5) + round(1250, -2)": "1305",
    "round(1.005e0, 2)": "1.01",
    "round(age / 90000000, 2) + round(1e25, 2) / 1e25": "1.0",
    "none / (age - 9)": None,
    "pmod(-7, 3) || repeat(age, 2)": "299",
    "months_between('1997-02-28 10:30:00', '1996-10-30') * months_between(day, '2024-01-31')": "3.94959677",
    "floor(price) * ceil(price)": "156",
    "abs(price) * sign(price)": "-12.345",
    "pow(age, 2) + sqrt(age) + ln(exp(0)) + log10(100)": "86.0",
    "floor(log10(age + 991))": "3",
    "sqrt(price)": None,
    "CAST(zip AS INT)": "123",
    "CAST(price AS INT)": BAD,
    "CAST(price * 1 AS INT)": "-12",
    "CAST(price AS DECIMAL(10, 2))": BAD,
    "CAST(price AS DECIMAL(10, 3))": "-12.345",
    "CAST(age / 7 AS DECIMAL(10, 2))": "1.29",
    "CAST(zip AS DECIMAL(2, 0))": BAD,
    "CAST(age * 100 AS TINYINT)": BAD,
    "CAST(concat(age, ',000') AS DOUBLE)": BAD,
    "TRY_CAST(name AS INT)": None,
    "double(price) + float(1) + bigint(age)": "-2.3450000000000006",
    "boolean('Yes') AND CAST(age = 9 AS INT) = 1": "true",
    "string(timestamp(time)) || left(timestamp(day), 30)": "2024-02-29 12:05:09.52024-02-29 00:00:00",
    "concat(CAST(age AS DECIMAL(5, 2)), ' ', 1.50)": "9.00 1.50",
    "double(timestamp(time))": "1709208309.5",
    "date(day || ' 1:2:3.123456789') || hour(day || ' 1:2:3.1234560')": "2024-02-291",
    "timestamp(day || ' 23:59:60')": BAD,
    "timestamp(day || ' 01:02:03.1234567')": BAD,
    "date(time)": "2024-02-29",
    "upper(name) || lower(name) || initcap(name)": "ADA LOVE-LACEada love-laceAda Love-lace",
    "initcap('ßa') || reverse('e\u0301')": "Ssa\u0301e",
    "coalesce(repeat(none, 0), string(instr(none, '')))": None,
    "concat_ws('+', split(name, ' '), split(none, ' '), '[1]') || split('', '')": 'ada+LOVE-lace+[1][""]',
    "reverse(split(name, ' '))": BAD,
    "split(name, ' ') || split(zip, '1')": BAD,
    r"regexp_replace(address.city || '\u00a0$', r'[\W\s]', '') || regexp_replace('ü$', r'\p{Punct}', '')": "Zrichü",
    r"regexp_extract(address.city, r'(?U)\w+', 0) || regexp_extract('a\r', '.*', 0)": "Züricha",
    "regexp_replace(name, '(.)(.)(.)(.)(.)(.)(.)(.)(.)(.)', '$10$11')": "la1ace",
    """get_json_object('{"a": 1, "a b": 2}', '$.a b')""": "2",
    r"'[a--' RLIKE r'\[[+\--a]--'": "true",
    "length(sha2(name, 512))": "128",
    "unbase64('YQ==YQ==' || left(name, 0))": BAD,
    "length(address.city)": "6",
    "concat(trim(`two words`), ltrim(`two words`), rtrim(`two words`))": "xx  x",
    "trim(LEADING '0' FROM zip)": "123",
    "concat(name, none)": None,
    "concat_ws('-', zip, none, age + 1)": "00123-10",
    "substring(name, 5, 4) || substr(name, -4) || substring(name FROM 1 FOR 1)": "LOVElacea",
    "left(name, 3) || right(name, int(age) - 8) || reverse(zip)": "adae32100",
    "lpad(age, 4, 'ab') || rpad(zip, 3) || rpad(age, 2)": "aba90019 ",
    "replace(name, 'a', '$1')": "$1d$1 LOVE-l$1ce",
    "translate(name, 'al-', '41')": "4d4 LOVE14ce",
    "regexp_replace(name, '(a)(d)', '$2$1x')": "daxa LOVE-lace",
    "regexp_extract(name, '([A-Z]+)-', 1) || regexp_extract(name, 'q', 0)": "LOVE",
    "split(name, '[ -]')[1] || split_part(name, '-', -1) || substring_index(name, ' ', 1)": "LOVElaceada",
    "instr(address.city, 'ri') * 100 + locate('q', name) * 10 + position('d' IN name)": "302",
    "contains(name, 'LOVE') AND startswith(zip, '00') AND endswith(zip, 23)": "true",
    "get_json_object(doc, '$.a.b[1]') || doc.a.b[0] || doc['a']['b'][1]": "x1x",
    "md5('Spark')": "8cde774d6f7333752ed72cacddb05126",
    "sha1('Spark')": "85f5955f4b27a9a4c2aab6ffe5d7189fc298b92c",
    "sha2('Spark', 256)": "529bc3b07127ecb7e53a4dcf1991d9152c24537d919178022b2c42657f79a26b",
    "crc32('Spark')": "1557323817",
    "xxhash64(none) = 42 AND xxhash64(zip) != xxhash64(age) AND md5(none) IS NULL": "true",
    "unbase64(base64(address.city))": "Zürich",
    "unbase64(name)": BAD,
    "to_date('29.2.2024', 'd.M.yyyy')": "2024-02-29",
    "to_date(concat('0', age, '/99'), 'MM/yy')": "2099-09-01",
    "to_date(concat('1.1.2', age), 'd.M.yyyy')": BAD,
    "to_timestamp('2024-02-29T01 PM', \"yyyy-MM-dd'T'hh a\")": "2024-02-29T13:00:00Z",
    "to_date('01.01.0001', 'dd.MM.yyyy')": "0001-01-01",
    "to_date('202411' || age, 'yyyyMMdd')": BAD,
    "to_timestamp('12:30:05.1', 'HH:mm:ss.SSS')": "1970-01-01T12:30:05.100Z",
    "date_format(time, \"h 'o''clock' XXX xxx\")": "12 o'clock Z +00:00",
    "to_date(name)": BAD,
    "try_to_timestamp(name)": None,
    "date_format(time, 'EEE d MMM yyyy HH:mm:ss.SSS')": "Thu 29 Feb 2024 12:05:09.500",
    "concat_ws(' ', year(day), quarter(day), month(day), day(day), dayofweek(day), weekday(day))": "2024 1 2 29 5 3",
    "concat_ws(' ', dayofyear(day), weekofyear(day), hour(time), minute(time), second(time))": "60 9 12 5 9",
    "extract(YEAR FROM day)": "2024",
    "extract(SECOND FROM time) + extract(WEEK FROM day)": "18.5",
    "months_between(time, '2024-01-01')": "1.91947021",
    "from_unixtime(price, 'ss.SSS') || unix_timestamp(timestamp_seconds(price))": "48.000-12",
    "date_sub(date_add(day, age), 1)": "2024-03-08",
    "add_months(day, 12)": "2025-02-28",
    "datediff(day, '2024-01-01') + (date(day) - date('2024-02-28'))": "60",
    "date(day) + 1": "2024-03-01",
    "date(day) - INTERVAL 1 MONTH": "2024-01-29",
    "time + INTERVAL 2 HOURS": "2024-02-29T14:05:09.500Z",
    "last_day(trunc(day, 'year'))": "2024-01-31",
    "date_trunc('hour', from_utc_timestamp(time, 'Asia/Tokyo'))": "2024-02-29T21:00:00Z",
    "make_date(2023, 2, age + 20)": BAD,
    "unix_timestamp(day)": "1709164800",
    "from_unixtime(age, 'yyyy ss')": "1970 09",
    "timestamp_seconds(age) > timestamp_millis(zip)": "true",
    "current_date > date(day) AND current_timestamp() > timestamp(time)": "true",
}


@pytest.mark.parametrize("height", [1, 3])
def test_expressions_mean_what_they_do_in_spark(height):
    rows = pl.DataFrame([ROW] * height, schema=dict.fromkeys(ROW, pl.String))
    results = {}
    for text in CASES:
        values, failures = Expression(verified(text), dict.fromkeys(ROW, Field()), "Test", datetime.now(UTC)).evaluate(
            rows
        )
        (results[text],) = {BAD} if failures else set(as_text(values))
        assert len(values) == height and all(len(problem.rows) == height for _, problem in failures), text
    assert results == CASES


def test_the_manual_names_each_function_and_each_is_tested_under_one_of_its_names():
    manual = Path("docs/yaml.md").read_text()
    assert [name for name in FUNCTIONS if f"`{name}`" not in manual] == []
    listed = manual.partition("| Functions |")[2].partition("\n\n")[0]
    first_names = re.findall(r"(?<!= )`(\w+)`", listed)
    assert [name for name in first_names if not any(name in case.lower() for case in CASES)] == []


def test_only_the_cells_that_fail_are_blamed():
    rows = pl.DataFrame({"a": ["1", "x", "2.50", None], "b": ["1", "1", "0", "0"]})
    values, failures = Expression("a / b", {"a": Field(), "b": Field()}, "Test", datetime.now(UTC)).evaluate(rows)
    assert values.to_list() == [1, None, None, None]
    assert [(column, problem.rows.arg_true().to_list()) for column, problem in failures] == [("a", [1]), ("b", [2])]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("uper(a)", 'Did you mean "upper"'),
        ("upper(a, b)", r"upper\(text\)"),
        ("a >", "cannot be read"),
        ("a = 1; DROP TABLE b", "cannot be read"),
        ("a IN (SELECT b FROM read_csv('/etc/passwd'))", "only its own row"),
        ("lpad(a, 1000000000, 'x')", "up to 500"),
        ("a RLIKE '(?=x)'", "regular expression"),
        ("date_format(a, 'YYYY')", "date pattern"),
        ("date_format(a, 'yyyy[-MM]')", "date pattern"),
        ("split(a, '|')", "matches empty text"),
        (r"split(a, r'\b')", "matches empty text"),
        ("a RLIKE '[[:alpha:]]'", "cannot stand in brackets"),
        ("a RLIKE '[+--]'", "cannot stand in brackets"),
        ("regexp_replace(a, '(b)', '$2')", "no group 2"),
        ("xxhash64(int(a))", "takes text"),
        ("timestamp(a) - date(b)", "use datediff"),
        ("CAST(a AS BINARY)", "No column can have"),
        ("a + 1 / 0", "every row"),
        ("a" + " + 1" * 500, "too deeply"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_beforehand(text, reason):
    with pytest.raises(ValueError, match=reason):
        verified(text)
