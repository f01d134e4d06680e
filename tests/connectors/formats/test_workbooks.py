import io
import struct
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.connectors.formats.conftest import xlsx, zipped


def with_cell(cell_xml):
    """A workbook whose cell B2 is written as other programs write it."""
    with zipfile.ZipFile(io.BytesIO(xlsx([["id", "value"], [1, 777]]))) as package:
        parts = {name: package.read(name) for name in package.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(parts | {sheet: parts[sheet].replace(b'<c r="B2" t="n"><v>777</v></c>', cell_xml.encode())})


def ods(cell_xml):
    def text(value):
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    rows = "".join(
        f"<table:table-row>{row}</table:table-row>" for row in (text("id") + text("v"), text("a") + cell_xml)
    )
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text", "calcext"))
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="One">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


CELLS = [
    (1.234, "1.234", True),
    ("1.234", "1.234", False),
    (12.0, "12", True),
    (-3, "-3", True),
    (1e21, "1000000000000000000000", True),
    (1.5e-9, "0.0000000015", True),
    (4006381333931, "4006381333931", True),
    ("00123", "00123", False),
    (True, "true", True),
    (date(2024, 3, 1), "2024-03-01", True),
    (date(1885, 6, 2), "1885-06-02", True),
    (datetime(2024, 3, 1, 10, 0, 59), "2024-03-01T10:00:59", True),
    (time(9, 30), "09:30:00", True),
    (timedelta(hours=30, minutes=5), "30:05:00", True),
    ("#DIV/0!", "#DIV/0!", False),
]


@pytest.mark.parametrize("is_1904", [False, True])
def test_each_cell_of_a_mixed_column_has_its_own_text_and_mask(read, is_1904):
    def set_calendar(book):
        book.epoch = CALENDAR_MAC_1904 if is_1904 else book.epoch

    result = read(xlsx([["value"], *([cell] for cell, _, _ in CELLS)], set_calendar))
    assert result.rows == [[text] for _, text, _ in CELLS]
    assert result.native("value") == [native for _, _, native in CELLS]


@pytest.mark.parametrize(
    ("cell_xml", "text"),
    [
        ('<c r="B2"><v>0.30000000000000004</v></c>', "0.3"),
        ('<c r="B2"><v>1234567890123456789</v></c>', "1234567890123456789"),
        ('<c r="B2"><f>A2*2</f><v>2</v></c>', "2"),
        ('<c r="B2" t="str"><f>""</f><v></v></c>', None),
        ('<c r="B2" t="e"><f>NA()</f><v>#N/A</v></c>', "#N/A"),
    ],
)
def test_saved_values(read, cell_xml, text):
    result = read(with_cell(cell_xml))
    assert (result.rows, result.faults) == ([["1", text]], {})


def test_a_formula_without_a_result_is_a_fault(read):
    result = read(xlsx([["id", "double"], [1, "=A2*2"], [2, 4], [None, '=A3&"x"']]))
    assert result.rows == [["1", "=A2*2"], ["2", "4"], [None, '=A3&"x"']]
    assert result.faults == {2: "=A2*2", 4: '=A3&"x"'}


def test_a_table_away_from_the_corner_keeps_its_row_numbers(read):
    result = read(xlsx([[], [None, "Title"], [], [None, None, "id", "n"], [None, None, 1, 2], [], [None, None, 3, 4]]))
    assert (result.columns, result.numbers) == (["id", "n"], [5, 7])


def test_a_late_value_beside_the_table_gets_a_column(read):
    result = read(xlsx([["id"], *([number] for number in range(500)), [7, "late"]]))
    assert (result.columns, result.rows[-1]) == (["id", "Column 2"], ["7", "late"])


@pytest.mark.parametrize("second_row", [["net", "tax", "net", "tax"], ["a", "b", "c", "d"]])
def test_a_merged_header_with_two_tiers(read, second_row):
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "D1:E1"):
            book.active.merge_cells(cells)

    result = read(xlsx([["name", "Plan", None, "Actual"], [None, *second_row], ["Ann", 1, 2, 3, 4]], merge))
    repeated = ["Plan net", "Plan tax", "Actual net", "Actual tax"]
    assert result.columns == ["name", *(repeated if "net" in second_row else second_row)]
    assert result.numbers == [3]


