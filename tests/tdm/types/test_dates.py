import pytest

from config.core.errors import Invalid
from tdm.types.base import column_types
from tests.tdm.types.delivery import BAD, Native, deliver, loaded

FIFTH_OF_MARCH = [
    *("2024-03-05", " 2024-3-5 ", "2024/03/05", "2024.03.05", "20240305", "2024-03-05 00:00:00", "2024-03-05T00:00Z"),
    *("5 Mar 2024", "5-Mar-24", "05MAR2024", "March 5, 2024", "Mar. 5th, 2024", "5th of March 2024", "Mar 5 '24"),
    *("Tue, 05 Mar 2024", "Tuesday, March 5, 2024 12:00 AM", "2024-Mar-05", "5. März 2024", "Di., 5. Mrz. 2024"),
    *("mardi 5 mars 2024", "mar. 5 mar. 2024", "5 de marzo de 2024", "terça-feira, 5 de março de 2024"),
    *("5 maart 2024", "5 marca 2024 r.", "5 марта 2024 г.", "2024. március 5.", "2024年3月5日", "2024년 3월 5일"),
]
NO_DATES = [
    *("soon", "NA", "March 2024", "5 March", "2024", "45352", "2024-13-01", "2023-02-29", "0000-00-00", "1/2/3"),
    *("5/3/202", "31/02/24", "5 Foo 2024", "Mon, 5 Mar 2024", "2024-03-05 x", "٢٠٢٤-٠٣-٠٥", "2024-03-05-01", "1 2"),
    *("2024-03-05 10:30", "2024-03-05 00:00:00.000001", "2024-03-05 25:00", "5 Mar 2024 or 6", "2024-03-05?"),
    *("May 5-10", "24年3月15日"),
]


@pytest.mark.parametrize("cell", FIFTH_OF_MARCH)
def test_dates_that_read_one_way_only(cell):
    outcome = deliver("date", [cell])
    assert (outcome.values, outcome.settlement.spelling, outcome.settlement.doubt) == (["2024-03-05"], None, None)


@pytest.mark.parametrize("order", ["DMY", "MDY", "YMD"])
def test_they_read_the_same_in_every_order(order):
    assert set(loaded("date", FIFTH_OF_MARCH, given=order)) == {"2024-03-05"}


def test_what_is_no_date_is_reported():
    assert loaded("date", ["25/12/24", *NO_DATES]) == ["2024-12-25"] + [BAD] * len(NO_DATES)


def test_messages_name_the_cause():
    messages = deliver("date", ["30/02/2024", "2024-03-05 10:30", "12/25/2024", "Mon 5 Mar 2024"], given="DMY").messages
    for message, words in zip(messages, ["no such day", "time of day", "day first", "weekday"], strict=True):
        assert words in message


def test_numeric_dates():
    assert loaded("date", ["5/19/2006 0:00:00", "1-2-2024", "1.2.24"]) == ["2006-05-19", "2024-01-02", "2024-01-02"]
    assert loaded("date", ["25. 12. 2024", "29 02 2024", "1.2.2024."]) == ["2024-12-25", "2024-02-29", "2024-02-01"]
    assert loaded("date", ["Thu 01/02/2024"]) == ["2024-02-01"]


def test_two_digit_years_turn_at_50():
    assert loaded("date", ["31/12/49", "1/1/50", "3-Nov-99"]) == ["2049-12-31", "1950-01-01", "1999-11-03"]


@pytest.mark.parametrize(
    ("pattern", "cell", "value"),
    [
        ("%m/%d/%Y", "1/2/2024", "2024-01-02"),
        ("%m/%d/%Y", "01/02/24", BAD),
        ("%m/%d/%Y", "2024-01-02", BAD),
        ("%m/%d/%Y", "13/02/2024", BAD),
        ("%m/%d/%Y", Native("2024-01-02"), "2024-01-02"),
        ("%m/%d/%Y", Native("2024-01-02T00:00:00"), "2024-01-02"),
        ("%d.%m.%y", "01.02.55", "1955-02-01"),
        ("%d.%m.%y", "01x02x55", BAD),
        ("%d%m%Y", "01022024", "2024-02-01"),
        ("%d%m%Y", "1122024", BAD),
        ("%Y-%d-%m", "2024-01-02", "2024-02-01"),
        ("%a, %-d %B %Y", "Tue, 5 March 2024", "2024-03-05"),
        ("%y %b %d", "24 Mar 05", "2024-03-05"),
        ("%F %T", "2024-03-05 00:00:00", "2024-03-05"),
        ("%F %T", "2024-03-05 00:00:01", BAD),
    ],
)
def test_a_pattern_is_strict(pattern, cell, value):
    column_types["date"].check_format(pattern)
    assert loaded("date", [cell], given=pattern) == [value]


@pytest.mark.parametrize(
    "pattern", ["", "dd/mm/yyyy", "%Y-%m", "%d/%m", "%F %d", "%F %I:%M", "%F %H %p", "%F %M", "%F %Q", "%F%", "%F %z"]
)
def test_patterns_that_cannot_work_are_refused(pattern):
    with pytest.raises(ValueError, match=r"\.$"):
        column_types["datetime"].check_format(pattern)


