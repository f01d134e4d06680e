"""A pipeline that lives in a file."""

from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, upload

FILMS = """\
name: Films  # as it stands in git
steps:
  Viewers:
    action: READ_FILES
    options: {location: /Volumes/films/, extension: csv, options: {header: true}}
  Dramas:
    action: TRANSFORM_FILTER
    options: {condition: genre = 'Drama'}
  Action films:
    action: TRANSFORM_FILTR
    context: Viewers
    options: {condition: genre = 'Action'}
  Both:
    action: TRANSFORM_UNION
    options: {union_data: [((step:Dramas))]}
  Write:
    action: WRITE_CATALOG_TABLE
    options: {table_identifier: "{{env:CATALOG}}.public.viewers"}
"""


def test_staff_import_a_branching_file_and_see_its_graph(staff_page, server, postgres):
    page, api = staff_page, server.api
    api.connector("output", "postgresql", postgres.config, name="cinema")
    uploads = api.connector("input", "manual", pathPrefix="/Volumes/films")
    page.goto(f"{server.url}/pipelines")
    press(page, "Import YAML", "link")
    page.get_by_label("Values for").fill("CATALOG=cinema")
    upload(page, FILMS, "films.yaml")
    press(page, "Import")
    expect(page.locator("main")).to_contain_text('Did you mean "TRANSFORM_FILTER"? (line 10)')
    assert_looks_right(page, "yaml-import")
    page.get_by_label("Or its text").fill(FILMS.replace("FILTR", "FILTER"))
    press(page, "Import")
    page.get_by_role("heading", name="Films").wait_for()

    api.wait(*api.upload(uploads, "name,genre\nAda,Drama\nBo,Action\nCy,Comedy\n"))
    page.reload()
    both = page.get_by_role("region", name="Steps").get_by_role("row", name="Both Append")
    expect(both.get_by_role("cell").nth(2)).to_have_text("2")
    assert_looks_right(page, "yaml-graph")

    press(page, "Edit", "link")
    text = page.get_by_label("Or its text")
    expect(text).to_have_value(FILMS.replace("FILTR", "FILTER"))
    text.fill(text.input_value().replace("'Action'", "'Comedy'"))
    assert_looks_right(page, "yaml-edit")
    press(page, "Save as a new version")
    expect(page.get_by_text("It is at version 2.")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Export as YAML", "link")
    assert "genre = 'Comedy'" in download.value.path().read_text()