def test_a_merged_title_is_no_header(read):
    result = read(xlsx([["Prices"], ["item", "price"], ["Tea", 2]], lambda book: book.active.merge_cells("A1:B1")))
    assert result.columns == ["item", "price"]


def test_hidden_and_empty_sheets_are_read_only_when_chosen(read, refused):
    def add_sheets(book):
        book.active.sheet_state = "hidden"
        book.create_sheet("Empty")
        book.create_sheet("Orders").append(["order"])
        book.active = 2

    content = xlsx([["lookup"]], add_sheets)
    table = read(content).table
    assert (table.sheets, table.sheet, table.columns) == (["Sheet", "Empty", "Orders"], "Orders", ["order"])
    assert read(content, sheet="sheet").columns == ["lookup"]
    assert refused(content, sheet="Empty").code == "empty_file"
    error = refused(content, sheet="Sales")
    assert (error.code, error.sheets) == ("unknown_sheet", table.sheets)


def test_a_stray_cell_in_the_far_corner_is_refused(refused):
    assert refused(xlsx([["id"]], lambda book: book.active.cell(1_048_576, 16_384, "x"))).code == "over_limit"


def test_an_encrypted_workbook_is_refused(refused):
    container = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1024, b"\0") + "EncryptedPackage\0".encode("utf-16-le")
    assert refused(container).code == "password_protected"


def test_ods_cells(read, refused):
    assert read(ods('<table:table-cell office:value-type="float" office:value="2.50"/>')).rows == [["a", "2.5"]]
    error_cell = (
        '<table:table-cell table:formula="of:=1/0" office:value-type="string" office:string-value=""'
        ' calcext:value-type="error"><text:p>#DIV/0!</text:p></table:table-cell>'
    )
    assert read(ods(error_cell)).rows == [["a", "#DIV/0!"]]
    assert refused(ods('<table:table-cell table:formula="of:=1+1"/>')).code == "uncalculated_formulas"


@pytest.mark.parametrize("name", ["postcodes.xls", "postcodes.ods"])
def test_the_zeros_that_a_format_shows_are_kept_in_other_workbooks_too(read, name):
    assert read((Path(__file__).parent / name).read_bytes()).rows == [
        ["02134", "7", "0.5"],
        ["90210", "0", "12"],
        ["00501", "10", None],
    ]


def xlsb(rows):
    """Of one column. A row is a cell's kind of record, its style and its content. Style 1 is the format 00000."""

    def record(kind, content=b""):
        return bytes([kind] if kind < 128 else [kind & 127 | 128, kind >> 7]) + bytes([len(content)]) + content

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    def styles(begin, *formats):
        each = (record(47, struct.pack("<HH12x", 0, key)) for key in formats)
        return record(begin, struct.pack("<I", len(formats))) + b"".join(each) + record(begin + 1)

    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + text("00000")) + record(616)
    cells = b"".join(
        record(0, struct.pack("<I13x", number)) + record(kind, struct.pack("<II", 0, style) + content)
        for number, (kind, style, content) in enumerate([(6, 0, text("zip")), *rows])
    )
    extent = record(148, struct.pack("<4I", 0, len(rows), 0, 0))
    sheet = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Places"))
    link = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
    return zipped(
        {
            "xl/workbook.bin": record(131) + record(143) + sheet + record(144) + record(157) + record(132),
            "xl/_rels/workbook.bin.rels": f"<Relationships>{link}</Relationships>",
            "xl/styles.bin": formats + styles(626, 164) + styles(617, 0, 164),
            "xl/worksheets/sheet1.bin": record(129) + extent + record(145) + cells + record(146) + record(130),
        }
    )


