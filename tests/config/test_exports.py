import csv
import io

import polars as pl
import pytest
from openpyxl import load_workbook
from python_calamine import CalamineWorkbook

from config.core.errors import HeadraceError
from config.web.exports import download


def exported(format, *cells, header="=header"):
    return b"".join(download([pl.DataFrame({header: cells})], "rows", format))


def test_csv_defuses_formulas_and_leaves_all_else_alone():
    formulas, plain = ["=1+1", "@SUM(A1)", "\t+A1", "-A1"], ["-12.5", "+4930123", "00123", 'a,"b"\nc', "Zoë"]
    rows = csv.reader(io.StringIO(exported("csv", *formulas, *plain).decode("utf-8-sig")))
    assert [cell for (cell,) in rows] == [f"'{text}" for text in ["=header", *formulas]] + plain


def test_a_workbook_holds_each_text_as_it_is():
    texts = [
        "=1+1",
        "00123",
        "#N/A",
        "12345678901234567890",
        " padded ",
        "a\r\nb",
        "bell\a",
        "_x000A_",
        "_x0041_x0042_",
        "<&>",
    ]
    content = exported("xlsx", *texts)
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert [cell for (cell,) in rows] == ["=header", *texts]
    assert {cell.data_type for (cell,) in load_workbook(io.BytesIO(content)).active} == {"s"}


def test_a_character_that_xml_forbids_is_escaped():
    assert load_workbook(io.BytesIO(exported("xlsx", "\uffff"))).active["A2"].value == "_xFFFF_"


@pytest.mark.parametrize(("character", "count"), [("x", 32_768), ("😀", 16_384)])
def test_a_cell_that_a_workbook_would_cut_is_refused(character, count):
    with pytest.raises(HeadraceError, match="Download it as CSV"):
        exported("xlsx", character * count)
