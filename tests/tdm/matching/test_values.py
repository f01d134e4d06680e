import pytest

from tests.tdm.matching.models import MEMBERS, PURCHASES, matched, model


def test_values_decide_between_two_likely_headers():
    file = {"VAT": ["yes", "no"], "Sales tax": ["1.234,50", "19,00"]}
    assert matched(PURCHASES, file) == {"Sales tax": "tax_amount"}


@pytest.mark.parametrize("cells", [["31/01/2024", "01/02/2024"], ["01/31/2024", "3 March 2024"], ["1706659200"]])
def test_dates_fit_in_any_spelling(cells):
    assert matched(PURCHASES, {"Dispatched": cells}) == {"Dispatched": "ship_date"}


def test_a_likely_header_with_unfit_values_is_left_open():
    assert matched(PURCHASES, {"Dispatched": ["yes", "no"]}) == {}


def test_an_empty_column_is_left_open():
    assert matched(MEMBERS, {"Telephone": [None, " ", "NULL"]}) == {}


def test_a_rarely_filled_column_is_not_taken_for_empty():
    assert matched(MEMBERS, {"Surname": [None] * 300 + ["Okafor"]}) == {"Surname": "last_name"}


def test_values_tell_a_name_from_a_number():
    assert matched(PURCHASES, {"Client": ["Ines Duarte", "Tom Okafor"]}) == {"Client": "customer_name"}
    assert matched(PURCHASES, {"Client": ["4711", "4712"]}) == {}


def test_telling_values_are_matched_under_a_header_that_says_nothing():
    file = {"Column 1": ["ines@example.com", "tom@example.org"], "Column 2": ["Portugal", "Kenya"]}
    assert matched(MEMBERS, file) == {"Column 1": "email", "Column 2": "country"}


def test_values_alone_do_not_choose_between_two_columns():
    addresses = ["ines@example.com", "tom@example.org"]
    assert matched(MEMBERS, {"Column 1": addresses, "Column 2": addresses}) == {}


def test_options_are_recognised_in_other_words():
    assert matched(PURCHASES, {"Zeta": ["bezahlt", "storniert", "canceled"]}) == {"Zeta": "order_status"}


def test_an_account_that_changes_with_each_transaction_is_the_other_party_s():
    targets = model("Transaction ID", "Account number", "Counterparty account")
    assert matched(targets, {"Konto": ["1001", "1001", "1001"]}) == {"Konto": "account_number"}
    assert matched(targets, {"Konto": ["2417", "9035", "5120"]}) == {"Konto": "counterparty_account"}
