import pytest

from config.core.errors import HeadraceError
from tests.connectors.kinds.http.conftest import records
from tests.support.web_server import Answer

TOKEN = {"type": "token", "tokenPath": "next", "parameter": "cursor"}
LINK, PAGE, OFFSET = {"type": "nextLink"}, {"type": "page"}, {"type": "offset"}
SEVEN = list(range(1, 8))


def numbered(*pages, past_the_end=None):
    def respond(asked):
        number = int(asked.query["page"])
        return {"data": records(*pages[number - 1])} if number <= len(pages) else past_the_end or {"data": []}

    return respond


def test_tokens_lead_past_an_empty_page_and_a_late_field_is_kept(web, pull):
    web.answers(
        {"data": records(1), "next": "a+b/c="}, {"data": [], "next": 2}, {"data": [{"id": 2, "late": "x"}], "next": ""}
    )
    assert pull.rows(paging=TOKEN) == [{"id": "1", "late": None}, {"id": "2", "late": "x"}]
    assert [asked.query.get("cursor") for asked in web.requests] == [None, "a+b/c=", "2"]


@pytest.mark.parametrize(
    ("at_zero", "ids"),
    [
        ({"data": records(3)}, [1, 2, 3]),
        ({"data": records(9, 1), "next": 1}, [1, 2]),
        ({"data": [], "next": 0}, [1, 2]),
        (Answer(status=400), [1, 2]),
    ],
)
def test_the_number_0_may_be_a_token_or_the_end(web, pull, at_zero, ids):
    web.answers({"data": records(1), "next": 1}, {"data": records(2), "next": 0}, at_zero)
    assert pull.ids(paging=TOKEN) == ids


def test_a_single_page_that_ends_with_0_is_read_once(web, pull):
    web.respond = lambda asked: {"data": [{"id": 1, "servedAt": len(web.requests)}], "next": 0}
    assert pull.ids(paging=TOKEN) == pull.ids(paging=TOKEN, parameters={"cursor": 0}) == [1]


@pytest.mark.parametrize(
    "link",
    ['</b;v=2>; rel="next"', '</b;v=2>; title="a=b, c"; REL=next', '</a>; rel="next-x", </b;v=2>;rel="last next"'],
)
def test_spellings_of_the_link_header(web, pull, link):
    web.answers(Answer(records(1), headers={"Link": link}), records(2))
    assert (pull.ids(paging={"type": "linkHeader"}), web.requests[1].target) == ([1, 2], "/b;v=2")


def test_pages_may_be_called_partial_content(web, pull):
    web.answers(Answer(records(1, 2), 206, {"Content-Range": "0-1/3"}), records(3), Answer(status=416))
    assert pull.ids(paging=OFFSET, parameters={"active": True, "shop": [7, 8]}) == [1, 2, 3]
    assert web.requests[0].target == "/orders?active=true&shop=7&shop=8&offset=0"


def test_a_token_goes_into_a_body_as_the_value_that_it_was(web, pull):
    web.answers({"hits": records(1), "page": {"after": [17, "x"]}}, {"hits": records(2)})
    paging = TOKEN | {"tokenPath": "page.after", "parameter": "from.after", "sendIn": "body"}
    assert pull.ids(method="POST", body={"from": {"shop": 1}}, paging=paging) == [1, 2]
    assert web.requests[1].json == {"from": {"shop": 1, "after": [17, "x"]}}


def test_a_form_takes_variables_and_the_token(web, pull):
    web.answers({"data": records(1), "next": 17}, {"data": records(2)})
    pull.variables = {"shop": "A&B=ü"}
    paging = TOKEN | {"parameter": "page.after", "sendIn": "body"}
    assert pull.ids(method="POST", form={"shop": "{{shop}}"}, paging=paging) == [1, 2]
    asked = web.requests[1]
    assert (asked.form, "urlencoded" in asked.headers["Content-Type"]) == ({"shop": "A&B=ü", "page.after": "17"}, True)
    assert "only with the method POST" in pull.failure(form={"shop": 1})


def test_the_last_id_can_be_the_token(web, pull):
    web.answers({"data": records(1, 2), "has_more": True}, {"data": records(3), "has_more": False})
    assert pull.ids(paging=TOKEN | {"tokenPath": "data[-1].id", "hasMorePath": "has_more"}) == [1, 2, 3]
    assert [asked.query for asked in web.requests] == [{}, {"cursor": "2"}]


def test_links_in_the_body_and_in_the_header(web, pull):
    web.answers({"value": records(1), "@odata.nextLink": "?$skip=a%2Cb"}, {"value": records(2)})
    assert pull.ids(paging=LINK | {"linkPath": "@odata.nextLink"}) == [1, 2]
    assert web.requests[1].target == "/orders?$skip=a%2Cb"
    web.answers(Answer(records(1), headers={"Link": '</z>; rel="last", </b?ids=1,2>; rel="next"'}), records(2))
    assert pull.ids(paging={"type": "linkHeader"}) == [1, 2]
    assert web.requests[-1].target == "/b?ids=1,2"


