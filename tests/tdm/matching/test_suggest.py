from hypothesis import given, settings
from hypothesis import strategies as st

from tdm.matching.suggest import Target, suggest_mappings
from tdm.types.base import column_types
from tests.tdm.matching.models import MEMBERS, PURCHASES, matched


def test_the_same_name_is_matched_whatever_its_values():
    file = {"E-MAIL": ["none", "unknown"], "dateOfBirth": [None, None], "Mail address": ["a@example.com"] * 2}
    assert matched(MEMBERS, file) == {"E-MAIL": "email", "dateOfBirth": "date_of_birth"}


def test_a_filled_column_is_preferred_where_key_and_label_both_occur():
    assert matched([Target("tel", "Phone", "string")], {"Phone": [None], "tel": ["555 0100"]}) == {"tel": "tel"}


def test_a_confirmed_mapping_outranks_the_names():
    assert matched(MEMBERS, ["City", "depot 7"], confirmed=[("Depot-7", "city")]) == {"depot 7": "city"}


def test_the_later_of_two_confirmations_holds():
    assert matched(MEMBERS, ["Area"], confirmed=[("Area", "city"), ("Area", "region")]) == {"Area": "region"}


def test_a_confirmation_lapses_with_its_column_or_target():
    assert matched(MEMBERS, ["Town"], confirmed=[("Town", "removed"), ("Gone", "city")]) == {"Town": "city"}


def test_each_suggestion_says_why():
    columns, rows = ["Nr", "Surname", "DOB", "city"], [["7", "Okafor", "1990-04-17", "Porto"]]
    found = suggest_mappings(MEMBERS, columns, rows, confirmed=[("Nr", "member_id")])
    assert [suggestion.reason for suggestion in found] == [
        "This mapping was confirmed before.",
        'The header means the same as "Last name".',
        "The names are the same.",
        'The header means the same as "Date of birth", and the values fit its type.',
    ]


def test_rows_may_be_ragged():
    found = suggest_mappings(MEMBERS, ["Surname", "Town"], [[], ["Okafor"], ["Duarte", "Porto", "surplus"]])
    assert [suggestion.target for suggestion in found] == ["last_name", "city"]


def test_a_very_wide_file_is_matched():
    assert matched(MEMBERS, [*(f"sensor_{number}" for number in range(2000)), "Surname"]) == {"Surname": "last_name"}


_TYPED = [Target(name, f"Remark {name}", name) for name in column_types]
_NAMES = st.text(max_size=20) | st.sampled_from(["id", "Name", "remark", "Date/Time", *(f"{t.key} 1" for t in _TYPED)])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    labels=st.lists(_NAMES, max_size=3),
    columns=st.lists(_NAMES, max_size=12),
    rows=st.lists(st.lists(st.none() | st.text(max_size=20), max_size=12), max_size=3),
)
def test_any_file_is_matched_one_to_one(labels, columns, rows):
    targets = [*PURCHASES, *_TYPED, *(Target(f"own_{place}", label, "string") for place, label in enumerate(labels))]
    found = suggest_mappings(targets, columns, rows)
    assert len({one.source for one in found}) == len({one.target for one in found}) == len(found)
    assert all(one.source in columns and 0.5 <= one.confidence <= 1 for one in found)
