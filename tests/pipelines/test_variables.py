from datetime import UTC, datetime

import pytest

from config.core.placeholders import fill
from pipelines.variables import evaluate

TODAY, NOW, DAY = "datetime.date.today()", "datetime.datetime.now()", "datetime.timedelta(days=1)"


def preview(api, expression, **more):
    body = {"expression": expression, "now": "2031-03-05T23:30:00Z"} | more
    answer = api.http.post("/v1/variable-previews", json=body).json()
    return answer.get("value") or answer["errors"][0]["message"]


VALUES = {
    f"({TODAY} - {DAY}).strftime('%m/%d/%Y')": "03/04/2031",
    f"({TODAY}.replace(day=1) - {DAY}).isoformat()": "2031-02-28",
    f"({NOW} - datetime.timedelta(days={NOW}.weekday() + 7)).replace(hour=0).strftime('%d %H')": "24 00",
    f"'Q' + str(({TODAY}.month - 1) // 3 + 1)": "Q1",
    f"str({TODAY}.isocalendar().week)": "10",
    f"datetime.datetime.combine({TODAY}, datetime.time.min).isoformat()": "2031-03-05T00:00:00+00:00",
    "datetime.datetime.now(datetime.timezone(datetime.timedelta(hours=-2))).strftime('%H')": "21",
    "datetime.datetime.strptime('2024-02-29', '%Y-%m-%d').strftime('%b')": "Feb",
    f"(last_success - {DAY}).strftime('%Y')": "1969",
}
REFUSED = {
    TODAY: "must be text",
    "datetime.sys.version": "not among the functions",
    f"{TODAY}.__class__.__name__": "not among the functions",
    "datetime.date._class": "not among the functions",
    f"{TODAY}.isoformat().upper()": "not among the functions",
    "open('notes.txt')": "only datetime",
    "[day for day in 'ab']": "only the functions of datetime",
    "'a' * 99999999": "only be joined",
    "9 ** 9 ** 9": "only the functions of datetime",
    f"{TODAY}.strftime('%999999999Y')": "too wide",
    "datetime.date(2031, 2, 30).isoformat()": "cannot be worked out",
    "datetime.timezone.utc()": "cannot be worked out",
    "datetime()": "only datetime",
    f"{TODAY}.strftime('%Y'": "brackets",
    f"{TODAY}.strftime('%n')": "one line",
}


def test_expressions_on_dates_are_worked_out(api):
    assert {expression: preview(api, expression) for expression in VALUES} == VALUES


@pytest.mark.parametrize(("expression", "reason"), REFUSED.items())
def test_anything_else_is_refused(expression, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(expression, datetime.now(UTC))


def test_today_is_that_of_the_time_zone_and_seconds_are_not(api):
    assert preview(api, f"{TODAY}.isoformat()", timezone="Asia/Tokyo") == "2031-03-06"
    seconds = {preview(api, f"{NOW}.strftime('%s')", timezone=zone) for zone in ("Asia/Tokyo", "UTC")}
    assert seconds == {"1930519800"}


def test_several_variables_go_into_one_value_and_are_not_filled_in_again():
    assert fill("staff{{a}}{{ b }}_x", {"a": "{{b}}", "b": "2"}) == "staff{{b}}2_x"


@pytest.mark.parametrize(
    ("more", "path"),
    [
        ({"variables": [{"name": "day", "expression": TODAY}]}, "variables[0].expression"),
        ({"variables": [{"name": "day", "value": f"{TODAY}.isoformat()"}]}, "variables[0]"),
        ({"variables": [{"name": "last_success", "value": "x"}]}, "variables"),
        ({"variables": [{"name": "day", "value": "x"}], "source": {"endpoint": "/{{dya}}"}}, "source.endpoint"),
    ],
)
def test_a_faulty_variable_is_refused_on_saving(api, more, path):
    pipeline = api.pipeline(
        [{"key": "id"}], inputConnectorId=api.connector("input", "http", {"baseUrl": "http://127.0.0.1:1"})
    )
    refused = api.http.patch(f"/v1/pipelines/{pipeline['id']}", json=more).json()
    assert [fault["path"] for fault in refused["errors"]] == [path]
