import pytest

from tdm.types.base import Settlement
from tdm.types.number_grammar import COMMA, POINT
from tests.tdm.types.delivery import BAD, deliver, loaded


@pytest.mark.parametrize(
    ("type_name", "cell", "choices"),
    [
        ("date", "01/02/2024", ["DMY", "MDY"]),
        ("date", "01/02/24", ["DMY", "MDY", "YMD"]),
        ("decimal", "1,234", [POINT, COMMA]),
        ("decimal", "1.234", [POINT, COMMA]),
        ("float", "-1.234", [POINT, COMMA]),
    ],
)
def test_a_doubtful_cell_alone_is_a_question(type_name, cell, choices):
    settlement = deliver(type_name, [cell]).settlement
    assert f'"{cell}"' in settlement.doubt
    assert (list(settlement.choices), settlement.spelling) == (choices, None)


@pytest.mark.parametrize(
    ("type_name", "cells"),
    [("date", ["05/05/2024", "2024-01-02", "1 Feb 2024", "05/05/24", "?"]), ("decimal", ["12", "1 234", "$5", "?"])],
)
def test_cells_that_read_the_same_either_way_settle_nothing(type_name, cells):
    assert deliver(type_name, cells).settlement == Settlement()


@pytest.mark.parametrize(
    ("type_name", "cells", "values", "spelling"),
    [
        ("date", ["01/02/2024", "12/25/2024"], ["2024-01-02", "2024-12-25"], "MDY"),
        ("decimal", ["2.000", "0,5"], ["2000", "0.5"], COMMA),
    ],
)
def test_late_evidence_makes_a_second_pass_and_early_evidence_does_not(type_name, cells, values, spelling):
    late, early = (deliver(type_name, order, batch_size=1) for order in (cells, cells[::-1]))
    assert (late.values, late.passes, late.settlement.spelling) == (values, 2, spelling)
    assert (early.values, early.passes, early.settlement.spelling) == (values[::-1], 1, spelling)


def test_a_pin_decides_doubtful_cells():
    assert loaded("date", ["01/02/2024"], pinned="MDY") == ["2024-01-02"]
    assert loaded("date", ["01/02/24"], pinned="YMD") == ["2001-02-24"]
    assert loaded("decimal", ["1.234"], pinned=COMMA) == ["1234"]
    assert loaded("integer", ["1,234"], pinned=COMMA) == [BAD]


def test_evidence_against_the_pin_is_a_question_when_a_cell_is_doubtful():
    assert "Earlier deliveries" in deliver("date", ["01/02/2024", "12/25/2024"], pinned="DMY").settlement.doubt
    assert "Earlier deliveries" in deliver("decimal", ["1.234", "0.5"], pinned=COMMA).settlement.doubt


def test_evidence_against_the_pin_is_a_proposal_also_when_no_cell_is_doubtful():
    outcome = deliver("date", ["12/25/2024"], pinned="DMY")
    assert (outcome.settlement.spelling, outcome.settlement.was, outcome.settlement.proposed) == (None, "DMY", "MDY")


def test_a_given_spelling_is_never_questioned():
    outcome = deliver("decimal", ["1.234", "0.5", "0.25"], given=COMMA)
    assert (outcome.values, outcome.settlement) == (["1234", BAD, BAD], Settlement(COMMA))
    assert "decimal comma" in outcome.messages[1]


def test_only_an_overwhelming_majority_settles_doubtful_cells():
    others = ["12/25/2024", "01/02/2024"]
    assert loaded("date", others + ["25/12/2024"] * 19)[:2] == [BAD, "2024-02-01"]
    assert "disagree" in deliver("date", others + ["25/12/2024"] * 18).settlement.doubt


def test_without_doubtful_cells_the_minority_is_reported_and_a_tie_is_a_question():
    assert loaded("decimal", ["0.5", "1,5", "2,5"]) == [BAD, "1.5", "2.5"]
    assert "disagree" in deliver("decimal", ["0.5", "1,5"]).settlement.doubt


@pytest.mark.parametrize("cells", [["24/03/01", "24/03/15"], ["24-03-15"], ["99/12/31", "98/01/15"], ["31/02/24"]])
def test_short_dates_that_may_have_the_year_first_are_a_question(cells):
    assert "YMD" in deliver("date", cells).settlement.choices


def test_other_short_dates_have_the_year_last():
    assert loaded("date", ["25/12/24", "01/02/24", "31/02/24"]) == ["2024-12-25", "2024-02-01", BAD]