def test_the_zeros_that_a_format_shows_are_kept_in_xlsb(read):
    cells = {
        "02134": (2, 1, struct.pack("<i", 2134 << 2 | 2)),
        "00012": (2, 1, struct.pack("<i", 1200 << 2 | 3)),
        "00064": (2, 1, struct.pack("<d", 64)[4:]),
        "00501": (5, 1, struct.pack("<d", 501)),
        "00007": (9, 1, struct.pack("<d10x", 7)),
        "90210": (5, 1, struct.pack("<d", 90210)),
        "1.5": (5, 1, struct.pack("<d", 1.5)),
        "-3": (2, 1, struct.pack("<i", -3 << 2 | 2)),
        "42": (5, 0, struct.pack("<d", 42)),
    }
    assert read(xlsb(cells.values())).rows == [[shown] for shown in cells]


def test_html_saved_as_xls(read):
    page = """<html><head><meta charset="windows-1252"><style>td {}</style></head><body>
        <table><tr><td>Logo</td></tr></table>
        <table><tr><td colspan=3>Customers</td></tr><tr><th>zip</th><th>name</th><th>note</th></tr>
        <tr><td rowspan=2>00123</td><td><b>René</b> &amp;
            Co</td><td>one<br>two</td></tr><tr><td>Bo</td><td>&nbsp;</td></tr></table></body></html>"""
    result = read(page.encode("cp1252"))
    assert (result.table.sheet, result.columns) == ("Table 2", ["zip", "name", "note"])
    assert result.rows == [["00123", "René & Co", "one\ntwo"], [None, "Bo", None]]


def test_excel_2003_xml(read):
    space = "urn:schemas-microsoft-com:office:spreadsheet"
    result = read(f"""<?xml version="1.0"?><Workbook xmlns="{space}" xmlns:ss="{space}"><Worksheet ss:Name="One"><Table>
        <Row><Cell><Data ss:Type="String">n</Data></Cell>
        <Cell ss:Index="3"><Data ss:Type="String">on</Data></Cell></Row>
        <Row ss:Index="4"><Cell><Data ss:Type="Number">1.50</Data><Comment><Data>Hm</Data></Comment></Cell>
        <Cell><Data ss:Type="Boolean">1</Data></Cell>
        <Cell><Data ss:Type="DateTime">2024-03-01T00:00:00.000</Data></Cell>
        </Row></Table></Worksheet></Workbook>""")
    assert (result.columns, result.numbers) == (["n", "Column 2", "on"], [4])
    assert result.rows == [["1.5", "true", "2024-03-01"]]


def test_a_cover_sheet_is_passed_over_only_for_a_table(read):
    cover = [["Exported from the shop"], ["Do not edit"]]
    assert read(xlsx(cover, lambda book: book.create_sheet("Orders").append(["id", "n"]))).table.sheet == "Orders"
    assert read(xlsx(cover)).rows == [["Do not edit"]]


@pytest.mark.parametrize(
    ("number", "number_format", "text"),
    [
        (2134, "00000", "02134"),
        (0, "000", "000"),
        (123456, "00000", "123456"),
        (12345678, "000\\-00\\-0000", "012345678"),
        (21.5, "00000", "21.5"),
        (5, "0.00", "5"),
        (0.125, "0.0%", "0.125"),
    ],
)
def test_a_number_keeps_the_leading_zeros_that_its_format_shows(read, number, number_format, text):
    def style(book):
        book.active["B2"].number_format = number_format

    result = read(xlsx([["id", "code"], [7, number], [8, 42]], style))
    assert (result.rows, result.native("code")) == ([["7", text], ["8", "42"]], [True, True])


def test_xls(read):
    result = read((Path(__file__).parent / "orders.xls").read_bytes())
    assert (result.table.sheets, result.table.header_row) == (["Hidden", "Orders"], 3)
    assert result.columns == ["code", "amount", "day", "paid"]
    assert result.rows == [["007", "12.5", "2024-03-05", "true"], ["Zoë", "3", "2024-03-05T10:30:00", "#DIV/0!"]]
