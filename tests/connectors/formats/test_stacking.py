import zipfile

import polars as pl
import pytest

from config.core.errors import HeadraceError
from config.core.sources import ROW
from connectors.formats import stacking
from connectors.formats.archives import COMBINED
from connectors.formats.reading import open_table


def combined(folder, **members):
    with zipfile.ZipFile(path := folder / "files.zip", "w") as archive:
        archive.comment = COMBINED
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return path


@pytest.mark.parametrize("kept_open", [0, 10**6])
def test_files_are_stacked_by_column_name_and_each_row_names_its_place(tmp_path, monkeypatch, kept_open):
    monkeypatch.setattr(stacking, "_KEPT_OPEN_BYTES", kept_open)
    path = combined(tmp_path, a_csv="id,name\n1,Ada\n", b_json="[]", c_csv="City;ID\nRome;2\n\nOslo;3\n")
    with open_table(path, "files.zip") as table:
        rows = pl.concat(table.batches(), how="diagonal")
    assert table.columns == ["id", "name", "City", "_source_file", "_source_row"]
    assert rows.select(ROW, *table.columns).rows() == [
        (2, "1", "Ada", None, "a.csv", "2"),
        (4, "2", None, "Rome", "c.csv", "2"),
        (6, "3", None, "Oslo", "c.csv", "4"),
    ]


def test_a_damaged_file_is_named(tmp_path):
    path = combined(tmp_path, a_csv="id\n1\n", b_json='[{"id": 2}, {')
    with pytest.raises(HeadraceError, match=r'holds "b\.json", which is a JSON file'), open_table(path, "files.zip"):
        pass
