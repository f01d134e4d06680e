import pytest

from config.core.errors import Invalid
from tdm.types import reading
from tdm.types.base import column_types
from tests.tdm.types.delivery import BAD, deliver, loaded

UUID = "123e4567-e89b-12d3-a456-426614174000"
SAME = object()

CASES = [
    ("string", {}, {"00123": SAME, " NA ": SAME, "null": SAME, " ": SAME, "=1+1": SAME, "": None}),
    ("boolean", {}, dict.fromkeys(["TRUE", " yes ", "Y", "1", "x", "Ja", "Sí", "oui", "WAHR", "да", "✔️"], "true")),
    ("boolean", {}, dict.fromkeys(["False", "no", "n", "0", "off", "Nein", "NÃO", "faux", "hayır"], "false")),
    ("boolean", {}, dict.fromkeys(["perhaps", "2", "NA", "null", "-"], BAD)),
    ("email", {}, {" Ann@Example.com ": "Ann@Example.com", "o'neil+x@mail.example.org": SAME, "zoë@köln.de": SAME}),
    ("email", {}, dict.fromkeys(["ann@", "a b@x.com", "a@x", "a..b@x.com", "a@-x.com", "a@x.com;b@x.com"], BAD)),
    ("email", {}, {"a" * 250 + "@x.com": BAD}),
    (
        "category",
        {"options": ["Active", "On hold", "Technology", "1 1/2"], "valueMappings": {"Tech": "Technology"}},
        {"Active": SAME, " ON\xa0 HOLD ": "On hold", "onhold": "On hold", "tech": "Technology", "11/2": BAD, "?": BAD},
    ),
    ("category", {"options": ["mW", "MW"]}, {"mW": SAME, " MW": "MW", "mw": BAD}),
    (
        "url",
        {},
        dict.fromkeys(["https://Example.com/a?b=1#c", "http://[::1]:80", "www.köln.de/x", "ftp://a.org"], SAME),
    ),
    ("url", {}, dict.fromkeys(["javascript:alert(1)", "http://", "https://a b.com", "ann@example.com", "1.5"], BAD)),
    ("phone", {}, {"+1 (202) 555-0143": "+12025550143", "0044 (0)20 7946 0958": "+442079460958", "12": BAD}),
    ("phone", {}, dict.fromkeys(["202 555 0143", "+1 202 555 0143 x12", "+1 202 555 0143 / +1 202 555 0144"], BAD)),
    ("phone", {"region": "de"}, {"030/123456": "+4930123456", "Tel. +33 1 23 45 67 89": "+33123456789"}),
    ("country", {}, {"Germany": "DE", "deu": "DE", "276": "DE", "Allemagne": "DE", "U.S.A.": "US", "uk": "GB"}),
    ("country", {}, {"Österreich": "AT", "the Netherlands": "NL", "Cote d'Ivoire": "CI", "日本": "JP", "NA": SAME}),
    ("country", {}, {"Russia": "RU", "South Korea": "KR", "St. Lucia": "LC", "Czech Republic": "CZ"}),
    ("country", {}, dict.fromkeys(["Atlantis", "EU", "Europe", "Korea", "ZZ", "N/A", "n.a.", "-"], BAD)),
    ("currency_code", {}, {"usd": "USD", "€": "EUR", "Euros": "EUR", "Swiss franc": "CHF", "$": BAD, "ABC": BAD}),
    ("iban", {}, {"IBAN: de89 3704 0044 0532 0130 00": "DE89370400440532013000", "DE89370400440532013001": BAD}),
    ("bic", {}, {"deut de ff": "DEUTDEFF", "DEUTDEFF500": SAME, "DEUTZZFF": BAD, "DEUT": BAD}),
    ("vat_number", {}, {"de 136 695 976": "DE136695976", "GR094259216": "EL094259216", "136695976": BAD, "DE1": BAD}),
    ("vat_number", {"country": "DE"}, {"136695976": "DE136695976", "ATU13585627": SAME, "136695977": BAD}),
    ("gtin", {}, {"4 006381 333931": "4006381333931", "036000291452": SAME, "4006381333932": BAD, "4.00638E+12": BAD}),
    ("postal_code", {}, {"02134": SAME, " sw1a  1aa": "SW1A 1AA", "00-950": SAME, "unknown": BAD, "1": BAD}),
    ("postal_code", {"country": "US"}, {"02134": SAME, "02134-1234": SAME, "2134": BAD, "٠٢١٣٤": BAD}),
    ("postal_code", {"country": "GB"}, {"ec1y 8sy": "EC1Y 8SY", "12345": BAD}),
    ("uuid", {}, dict.fromkeys([UUID, f"{{{UUID.upper()}}}", UUID.replace("-", ""), f"urn:uuid:{UUID}"], UUID)),
    ("uuid", {}, {UUID[:-1]: BAD, UUID.replace("a", "g"): BAD}),
    ("json", {}, {'{"a": 1.10}': SAME, " [1] ": "[1]", "null": SAME, r'"\\u0000"': SAME}),
    ("json", {}, dict.fromkeys(["{'a': 1}", "NaN", "[1,]", r'"\u0000"', r'"\ud800"', "[" * 5000], BAD)),
]


@pytest.mark.parametrize("batch_size", [1, 100])
@pytest.mark.parametrize(("type_name", "options", "expected"), CASES)
def test_cells_load_as_expected(type_name, options, expected, batch_size):
    values = loaded(type_name, list(expected), batch_size=batch_size, **options)
    assert values == [cell if value is SAME else value for cell, value in expected.items()]


@pytest.mark.parametrize(
    ("type_name", "options", "words"),
    [
        ("category", {}, "required"),
        ("category", {"options": []}, "least"),
        ("category", {"options": ["A"], "valueMappings": {"b": "B"}}, "not one of the options"),
        ("phone", {"region": "Germany"}, "two-letter"),
        ("postal_code", {"country": "UK"}, "two-letter"),
    ],
)
def test_options_that_cannot_work_are_refused(type_name, options, words):
    with pytest.raises(Invalid, match=words):
        deliver(type_name, [], **options)


def test_a_python_check_runs_once_for_each_distinct_value(monkeypatch):
    seen = []
    monkeypatch.setattr(column_types["bic"], "read", lambda _, text: seen.append(text) or text)
    assert loaded("bic", ["a", "b", "a", "c", "b", "a"], batch_size=2) == ["a", "b", "a", "c", "b", "a"]
    assert sorted(seen) == ["a", "b", "c"]


def test_values_stay_right_when_the_cache_overflows(monkeypatch):
    monkeypatch.setattr(reading, "REMEMBERED_VALUES", 2)
    cells = ["fr", "de", "it", "fr", None, "es", "de", "pt", "fr"]
    assert loaded("country", cells, batch_size=2) == [cell and cell.upper() for cell in cells]


@pytest.mark.parametrize(("usual", "meaning"), [("Ja", "true"), ("0", "false"), ("perhaps", BAD), (None, None)])
def test_yes_and_no_may_change_their_spelling_far_down_a_column(usual, meaning):
    later = {"nein": "false", "true": "true", "false": "false", " Y ": "true", "perhaps": BAD, None: None}
    assert loaded("boolean", [usual] * 200 + list(later), batch_size=1000) == [meaning] * 200 + list(later.values())
