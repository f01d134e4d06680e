"""What is proposed, and above all what is not."""

import polars as pl
import pytest

from pipelines.drift.resemblance import Comparison
from tdm.matching.suggest import Target
from tdm.types.base import Cells
from tdm.types.guess import guess_type
from tests.docs.manual import quoted, table

IDS, LATER_IDS = ([f"K{id}" for id in range(first, first + 12)] for first in (0, 100))
TOWNS = ["Oslo", "Lima", "Pune", "Graz", "Kobe", "Cork"] * 2
NAMES = ["Ada", "Lin", "Omar", "Eve", "Ivo", "Uma", "Kai", "Zoe", "Bo", "Max", "Tao", "Ann"]
MAILS, OTHER_MAILS = ([f"{name}@{host}.example" for name in NAMES] for host in ("a", "b"))
DAYS, OTHER_DAYS = ([f"2024-{month}-{day}" for day in range(10, 22)] for month in ("01", "02"))
COUNTS, OTHER_COUNTS = list("123451234512"), list("554433221155")
SUMS, OTHER_SUMS = ([f"{n * step:.2f}" for n in range(20, 32)] for step in (3.17, 4.03))
NUMBERS, LATER_NUMBERS = ([str(id) for id in range(first, first + 12)] for first in (988, 1000))
FLAGS = ["yes", "no"] * 6
# Before and after, by the old names in the manual's examples.
VALUES = {"Amount": (SUMS, OTHER_SUMS), "ID": (NUMBERS, LATER_NUMBERS), "E-Mail": (MAILS, OTHER_MAILS)}


def hinted():
    for row in table("drift.md", "Example"):
        names, before_it = quoted(row["Example"]), {} if "same place" in row["Hint"] else {"Note": NAMES}
        for old, new in zip(names[::2], names[1::2], strict=True):
            yield LATER_IDS, {old: VALUES[old][0]}, before_it | {new: VALUES[old][1]}, {old: new}


@pytest.mark.parametrize(
    ("ids", "before", "now", "expected"),
    [
        *hinted(),
        (IDS, {"Town": TOWNS}, {"F7": TOWNS}, {"Town": "F7"}),
        (IDS, {"A": COUNTS, "B": OTHER_COUNTS}, {"Y": OTHER_COUNTS, "X": COUNTS}, {"A": "X", "B": "Y"}),
        (IDS, {"Quantity": COUNTS}, {"Menge": OTHER_COUNTS}, {"Quantity": "Menge"}),
        (IDS, {"Email": MAILS}, {"Manager email": OTHER_MAILS}, {}),
        (IDS, {"Email": MAILS}, {"Email address": OTHER_MAILS, "F7": MAILS}, {"Email": "F7"}),
        (IDS, {"Town": TOWNS}, {"Birthplace": TOWNS[::-1]}, {}),
        (IDS, {"Town": TOWNS}, {"F7": TOWNS, "F8": TOWNS}, {}),
        (LATER_IDS, {"Email": MAILS}, {"Contact": OTHER_MAILS}, {"Email": "Contact"}),
        (LATER_IDS, {"Email": MAILS}, {"Manager email": OTHER_MAILS}, {}),
        (LATER_IDS, {"Email": MAILS}, {"Note": NAMES, "F7": OTHER_MAILS}, {"Email": "F7"}),
        (LATER_IDS, {"Email": MAILS}, {"F7": OTHER_MAILS, "F8": OTHER_MAILS}, {}),
        (LATER_IDS, {"Email": MAILS}, {"F7": OTHER_MAILS, "Mail address": OTHER_MAILS}, {"Email": "Mail address"}),
        (IDS, {"Amount": SUMS}, {"Total": OTHER_SUMS}, {"Amount": "Total"}),
        (IDS, {"Amount": SUMS}, {"Weight": OTHER_SUMS}, {}),
        (LATER_IDS, {"Amount": SUMS}, {"Tax amount": OTHER_SUMS}, {}),
        (LATER_IDS, {"Amount": SUMS}, {"Note": NAMES, "Weight": OTHER_SUMS}, {}),
        (LATER_IDS, {"ID": NUMBERS}, {"Parent ID": LATER_NUMBERS}, {}),
        (LATER_IDS, {"Customer ID": NUMBERS}, {"Note": NAMES, "Employee ID": LATER_NUMBERS}, {}),
        (LATER_IDS, {"Town": TOWNS}, {"F7": TOWNS[::-1]}, {"Town": "F7"}),
        (LATER_IDS, {"Order date": DAYS}, {"Bestelldatum": OTHER_DAYS}, {"Order date": "Bestelldatum"}),
        (LATER_IDS, {"Order date": DAYS}, {"Ship date": OTHER_DAYS}, {}),
        (LATER_IDS, {"Order date": DAYS}, {"Ship date": DAYS}, {}),
        (LATER_IDS, {"Quantity": COUNTS}, {"Rating": OTHER_COUNTS}, {}),
        (LATER_IDS, {"Active": FLAGS}, {"Newsletter": FLAGS}, {}),
        (LATER_IDS, {"Town": TOWNS}, {"Nickname": NAMES}, {}),
        (LATER_IDS, {"Net price": COUNTS}, {"Gross price": OTHER_COUNTS}, {}),
        (LATER_IDS, {"Address line 1": TOWNS}, {"Address line 2": NAMES}, {}),
        (LATER_IDS, {"Town": TOWNS}, {"Notes": [None] * 12}, {}),
    ],
)
def test_a_column_is_proposed_only_on_evidence(ids, before, now, expected):
    old = pl.DataFrame({"Key": IDS} | before)
    new = pl.DataFrame({"Key": ids} | now).cast(pl.String)
    lost = {name: [Target(name, name, guess_type(Cells(old[name])))] for name in before}
    matches = Comparison(old, new).matches(lost, list(now))
    assert {column: match.header for column, match in matches.items()} == expected
