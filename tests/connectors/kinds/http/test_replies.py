import gzip

import pytest

from config.core.errors import HeadraceError
from tests.connectors.formats.conftest import xlsx
from tests.connectors.kinds.http.conftest import records
from tests.support.web_server import Answer

JSON = {"Content-Type": "application/json"}


def test_records_arrive_with_every_digit_and_every_key(web, pull):
    web.answers('{"data": [{\r\n "id": 12345678901234567890123,\n "rate": 0.12345678901234567890, "a": 1, "a": 2}]}')
    assert pull.rows() == [{"id": "12345678901234567890123", "rate": "0.12345678901234567890", "a": "1", "a (2)": "2"}]


@pytest.mark.parametrize(
    ("answer", "path"),
    [
        ([{"id": 1}], None),
        ({"id": 1, "lines": records(8, 9)}, None),
        ({"links": records(8, 9), "result": {"orders": records(1)}, "tags": ["a"]}, None),
        ({"a": records(8), "b": {"c": records(1)}}, "$.b.c[*]"),
        ({"order": {"id": 1}}, "order"),
        ({"columns": ["id"], "rows": [[1]]}, None),
        (b'\xef\xbb\xbf{"data": [{"id": 1}], "errors": []}', None),
        (Answer(gzip.compress(b'[{"id": 1}]'), headers={"Content-Encoding": "gzip"}), None),
        (Answer('[{"id": 1}]', headers={"Content-Type": "text/html"}), None),
        ('{"id": 1, "to": "Köln"}'.encode("utf-16"), None),
        (Answer(records(1), headers={"Content-Length": None}), None),
        ("id,name\n1,Ann\n", None),
        (gzip.compress(b"id,name\n1,Ann\n"), None),
        (xlsx([["id", "name"], [1, "Ann"]]), None),
        ("<orders><order><id>1</id><errors/></order></orders>", None),
        (Answer("<html><table><tr><th>id<tr><td>1</table>", headers={"Content-Disposition": "attachment"}), None),
    ],
    ids=range(16),
)
def test_shapes_of_one_record(web, pull, answer, path):
    web.answers(answer)
    assert pull.ids(recordsPath=path) == [1]


def test_the_code_page_that_a_reply_names_is_used(web, pull):
    web.answers(Answer("id,to\n1,Győr\n".encode("cp1250"), headers={"Content-Type": "text/csv; charset=windows-1250"}))
    assert pull.rows() == [{"id": "1", "to": "Győr"}]


def test_a_list_of_plain_values_is_a_column_and_a_list_in_it_a_row(web, pull):
    web.answers({"items": ["a", 2]})
    assert pull.rows() == [{"value": "a"}, {"value": "2"}]
    web.answers({"items": [["a", 2]]})
    assert pull.rows() == [{"Column 1": "a", "Column 2": "2"}]


@pytest.mark.parametrize(
    "answer",
    [[], {"data": [], "links": records(1)}, {"orders": []}, Answer(status=204), "id,name\n", "<orders>\n</orders>"],
)
def test_a_true_empty_result(web, pull, answer):
    web.answers(answer)
    assert pull.rows() == []


def test_an_api_may_leave_out_an_empty_list_once_that_is_stated(web, pull):
    web.answers({"kind": "orders"})
    assert pull.rows(recordsPath="items", recordsOptional=True) == []
    assert 'no field "items"' in pull.failure(recordsPath="items")


