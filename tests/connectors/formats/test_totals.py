import polars as pl
import pytest

from config.core.sources import ROW, TOTALS
from connectors.formats.base import ReadOptions
from connectors.formats.reading import open_table
from connectors.formats.totals import marking_totals

SMALL = "name;kind;amount\na;x;1\nb;y;2\n"
PAIR = "name;amount\nAcme;100\nBeta;200\n"
ORDERS = "id;customer;currency;qty;amount\n1;Acme;EUR;3;1.200,50\n2;Beta;EUR;4;(99,25)\n3;Core;EUR;9;310,00\n"
GROUPS = "name;amount\na;110\nb;225\nNorth total;335\nc;40\nd;7\nSouth total;47\n"


@pytest.fixture
def marks(tmp_path):
    def found(content, **options):
        (path := tmp_path / "file").write_text(content)
        with open_table(path, "sales.csv", ReadOptions(**options)) as table:
            rows = pl.concat(table.batches(), how="diagonal")
        return dict(rows[ROW, TOTALS].drop_nulls().rows()) if TOTALS in rows else {}

    return found


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (SMALL + "Gesamt:;;3", [4]),
        (SMALL + "Summe KW 7;;3\n\nPrinted on Monday", [4, 6]),
        (SMALL + "Subtotal;;3\nTotal;;3", [4, 5]),
        (PAIR + "TOTAL;300", [4]),
        ("^a$;^b$\nAcme;100\nBeta;200\nTotal;300", [4]),
        (ORDERS + ";Total;EUR;16;1.411,25 €", [5]),
        (ORDERS + "Total;;;5,33;1.411,25", [5]),
        (ORDERS + "Total;-;-;-;1.411,26", [5]),
        (ORDERS + ";;;16;1.411,25", [5]),
        ("name;kind;amount\na;x;5\nTotal;;5", [3]),
    ],
)
def test_totals_that_add_up_are_certain(marks, content, rows):
    assert marks(content) == dict.fromkeys(rows, "certain")
    assert marks(content, totals="load") == {}


@pytest.mark.parametrize(
    ("content", "row"),
    [
        (SMALL + ";;3", 4),
        (SMALL + "Total;all;3", 4),
        (SMALL + ";TOTAL;9", 4),
        (SMALL + "Total;;3\nc;z;5", 4),
        ("name;city;seats\nAcme;Oslo;5\nTotal Energies;;5", 3),
        (ORDERS + "Jumlah;;;16;1.411,25", 5),
        (ORDERS + "4;Total;;;1.411,25", 5),
    ],
)
def test_a_line_that_could_be_a_record_is_doubtful_until_somebody_says(marks, content, row):
    found = [marks(content, totals=rule) for rule in (None, "leave_out", "only_certain")]
    assert found == [{row: "doubtful"}, {row: "certain"}, {}]


@pytest.mark.parametrize("last", ["", "Grand total;382"])
def test_leaving_out_the_last_of_several_subtotals_would_not_do(marks, last):
    assert marks(GROUPS + last) == marks(GROUPS + last, totals="leave_out") == {7: "subtotal"}


def test_a_last_group_of_one_row_is_told_by_the_subtotals_before_it(marks):
    assert marks(PAIR + "North total;300\nCore;40\nSouth total;40") == {6: "subtotal"}


@pytest.mark.parametrize(
    "content",
    [
        *(SMALL + last for last in ("Total;z;7", "c;;3", "Totally;;3", ";;4", "Total;;", "Total Oil;;2")),
        PAIR + "Total;999",
        PAIR + "Core;300",
        ORDERS + "4;Total;EUR;2;80,00",
        ORDERS + "4;Total;;2;",
        "name;amount\nAcme;100\n;100",
        "item;qty\nSoap;5\nColgate Total;2\nBrush;1\nDim sum;1",
        "station;date;paid\nEsso;01.03.2024;31\nTOTAL;01.03.2024;44\nAral;02.03.2024;50\nTOTAL;02.03.2024;61",
        "name;year;seats\nAcme;2024;5\nTotal;2024;9",
        "id;name;amount\n1;Acme;100\n2;Beta;200\n3;Total;300",
        "id;name;flag\n1;a;0\n2;b;0\n3;c;1\n4;d;0\n5;Total;1",
        '[{"name": "a", "n": 1}, {"name": "b", "n": 2}, {"name": "Total", "n": 3}]',
    ],
)
def test_a_record_is_not_taken_for_totals(marks, content):
    assert marks(content) == {}


@pytest.mark.parametrize(("first", "amount"), [("Ann", "7"), ("2024-03-01", "-7"), ("12", "-7")])
def test_a_last_record_with_an_empty_cell_costs_no_second_reading(first, amount):
    frame = pl.DataFrame({"id": first, "a": amount, "b": [*"1111", None]}).with_row_index(ROW, 2)
    readings = iter([[(frame, 1.0)]])
    ((batch, _),) = marking_totals(lambda: next(readings), ["id", "a", "b"], None)
    assert batch.equals(frame)


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(("last", "passes"), [("Total", 2), ("Last", 1)])
def test_only_a_suspect_end_has_the_file_read_again(size, last, passes):
    names = ["Total", *"abcdefghij", last, "A note"]
    frame = pl.DataFrame({"name": names, "amount": [*["7"] * 11, "77", None]}).with_row_index(ROW, 2)
    begun = []

    def read():
        begun.append(True)
        return ((batch, 1.0) for batch in frame.iter_slices(size))

    rows = pl.concat((batch for batch, _ in marking_totals(read, ["name", "amount"], None)), how="diagonal")
    assert rows[frame.columns].equals(frame)
    assert len(begun) == passes
    if last == "Total":
        assert rows.drop_nulls(TOTALS)[ROW].to_list() == [13, 14]
