import pytest

from tdm.matching.suggest import Target
from tests.tdm.matching.models import MEMBERS, PURCHASES, matched, model


@pytest.mark.parametrize(
    "headers",
    [
        "FNAME, LNAME, ZIP, DOB",
        "givenName, familyName, postCode, birthDate",
        "Vorname, Name, PLZ, Geburtsdatum",
        "Prénom, Nom, Code postal, Date de naissance",
        "Nombre, Apellidos, Código postal, Fecha de nacimiento",
        "Nome, Sobrenome, CEP, Data de nascimento",
        "Nome, Cognome, CAP, Data di nascita",
        "Voornaam, Achternaam, Postcode, Geboortedatum",
        "Förnamn, Efternamn, Postnummer, Födelsedatum",
        "Etunimi, Sukunimi, Postinumero, Syntymäpäivä",
        "Imię, Nazwisko, Kod pocztowy, Data urodzenia",
        "Jméno, Příjmení, PSČ, Datum narození",
        "Adı, Soyadı, Posta Kodu, Doğum Tarihi",
        "Имя, Фамилия, Индекс, Дата рождения",
        "名, 姓, 郵便番号, 生年月日",
        "名字, 姓氏, 邮政编码, 出生日期",
        "이름, 성, 우편번호, 생년월일",
        "VORNA, NACHN, PSTLZ, GBDAT",
    ],
)
def test_headers_are_understood_in_many_languages(headers):
    headers = headers.split(", ")
    expected = dict(zip(headers, ["first_name", "last_name", "postal_code", "date_of_birth"], strict=True))
    assert matched(MEMBERS, headers) == expected


@pytest.mark.parametrize(
    ("header", "target"),
    [
        ("ORD_NBR", "order_number"),
        ("Auftragsnummer", "order_number"),
        ("created_at", "order_date"),
        ("custname", "customer_name"),
        ("Custmer Name", "customer_name"),
        ("Nazwa klienta", "customer_name"),
        ("payload.buyer.name", "customer_name"),
        ("billingAddress.town", "billing_city"),
        ("Deliver To City", "shipping_city"),
        ("Dispatched on", "ship_date"),
        ("Waehrung", "currency"),
        ("MwSt.-Betrag", "tax_amount"),
        ("Grand total (as printed on the slip)", "total"),
    ],
)
def test_a_header_is_understood_however_it_is_put_together(header, target):
    assert matched(PURCHASES, [header]) == {header: target}


@pytest.mark.parametrize(
    "header", ["Customer ID", "Updated at", "Delivery date", "Tax rate", "Supplier name", "Sender city", "Shoe size"]
)
def test_a_header_that_means_something_else_is_left_open(header):
    assert matched(PURCHASES, [header]) == {}


def test_a_header_that_suits_two_targets_alike_is_left_open():
    assert matched(PURCHASES, ["City"]) == {}


def test_the_plainest_of_several_candidates_wins():
    headers = ["Emergency contact phone", "Phone type", "Phone 2", "Telephone"]
    assert matched(MEMBERS, headers) == {"Telephone": "phone"}


def test_a_word_means_what_its_neighbours_make_likely():
    targets = model("Ticket ID", "Region", "Status")
    assert matched(targets, ["State", "Town", "ZIP"]) == {"State": "region"}
    assert matched(targets, ["State", "Assignee"]) == {"State": "status"}


def test_a_prefix_that_all_headers_share_is_ignored():
    assert matched(MEMBERS, ["zq_id", "zq_surname", "zq_town"]) == {
        "zq_id": "member_id",
        "zq_surname": "last_name",
        "zq_town": "city",
    }


def test_numbered_columns_match_only_their_own_number_and_never_by_it_alone():
    targets = model("Answer 4", "Answer 5", "Answer 17")
    assert matched(targets, ["Response 5", "Response 6", "Column 17"]) == {"Response 5": "answer_5"}


def test_a_full_name_is_no_half_of_a_name():
    assert matched(MEMBERS, ["Name", "Town"]) == {"Town": "city"}


def test_a_model_may_use_words_that_the_vocabulary_lacks():
    targets = model("Hive ID", "Apiary name", ("Honey yield", "decimal"), ("Varroa mite load", "decimal"))
    assert matched(targets, ["id", "apiaryname", "hny_yield", "VML", "Queen"]) == {
        "id": "hive_id",
        "apiaryname": "apiary_name",
        "hny_yield": "honey_yield",
        "VML": "varroa_mite_load",
    }


def test_a_model_may_be_in_another_language():
    targets = model("Kundennummer", ("Rechnungsdatum", "date"), ("Nettobetrag", "decimal"))
    assert matched(targets, ["Invoice date", "Customer no.", "Amount excl. VAT"]) == {
        "Customer no.": "kundennummer",
        "Invoice date": "rechnungsdatum",
        "Amount excl. VAT": "nettobetrag",
    }


def test_a_short_description_names_a_cryptic_target():
    targets = [Target("f17", "F17", "string", description="The supplier's name")]
    assert matched(targets, ["Vendor name"]) == {"Vendor name": "f17"}


@pytest.mark.parametrize(
    ("label", "header"),
    [
        ("First name", "root.firstName"),
        ("Phone", "businessPhones.0"),
        ("Course title", "CRSE_TITLE"),
        ("Minimum salary", "salary.from"),
        ("Exterior colour", "ExtColor"),
        ("Transmission", "Skrzynia biegów"),
        ("Annual fee", "Jahresbeitrag"),
        ("Assignee", "assignee.email"),
    ],
)
def test_other_systems_habits_are_understood(label, header):
    assert list(matched(model("Record ID", label), [header, "IntColor"])) == [header]


@pytest.mark.parametrize("header", ["special_price", "delivery_cost"])
def test_a_selling_price_or_a_delivery_cost_is_no_unit_cost(header):
    assert matched(model("SKU", ("Unit cost", "decimal")), {header: ["12.50", "3.99"]}) == {}
