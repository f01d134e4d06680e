"""A feed that has been running for a while, and what goes wrong with it."""

import io
from concurrent.futures import ThreadPoolExecutor

import openpyxl
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload
from tests.browser.test_embed import Host, origin  # noqa: F401

COLUMNS = [
    {"key": "id", "type": "integer"},
    {"key": "email", "type": "email"},
    {"key": "joined", "type": "date"},
    {"key": "seats", "type": "integer"},
]
MAPPINGS = [{"source": column["key"].title(), "target": column["key"]} for column in COLUMNS]
OLD, NEW = "Id,Email,Joined,Seats", "Id,Contact,Joined,Seats,Region"


def file(header, ids, seats=None, joined="31/01/2024"):
    region = ",North" * ("Region" in header)
    rows = (f"{id},user{id}@example.com,{joined},{(seats or {}).get(id, 5)}{region}\n" for id in ids)
    return f"{header}\n{''.join(rows)}"


def test_a_feed_changes_a_header_is_repaired_and_gets_its_bad_rows_back_corrected(staff_page, server, postgres):
    page, api = staff_page, server.api
    output = api.connector("output", "postgresql", postgres.config)
    pipeline = api.pipeline(COLUMNS, output, mappings=MAPPINGS, errorConfig={"errorThreshold": 20})

    def send(content, outcome):
        page.goto(f"{server.url}/pipelines/{pipeline['id']}")
        upload(page, content)
        expect(page.get_by_role("status")).to_contain_text(outcome)

    def loaded():
        return postgres.run("select id, seats from people where email is not null order by ctid")

    send(file(OLD, [1, 2, 3]), "3 rows loaded")
    for ids in ([4, 5], [6, 7, 8]):
        send(file(NEW, ids), '"Email" seems to be called "Contact"')
    expect(page.get_by_label("“Email” is now")).to_have_value("Contact")
    expect(page.locator("#repair")).to_contain_text("runs the 2 waiting deliveries again")
    assert_looks_right(page, "month-three-repair")
    page.get_by_role("button", name="Accept the repair").dblclick()
    expect(page.get_by_role("status")).to_contain_text("3 rows loaded")
    assert loaded() == [(id, 5) for id in range(1, 9)]
    assert_looks_right(page, "month-three-repaired")

    send(file(NEW, range(9, 14), seats={10: "ten", 12: "twelve"}), "3 rows loaded")
    assert_looks_right(page, "month-three-rejected")
    with page.expect_download() as download:
        press(page, "Download Excel", "link")
    book = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))
    for cell in (cell for row in book.active for cell in row):
        cell.value = {"ten": 10, "twelve": 12}.get(cell.value, cell.value)
    book.save(corrected := io.BytesIO())
    settled(page)
    page.locator("input[type=file]").set_input_files(
        {"name": "corrected.xlsx", "mimeType": "application/octet-stream", "buffer": corrected.getvalue()}
    )
    expect(page.get_by_role("status")).to_contain_text("2 rows loaded")
    assert_looks_right(page, "month-three-corrected")
    assert sorted(loaded()) == [(id, id if id in (10, 12) else 5) for id in range(1, 14)]


def test_a_customer_accepts_a_new_date_order_in_the_embed(page, server, origin):  # noqa: F811
    host, api = Host(page, server.api, origin), server.api
    pipeline = api.pipeline(COLUMNS, customerId=host.customer, mappings=MAPPINGS)
    api.deliver(pipeline, file(OLD, [1]))
    waiting = api.deliver(pipeline, file(OLD, [2, 3], joined="02/13/2024"))
    frame = host.mount("executionDetails", executionId=waiting["id"])
    expect(frame.locator("#repair")).to_contain_text("Month first")
    assert_looks_right(frame, "month-three-spelling")
    press(frame, "Accept the repair")
    expect(frame.get_by_role("status")).to_contain_text("2 rows loaded")


def test_people_who_accept_at_the_same_moment_load_each_delivery_once(server, postgres):
    api = server.api
    pipeline = api.pipeline(COLUMNS, api.connector("output", "postgresql", postgres.config), mappings=MAPPINGS)
    waiting = [api.deliver(pipeline, file(NEW, [id, id + 1])) for id in (1, 3, 5)]

    def accept(execution):
        return api.http.post(f"/v1/executions/{execution['id']}/repair", json={"columns": {"Email": "Contact"}})

    with ThreadPoolExecutor(6) as people:
        answers = sorted(people.map(accept, waiting * 2), key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [202, *[409] * 5]
    api.wait(answers[0].json()["executions"][-1])
    assert postgres.run("select id from people order by ctid") == [(id,) for id in range(1, 7)]