@pytest.mark.parametrize("end", [None, Answer(status=404), Answer(status=400), Answer(status=204), {"data": None}])
def test_numbered_pages_go_on_past_short_and_empty_ones(web, pull, end):
    web.respond = numbered([1, 2, 3], [4], [], [5, 6], [7], past_the_end=end)
    assert pull.ids(paging=PAGE) == SEVEN


def test_a_server_that_caps_the_page_size_loses_no_record(web, pull):
    web.respond = lambda asked: records(*SEVEN[int(asked.query["offset"]) :][:3])
    assert pull.ids(paging=OFFSET | {"sizeParameter": "limit", "size": 100}) == SEVEN
    assert web.requests[1].query == {"limit": "100", "offset": "3"}


def test_totals_end_the_paging_without_a_further_request(web, pull):
    web.answers({"data": records(1, 2), "total": "3"}, {"data": records(3), "total": 3})
    assert (pull.ids(paging=OFFSET | {"totalPath": "total"}), len(web.requests)) == ([1, 2, 3], 2)
    web.answers(*(Answer(records(*ids), headers={"X-Pages": 6}) for ids in ([1], [], [], [], [], [2])))
    assert (pull.ids(paging=PAGE | {"totalPagesPath": "header:X-Pages"}), len(web.requests)) == ([1, 2], 8)


def test_the_request_may_name_the_page_to_start_at(web, pull):
    web.respond = numbered([1], [2], [3])
    assert pull.ids(parameters={"page": "2"}, paging=PAGE) == [2, 3]


@pytest.mark.parametrize(
    ("paging", "answers", "said"),
    [
        (TOKEN, [{"data": records(1), "next": "a"}, {"data": records(2), "next": "a"}], "repeats an earlier token"),
        (TOKEN, [{"data": records(1), "next": "a"}], "same records"),
        (LINK, [{"data": records(1), "next": "/orders"}], "repeats an earlier link"),
        (LINK, [{"data": records(1), "next": "ftp://127.0.0.1/x"}], "no web address"),
        (PAGE, [records(1, 2)], "same records"),
        (OFFSET, [records(1), records(2), records(1)], "same records"),
        (PAGE, [records(1, 2), records(3, 4), Answer(status=400)], "answered 400"),
        (PAGE, [records(1), Answer(status=404), records(3)], "refused page 2"),
        (PAGE, [Answer(status=404)], "answered 404"),
        (TOKEN, [{"data": records(1), "next": "a"}, Answer(status=404)], "answered 404"),
        (PAGE | {"totalPath": "n"}, [{"data": records(1), "n": 5}, {"data": [], "n": 0}], "announced 5 records"),
        (PAGE | {"totalPath": "n"}, [{"data": records(1)}], 'no number at "n"'),
        (TOKEN | {"hasMorePath": "more"}, [{"data": records(1), "more": True}], "has no token"),
        (TOKEN, [{"data": records(1), "next_cursor": "a"}], '"next_cursor" says that more follows'),
        (PAGE, [{"columns": ["a", "b"], "rows": [[1, 2]]}, {"columns": ["b", "a"], "rows": [[4, 3]]}], "other columns"),
        (PAGE, [Answer(records(1), 206, {"Content-Range": "bytes 0-10/99"})], "not whole"),
        (TOKEN, [{"data": records(1), "next": "a"}, {"note": "b"}], 'set "recordsOptional"'),
        (TOKEN, [{"data": records(1), "next": "a"}, {}], 'no field "data"'),
        (TOKEN, [{"data": records(1), "next": "a"}, "Slow down"], "other than JSON"),
    ],
)
def test_paging_that_loops_or_breaks_off_fails(web, pull, paging, answers, said):
    web.answers(*answers)
    assert said in pull.failure(paging=paging)


def test_endless_empty_pages_fail(web, pull, monkeypatch):
    monkeypatch.setattr("connectors.kinds.http.paging._MOST_EMPTY_PAGES", 20)
    web.respond = lambda asked: {"data": [], "next": str(len(web.requests))}
    assert "20 empty pages" in pull.failure(paging=TOKEN)


@pytest.mark.parametrize("is_link_fresh", [False, True])
def test_an_api_that_always_links_on_and_serves_its_last_rows_again(web, pull, is_link_fresh):
    def respond(asked):
        ids = [number for number in SEVEN if number >= int(asked.query.get("since", 0))][:3]
        return {"data": records(*ids), "next": f"?since={ids[-1]}&n={len(web.requests) * is_link_fresh}"}

    web.respond = respond
    assert pull.ids(paging=LINK) == SEVEN
    assert "taken once" in pull.notes[0]


