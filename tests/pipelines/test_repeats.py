"""The same bytes are not appended twice without a person."""

import pytest

COLUMNS = [{"key": "id"}, {"key": "stock", "type": "integer"}]
FILE = "id,stock\nA,1\nB,2\n"


@pytest.fixture
def new_pipeline(api, postgres):
    return lambda **more: api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config), **more)


def retry(api, execution, **decision):
    return api.wait(api.post(f"/v1/executions/{execution['id']}/retry", **decision))


def test_a_repeat_waits_and_names_the_first_copy_until_a_person_loads_it_anyway(api, new_pipeline, postgres, staff):
    pipeline = new_pipeline()
    api.deliver(pipeline, FILE)
    api.deliver(pipeline, "id,stock\nC,3\n")
    held = retry(api, api.deliver(pipeline, FILE, "renamed.csv"))
    assert (held["status"], held["code"]) == ("needs_review", "repeated_delivery")
    assert "execution 1 loaded" in held["message"]
    assert postgres.run("select count(*) from people") == [(3,)]

    staff.post(f"/executions/{held['id']}/retry", {"confirm_repeat": 1})
    assert postgres.run("select count(*) from people") == [(5,)]
    assert api.deliver(pipeline, FILE)["code"] == "repeated_delivery"


def test_of_two_waiting_copies_only_one_loads_and_a_confirmation_lasts_through_the_review(api, new_pipeline):
    pipeline = new_pipeline()
    first, second = (api.deliver(pipeline, FILE + "C,many\n") for _ in range(2))
    assert retry(api, second, goodRowsOnly=True)["status"] == "succeeded"
    held = retry(api, first)
    assert held["code"] == "repeated_delivery"
    bad = retry(api, held, confirmRepeat=True)
    assert bad["code"] == "too_many_errors"
    assert retry(api, bad, goodRowsOnly=True)["counts"]["rowsLoaded"] == 2


@pytest.mark.parametrize(
    ("before", "after", "content"),
    [
        ({}, {}, "id,stock\n"),
        ({}, {"destination": {"tableName": "others"}}, FILE),
        ({"destination": {"mode": "replace"}}, {}, FILE),
        ({"destination": {"mode": "upsert", "keyFields": ["id"]}}, {}, FILE),
    ],
)
def test_what_adds_no_row_twice_is_no_repeat(api, new_pipeline, before, after, content):
    pipeline = new_pipeline(**before)
    api.deliver(pipeline, content)
    api.patch(f"/v1/pipelines/{pipeline['id']}", **after)
    assert api.deliver(pipeline, content)["status"] == "succeeded"


@pytest.mark.parametrize(("if_exists", "code"), [("keep_both", "repeated_delivery"), ("replace", "loaded")])
def test_a_file_output_gets_the_same_rows_again_only_in_place_of_its_last_file(api, tmp_path, if_exists, code):
    output = api.connector("output", "folder", {"root": str(tmp_path)})
    pipeline = api.pipeline(COLUMNS, output, destination={"options": {"path": "out.csv", "ifExists": if_exists}})
    assert [api.deliver(pipeline, FILE)["code"] for _ in range(2)] == ["loaded", code]
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