@pytest.mark.parametrize("paging", [None, {"type": "page"}])
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("<!DOCTYPE html><html><table><tr><td>User<td><input></table></html>", "web page"),
        (Answer("<title>Log in</title>\n<table><tr><td>a</table>", headers={"Content-Type": "text/html"}), "web page"),
        ({"error": {"message": "Quota used up"}}, "Quota used up"),
        ({"data": [], "success": False}, "an error"),
        ({"data": records(1), "errors": [{"message": "One shard is down"}]}, "One shard is down"),
        ({"errors": [{"message": "No such field"}]}, "No such field"),
        ({"id": "not_found", "message": "No such shop"}, "no list of records"),
        ([{"errorCode": "INVALID_SESSION", "message": "Session expired"}], "Session expired"),
        ({"message": "Unauthorized"}, "no list of records"),
        ({"orders": [], "shops": records(1)}, '"orders" and "shops"'),
        ('<?xml version="1.0"?>\n<Error><Code>Denied</Code></Error>', "error in XML"),
        ('{"data": [{"id": 1}], "data": [{"id": 2}]}', "more than once"),
        ('{"id": 1}\n{"error": "Export broke down"}\n', "Export broke down"),
        ("Invalid key", "a line of text"),
        ("Sorry, your key is invalid.\n", "a line of text"),
        ('{"data": [{"id": 1}, {"id"', "cut short"),
        (Answer("Bad gateway", headers=JSON), "cut short or damaged"),
        (Answer(b"", headers=JSON), "empty"),
        (Answer("id\n1\n2\n", headers={"Content-Length": 99}), "cut short"),
        (Answer(gzip.compress(b"id\n1\n2\n")[:-9], headers={"Content-Encoding": "gzip"}), "cut short"),
        (Answer({"id": "job-1"}, 202), "not whole"),
    ],
)
def test_what_only_looks_like_data_fails(web, pull, answer, said, paging):
    web.answers(answer)
    assert said in pull.failure(paging=paging)


def test_a_reply_is_limited_by_what_it_unpacks_to(web, pull, monkeypatch):
    web.answers(Answer(gzip.compress(b"id\n" + b"1\n" * 5_000_000), headers={"Content-Encoding": "gzip"}))
    monkeypatch.setattr("connectors.kinds.http.wire.SMALL_UNPACKED_BYTES", 2**20)
    assert "unpacks to more than 500 times" in pull.failure()
    monkeypatch.setattr("connectors.kinds.http.fetching.MAX_PAGE_BYTES", 2**20)
    assert "more than 1 MB" in pull.failure(paging={"type": "page"})


def test_variables_are_escaped_for_their_place(web, pull):
    web.answers([])
    pull.variables = {"v": 'a/b?c&d="é" {id}#'}
    pull.config["baseUrl"] += "/v1/?version=2"
    pull.rows(
        method="POST",
        endpoint="/{{v}}/{id}?own={{v}}",
        pathParameters={"id": "x/{{v}}"},
        parameters={"q": ["{{v}}", "2"]},
        headers={"X-Tag": "<{{v}}>"},
        body={"where": [{"is": "{{v}}"}], "n": 1},
    )
    (asked,), escaped = web.requests, "a%2Fb%3Fc%26d%3D%22%C3%A9%22%20%7Bid%7D%23"
    assert asked.target == f"/v1/{escaped}/x%2F{escaped}?version=2&own={escaped}&q={escaped}&q=2"
    assert asked.headers["X-Tag"].encode("latin-1").decode() == f"<{pull.variables['v']}>"
    assert asked.json == {"where": [{"is": pull.variables["v"]}], "n": 1}


def test_a_request_cannot_be_bent_out_of_its_place(web, other_web, pull):
    pull.variables = {"up": "..", "lines": "a\r\nX-Other: b"}
    assert '".."' in pull.failure(endpoint="/shops/{{up}}/orders")
    assert "line break" in pull.failure(headers={"X-Tag": "{{lines}}"})
    assert '"id" has no value' in pull.failure(endpoint="/shops/{id}")
    assert "another server" in pull.failure(endpoint=other_web.url)
    assert web.requests == other_web.requests == []


def test_a_document_is_downloaded_under_the_same_rules(web, other_web, pull, tmp_path):
    web.answers("openapi: 3.1.0")
    assert pull.kind.download("/openapi.yaml", tmp_path).read_text() == "openapi: 3.1.0"
    with pytest.raises(HeadraceError, match="private network"):
        pull.kind.download(other_web.url, tmp_path)