def test_a_server_that_answers_past_the_end_with_its_last_page(web, pull):
    web.answers(records(1, 2), records(3))
    assert pull.ids(paging=PAGE) == [1, 2, 3]


def test_equal_records_without_ids_are_all_kept(web, pull):
    sale = {"amount": 5}
    web.answers([{"amount": 1}, sale], [sale], [])
    assert len(pull.rows(paging=PAGE)) == 3


def test_a_preview_stops_early_and_a_request_without_paging_leaves_nothing_out_unasked(web, pull):
    web.respond = lambda asked: {"data": records(len(web.requests)), "next": str(len(web.requests))}
    pull.sample_rows = 2
    assert pull.ids(paging=TOKEN) == [1, 2]
    with pytest.raises(HeadraceError, match="only the first page"):
        pull.ids()
    assert pull.ids(mostPages=1) == [4]
    assert "only the first page" in pull.notes[0]


def test_pages_can_be_taken_whole_and_up_to_a_number(web, pull):
    web.answers(first := '{"rate": 1.10, "next": "a"}', second := '{"next": "b"}', '{"next": "c"}')
    assert pull.rows(paging=TOKEN, wholePages=True, mostPages=2) == [{"response": first}, {"response": second}]
    assert "stopped after 2 pages" in pull.notes[0]
    web.respond = numbered([1], [2])
    assert len(pull.rows(paging=PAGE, wholePages=True)) == 2
    web.answers("pong")
    assert pull.rows(wholePages=True) == [{"response": "pong"}]


def test_pages_of_csv(web, pull):
    pages = ['id;name\r\n001;"A\nB"', "id;name;vip\n002;Zoë;yes\n", "id;name\n", ""]
    web.answers(*(Answer(page, headers={"Content-Type": "text/csv"}) for page in pages))
    assert pull.rows(paging=PAGE) == [
        {"id": "001", "name": "A\nB", "vip": None},
        {"id": "002", "name": "Zoë", "vip": "yes"},
    ]
    web.answers("id,name\n1,Ann\n", "2,Bob\n3,Cy\n")
    assert "no header" in pull.failure(paging=PAGE)


def test_pages_of_xml_and_of_json_lines(web, pull):
    web.answers(
        "<r><next>a</next><os><o><id>1</id></o><o><id>2</id></o></os></r>", "<r><next/><os><o><id>3</id></o></os></r>"
    )
    assert pull.ids(paging=TOKEN) == [1, 2, 3]
    web.answers('{"id": 1}\n{"id": 2}\n', '{"id": 3, "data": [{"id": 9}]}\n', "")
    assert pull.ids(paging=PAGE) == [1, 2, 3]


def test_what_looks_like_a_secret_is_not_quoted_from_a_refusal(web, pull):
    said = "Key mill_7Hq2xw9Lr4Tz81Kd0Pvb35 failed for mysql://app:word@db/x?token=abc&day=2031-03-04T05:06:07Z."
    web.answers(Answer({"message": said}, 400))
    assert "Key *** failed for mysql://app:***@db/x?token=***&day=2031-03-04T05:06:07Z." in pull.failure()


@pytest.mark.parametrize(
    ("beside", "headers", "is_whole"),
    [
        ({"totalCount": 3}, {}, False),
        ({"page": 1, "total": 3}, {}, False),
        ({"meta": {"pagination": {"total_pages": 2}}}, {}, False),
        ({"pageInfo": {"hasNextPage": True}}, {}, False),
        ({"_links": {"next": {"href": "/2"}}}, {}, False),
        ({}, {"X-Total-Count": "3"}, False),
        ({"totalCount": 2, "totalPages": 1, "_links": {"next": {"href": None}}}, {"X-Total-Count": "2"}, True),
        ({"total": 129, "currency": "EUR"}, {}, True),
    ],
)
def test_a_reply_that_announces_more_does_not_pass_for_all(web, pull, beside, headers, is_whole):
    web.answers(Answer({"data": records(1, 2)} | beside, headers=headers))
    assert pull.ids() == [1, 2] if is_whole else "only the first page" in pull.failure()


def test_a_file_that_links_to_a_next_page_does_not_pass_for_all(web, pull):
    web.answers(Answer("id,name\n1,Ada\n", headers={"Link": '</2>; rel="next"'}))
    assert "only the first page" in pull.failure()


def test_pages_whose_total_falls_remove_no_rows(web, pull):
    pages = {"0": {"data": records(1, 2), "n": 4}, "2": {"data": records(4), "n": 3}}
    web.respond, paging = lambda asked: pages[asked.query["offset"]], OFFSET | {"totalPath": "n"}
    assert (pull.ids(paging=paging), len(pull.notes)) == ([1, 2, 4], 1)
    assert "total fell" in pull.failure(paging=paging, needs_all=True)
