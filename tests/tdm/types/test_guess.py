import pytest

from tdm.types.guess import guess_type
from tests.tdm.types.delivery import Native, cells_of

COLUMNS = {
    "integer": [["1", " -20 ", None], ["0", "1"], ["1,234,567", "2,000"], ["20240301"]],
    "decimal": [["1.5", "2", "0.05"], ["$1,234.50", "($3)"], ["1.234,5", "0,5"], ["1.234"], [Native("1e-07")]],
    "percentage": [["5%", "12.5 %"]],
    "boolean": [["yes", "No"], ["TRUE"], ["Y", "N"]],
    "date": [["2024-03-01", "5 Jan 2024"], ["01/02/2024"], ["5/19/2006 0:00:00"]],
    "datetime": [["2024-03-01", "2024-03-01T10:00:00Z"]],
    "time": [["09:30", "2:15 PM"]],
    "email": [["ann@example.com"]],
    "url": [["https://example.com"]],
    "uuid": [["123e4567-e89b-12d3-a456-426614174000"]],
    "string": [
        *([], [None, " "], ["00123", "456"], ["2025550143"], ["+4930123456"], ["555 123 456"], ["202-555-0143"]),
        *(["12345678901234567890"], ["1.23457E+15"], ["12E3"], ["1", "NA"], ["$5", "€5"], ["F"], ["1.2.10"], ["1."]),
        *(["25/12/2024", "12/25/2024"], ["192.168.100.200"], ["report.pdf"], ["yes", "maybe"], ["3:16", "25:61"]),
    ],
}


@pytest.mark.parametrize(("type_name", "cells"), [(name, cells) for name in COLUMNS for cells in COLUMNS[name]])
def test_a_type_is_guessed_only_when_nothing_is_lost(type_name, cells):
    assert guess_type(cells_of(cells)) == type_name
