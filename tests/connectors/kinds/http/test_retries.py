import threading

import pytest

from tests.connectors.kinds.http.conftest import records
from tests.support.web_server import Answer

NOW = {"Date": "Tue, 01 Jan 2030 00:00:00 GMT"}


def test_hiccups_are_tried_again_with_growing_waits(web, pull):
    cut = Answer('[{"id": 9}]', headers={"Content-Length": 99})
    web.answers(Answer(status=503), Answer(status=0), cut, Answer(status=429), records(1))
    assert pull.ids() == [1]
    assert (len(pull.waits), pull.waits) == (4, sorted(pull.waits))


@pytest.mark.parametrize(
    ("status", "headers"),
    [
        (429, {"Retry-After": "42"}),
        (503, {"Retry-After": "Tue, 01 Jan 2030 00:00:42 GMT"} | NOW),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "1893456042"} | NOW),
        (429, {"X-Rate-Limit-Reset": "1893456042000"} | NOW),
        (429, {"RateLimit-Reset": "0m42s"}),
        (429, {"RateLimit": '"default";r=0;t=42'}),
    ],
)
def test_the_server_says_how_long_to_wait(web, pull, status, headers):
    web.answers(Answer(status=status, headers=headers), records(1))
    assert (pull.ids(), pull.waits) == ([1], [42])


def test_a_used_up_window_is_waited_out_before_the_next_page_only(web, pull):
    pages = [({"data": records(1), "next": "/2"}, 1), ({"data": records(2), "next": "/3"}, 0), ({"data": []}, 0)]
    web.answers(*(Answer(page, 200, {"RateLimit-Remaining": left, "RateLimit-Reset": 9}) for page, left in pages))
    assert (pull.ids(paging={"type": "nextLink"}), pull.waits) == ([1, 2], [9])


@pytest.mark.parametrize(
    ("answer", "tries", "said"),
    [
        (Answer(status=500), 6, "answered 500"),
        (Answer(status=429, headers={"Retry-After": "soon"}), 10, "answered 429"),
        (Answer(status=429, headers={"Retry-After": 86_400}), 1, "86,400 seconds, and the most is 900"),
        (Answer({"detail": "Not your shop"}, 403), 1, "Not your shop"),
        (Answer(status=302, headers={"Location": "/orders"}), 10, "redirects without end"),
    ],
)
def test_trying_has_an_end(web, pull, answer, tries, said):
    web.answers(answer)
    assert said in pull.failure()
    assert len(web.requests) == tries


def test_the_number_of_retries_can_be_set(web, pull):
    pull.config["retries"] = 1
    web.answers(Answer(status=429))
    assert ("answered 429" in pull.failure(), len(web.requests)) == (True, 2)


def test_a_server_that_stalls_or_is_gone(web, pull):
    released = threading.Event()
    web.respond = lambda asked: released.wait(5)
    pull.config["timeoutSeconds"] = 0.03
    assert "did not answer within 0.03 seconds" in pull.failure()
    released.set()
    web.shutdown()
    web.server_close()
    assert "Could not connect" in pull.failure()