INSTANTS = {
    "2024-03-01T10:00:00Z": "10:00:00",
    "2024-03-01T12:00:00+02:00": "10:00:00",
    "2024-03-01 05:30:00-0430": "10:00:00",
    "2024-03-01 11:00:00+01": "10:00:00",
    "2024-03-01T10:00:00.250Z": "10:00:00.250",
    "2024-03-01 10:00:00,123456000": "10:00:00.123456",
    "2024-03-01 10:00": "10:00:00",
    "2024-03-01": "00:00:00",
    "20240301T100000Z": "10:00:00",
    "1 Mar 2024 12:05 AM": "00:05:00",
    "March 1, 2024 at 12:05\u202fp.m.": "12:05:00",
    "Mar 1 2024 3pm": "15:00:00",
    "1. März 2024 um 14:30 Uhr": "14:30:00",
    "1 mars 2024 à 14h30": "14:30:00",
    "Fri, 01 Mar 2024 10:00:00 GMT": "10:00:00",
    "Fri Mar  1 05:00:00 EST 2024": "10:00:00",
    "Fri Mar 01 2024 11:00:00 GMT+0100 (Central European Standard Time)": "10:00:00",
}
NO_INSTANTS = [
    *("2024-03-01T10:00:00.1234567Z", "2024-03-01T24:00:00Z", "2024-03-01T10:00:60Z", "2024-02-30T10:00:00Z"),
    *("2024-03-01T10:00:00+25:00", "2024-03-01 13:00 AM", "2024-03-01 10:00 IST", "2024-03-01 10:00 p", "10:00"),
    *("1709287200", "2024-03-01 10", "0001-01-01T00:00:00+02:00", "2024-03-01 10:00 - 11:00"),
]


@pytest.mark.parametrize("batch_size", [1, 100])
def test_datetimes_load_in_utc(batch_size):
    expected = [f"2024-03-01T{clock}Z" for clock in INSTANTS.values()] + [BAD] * len(NO_INSTANTS)
    assert loaded("datetime", [*INSTANTS, *NO_INSTANTS], batch_size=batch_size) == expected


def test_the_time_zone_is_for_cells_without_one():
    cells = ["2024-07-01 12:00:00", "2024-01-01", "2024-07-01T12:00Z", "2024-03-31 02:30:00", "2024-10-27 02:30:00"]
    outcome = deliver("datetime", cells, timezone="Europe/Berlin")
    assert outcome.values == ["2024-07-01T10:00:00Z", "2023-12-31T23:00:00Z", "2024-07-01T12:00:00Z", BAD, BAD]
    assert "clocks change in Europe/Berlin" in outcome.messages[3]


@pytest.mark.parametrize("name", ["Mars/Olympus", "", "*"])
def test_an_unknown_time_zone_is_refused(name):
    with pytest.raises(Invalid, match="no time zone"):
        deliver("datetime", [], timezone=name)


def test_datetimes_by_pattern_and_by_evidence():
    cells = ["02/01/2024 3:04:05.5 PM +01:00", "2024-01-02T03:04:05Z", Native("2024-01-02T03:04:05")]
    expected = ["2024-01-02T14:04:05.500Z", BAD, "2024-01-02T03:04:05Z"]
    assert loaded("datetime", cells, given="%d/%m/%Y %I:%M:%S%.f %p %z") == expected
    assert loaded("datetime", ["1/2/2024 9:00", "1/13/2024 9:00"]) == ["2024-01-02T09:00:00Z", "2024-01-13T09:00:00Z"]
    assert deliver("datetime", ["1/2/2024 9:00"]).settlement.doubt


def test_times_of_day():
    cells = ["9:05", " 14:30:15.25", "2:30 PM", "12am", "14h30", "24:00", "10.30", "10", "10:00Z", "noon"]
    assert loaded("time", cells) == ["09:05:00", "14:30:15.250", "14:30:00", "00:00:00", "14:30:00", *[BAD] * 5]
    assert loaded("time", [Native("1899-12-31T08:00:00"), Native("2024-03-01T08:00:00")]) == ["08:00:00", BAD]


@pytest.mark.parametrize(
    ("cell", "value"),
    {
        "2024-03-05 10:00 America/New_York": "2024-03-05T15:00:00Z",
        "2024-07-05T10:00:00[Europe/Berlin]": "2024-07-05T08:00:00Z",
        "2024-03-10 02:30 America/New_York": BAD,
        "2024-03-05 10:00 Mars/Base": BAD,
        "2024-03-05 10:00:00 +0100 CET": "2024-03-05T09:00:00Z",
        "2024-03-05 10:00 AEDT": "2024-03-04T23:00:00Z",
        "05-MAR-24 10.30.00.000000 PM UTC": "2024-03-05T22:30:00Z",
        "2024-03-05-10.30.00.000000": "2024-03-05T01:30:00Z",
        "05/Mar/2024:10:30:00 +0000": "2024-03-05T10:30:00Z",
        "25.3.2024 klo 10.30": "2024-03-25T01:30:00Z",
        "10:30 25/03/2024": "2024-03-25T01:30:00Z",
    }.items(),
)
def test_times_and_zones_as_other_systems_write_them(cell, value):
    assert loaded("datetime", [cell, "2024-01-01 09:00"], timezone="Asia/Tokyo") == [value, "2024-01-01T00:00:00Z"]
