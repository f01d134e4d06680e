import openpyxl
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload
from tests.browser.test_embed import host, origin, rows  # noqa: F401


def test_a_customer_keeps_a_fix_corrects_a_workbook_and_is_asked_about_a_repeat(host, staff_page, tmp_path):  # noqa: F811
    pipeline = host.pipeline(destination={"mode": "append"})
    frame = host.mount("upload", pipelineId=pipeline["id"])
    upload(frame, rows(4, bad=[1, 2]))
    press(frame, "Fix the rejected rows", "link")
    frame.get_by_label("Seats, row 3").fill("10")
    frame.get_by_label("Seats, row 3").press("Enter")
    expect(frame.get_by_role("button", name="Keep for future deliveries")).to_be_visible()
    expect(frame.get_by_label("Seats, row 4")).to_be_focused()
    expect(frame.get_by_text("1 row left to fix.")).to_be_visible()
    assert_looks_right(frame, "corrections-offer")
    press(frame, "Keep for future deliveries")
    expect(frame.get_by_text("Kept for future deliveries.")).to_have_count(2)
    expect(frame.get_by_text("1 edit saved. No row is left to fix.")).to_be_visible()
    press(frame, "Load")
    expect(frame.get_by_text("4 rows loaded")).to_be_visible()

    next_week = "E-Mail,Seats\na@example.com,many\nb@example.com,few\nc@example.com,3\n"
    same = {name: pipeline[name] for name in ("name", "inputConnectorId", "outputConnectorId", "tdmId")}
    frame = host.mount("createPipeline", configuration=same)
    press(frame, "Upload its next file", "link")
    expect(frame.get_by_role("heading", name="Upload the next file")).to_be_visible()
    upload(frame, next_week)
    expect(frame.get_by_text("1 rule changed 1 cell.")).to_be_visible()
    assert_looks_right(frame, "corrections-rejected")
    with host.page.expect_download() as download:
        press(frame, "Download Excel", "link")
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    book = openpyxl.load_workbook(path)
    book.active["C2"] = 2
    book.save(path)
    settled(frame)
    frame.locator("input[type=file]").set_input_files(path)
    expect(frame.get_by_text("3 rows loaded")).to_be_visible()
    expect(frame.get_by_role("link", name=path.name)).to_be_visible()
    assert_looks_right(frame, "corrections-returned")

    staff_page.goto(f"{host.api.url}/pipelines/{pipeline['id']}")
    expect(staff_page.get_by_role("region", name="Rules")).to_contain_text("many")
    expect(staff_page.get_by_text("Was run again")).to_have_count(2)
    expect(staff_page.get_by_role("link", name="Fix", exact=True)).to_have_count(0)
    assert_looks_right(staff_page, "corrections-rules")
    upload(staff_page, next_week)
    expect(staff_page.get_by_text("byte for byte the delivery that execution 4 loaded")).to_be_visible()
    assert_looks_right(staff_page, "corrections-repeat")
    press(staff_page, "Load it anyway")
    expect(staff_page.get_by_role("link", name="Fix the rejected rows")).to_be_visible()
    staff_page.context.clear_cookies()
