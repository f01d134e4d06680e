"""One column of each type, in which each value comes about ten times."""

import random
import uuid
from datetime import datetime, timedelta
from functools import partial

import polars as pl
from stdnum import ean, iban
from stdnum.iso7064 import mod_11_10

from tdm.types.base import column_types
from tests.benchmarks.bench import SEED
from tests.benchmarks.loads import loaded
from tests.benchmarks.matrix import Case, group, lacking

USUAL = 50_000


def _among(*words):
    return lambda n: words[n % len(words)]


def _moment(pattern):
    return lambda n: f"{datetime(1990, 1, 1) + timedelta(seconds=n):{pattern}}"


def _iban(n):
    return f"NL{iban.calc_check_digits(f'NL00ABNA{n:010}')}ABNA{n:010}"


def _checked(digits, check):
    return digits + check.calc_check_digit(digits)


# By type, and after a comma a harder spelling: the cell for a number below a billion.
CELLS = {
    "string": "Item {}".format,
    "integer": str,
    "integer, with thousands marks": "{:,}".format,
    "decimal": lambda n: f"{n / 100:.2f}",
    "decimal, with marks and a currency": lambda n: f"{n // 100:,}".replace(",", ".") + f",{n % 100:02} €",
    "float": lambda n: repr(n / 7),
    "percentage": lambda n: f"{n % 10_000 / 100:.2f}%",
    "boolean": _among("true", "No", "1", "ja"),
    "date": _moment("%Y-%m-%d"),
    "date, day first": _moment("%d/%m/%Y"),
    "date, with month names": _moment("%B %d, %Y"),
    "datetime": _moment("%Y-%m-%dT%H:%M:%SZ"),
    "datetime, month first with PM": _moment("%m/%d/%Y %I:%M %p"),
    "time": _moment("%H:%M:%S"),
    "category": _among("Open", "paid", "SHIPPED"),
    "email": "buyer{}@example.org".format,
    "url": "https://example.org/items/{}?from=feed".format,
    "phone": lambda n: f"+44 20 7{n % 1000:03} {n // 1000 % 10_000:04}",
    "country": _among("DE", "France", "USA", "Österreich"),
    "currency_code": _among("EUR", "usd", "€", "Swiss Franc"),
    "iban": _iban,
    "bic": lambda n: f"DEUTDE{n % 90 + 10}{n // 90 % 1000:03}",
    "vat_number": lambda n: "DE" + _checked(str(10**7 + n % 10**7), mod_11_10),
    "gtin": lambda n: _checked(f"400{n:09}", ean),
    "postal_code": lambda n: f"{n % 100_000:05}",
    "uuid": lambda n: str(uuid.UUID(int=n * 3**60)),
    "json": '{{"id": {}, "tags": ["a", "b"]}}'.format,
}
_OPTIONS = {"category": {"options": ["Open", "Paid", "Shipped"]}}


@group
def types(bench, servers):
    def run(kind, cell, rows):
        values = pl.Series("value", map(cell, random.Random(SEED).sample(range(10**9), rows // 10)))
        frame = values.sample(rows, with_replacement=True, seed=SEED).to_frame().with_row_index("id")
        column = {"key": "value", "type": kind, "required": True} | _OPTIONS.get(kind, {})
        return loaded(bench, frame, [{"key": "id", "type": "integer"}, column])

    yield from lacking(column_types, CELLS)
    for name, cell in CELLS.items():
        yield Case(name, USUAL, partial(run, name.partition(",")[0], cell))
