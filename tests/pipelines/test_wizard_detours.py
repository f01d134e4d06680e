"""Off the wizard's straight path, through Django's client."""

import io
import zipfile
from urllib.parse import urlencode

import lxml.html
import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from pipelines.samples import read_sample

COLUMNS = [{"key": "name", "type": "string"}, {"key": "born", "type": "date"}]
SHOWN = {"input-manual-shown": "", "output-sqlite-shown": ""}
FINISH = {"destination.mode": "append", "scheduleConfig.timezone": "UTC", "load": "on"}


class Person:
    def __init__(self, client):
        self.client = client

    def go(self, path, **fields):
        self.response = self.client.post(path, fields, follow=True)
        return self._arrive(path)

    def post(self, screen=None, **fields):
        path = f"{self.path.rpartition('/')[0]}/{screen}" if screen else self.path
        form = "application/x-www-form-urlencoded"
        self.response = self.client.post(path, urlencode(fields, doseq=True), content_type=form, follow=True)
        return self._arrive(path)

    def upload(self, content, name="people.csv"):
        content = content.encode() if isinstance(content, str) else content
        return self.go(f"{self.path.rpartition('/')[0]}/file", file=SimpleUploadedFile(name, content))

    def _arrive(self, path):
        assert self.response.status_code == 200, self.response.text
        self.path = (self.response.redirect_chain or [(path,)])[-1][0].partition("?")[0]
        return self.response.text

    def start(self, tdm="new:"):
        self.go("/wizard")
        new = {"inputConnectorId": "new:manual", "outputConnectorId": "new:sqlite"}
        self.post(name="Detour", customerId=self.response.context["draft"].customer_id, **new, **SHOWN)
        self.post(tdmId=tdm, name="Detour")

    def finish(self):
        while not self.path.endswith("/schedule"):
            before = self.path
            assert self.post() and self.path != before, self.response.text
        self.post(**FINISH)
        return self.response.context["pipeline"]

    def rows(self, pipeline):
        page = lxml.html.fromstring(self.client.get(f"/pipelines/{pipeline.pk}/rows").text)
        return [cell.text_content().strip() for cell in page.xpath("//tbody//td")]


@pytest.fixture
def person(staff, api):
    return Person(staff)


def test_drawing_the_model_screen_again_keeps_what_is_typed(person):
    person.start()
    assert "Shoe size" in person.post("model", refresh=1, tdmId="new:", name="", names="Shoe size")
    assert not person.response.context["form"].errors


def workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for sheet, rows in [
        (book.active, [["note"], ["hello"]]),
        (book.create_sheet("Staff"), [["name", "n"], ["Ada", 1]]),
    ]:
        for row in rows:
            sheet.append(row)
    book.create_sheet("Empty")
    book.save(content)
    return content.getvalue()


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def test_a_model_made_from_the_file_follows_a_change_of_sheet(person, api):
    person.start()
    person.upload(workbook(), "book.xlsx")
    person.post(refresh="sheet", sheet="Sheet")
    person.post()
    assert 'value="Staff"' in person.post("file", refresh="sheet", sheet="Empty")
    person.post(refresh="sheet", sheet="Staff")
    assert person.rows(person.finish()) == ["Ada", "1"]
    assert len(api.get("/v1/tdms")["results"]) == 1


def test_a_date_pattern_can_be_typed_and_a_bad_one_is_explained(person, api):
    person.start(api.tdm(COLUMNS))
    person.upload("name,born\nAda,1990|31|12\n")
    person.post()
    own = {"target": "born", "source": "born", "format": "pattern"}
    assert 'name="pattern"' in person.post(**own)
    assert "The format has no" in person.post(**own, pattern="%Y|%d")
    assert 'value="%Y|%d|%m" selected' in person.post(**own, pattern="%Y|%d|%m")
    assert person.rows(person.finish()) == ["Ada", "1990-12-31"]


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("words.csv", "items,height,value,row,values\na,b,c,d,e\n", ["a", "b", "c", "d", "e"]),
        ("people.json", '[{"name": "Ada", "home": {"city": "Oslo"}}]', ["Ada", "Oslo"]),
        ("one.zip", zipped(a="name,city\nAda,Oslo\n"), ["Ada", "Oslo"]),
        ("bare.csv", "name,city\n", []),
        ("twice.csv", "name,name,\nAda,Bo,x\n", ["Ada", "Bo", "x"]),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_an_unusual_file_gets_to_the_end(person, name, content, rows):
    person.start()
    person.upload(content, name)
    assert person.rows(person.finish()) == rows


def test_a_file_without_a_header_keeps_its_first_row(person):
    person.start()
    person.upload("Ada,Oslo\nBo,Turku\n")
    person.post(refresh="noHeader", noHeader="on")
    assert person.rows(person.finish()) == ["Ada", "Oslo", "Bo", "Turku"]


def test_a_file_of_a_zip_can_be_chosen(person):
    person.start()
    assert 'value="b.csv"' in person.upload(zipped(a="x,y\n1,2\n", b="name,city\nAda,Oslo\n"), "two.zip")
    person.post(refresh="sheet", sheet="b.csv")
    assert person.rows(person.finish()) == ["Ada", "Oslo"]


def test_a_formula_filters_rows_and_a_step_maps_values(person, api):
    person.start(api.tdm(COLUMNS))
    person.upload("name,n\nAda,1\nBo,20\n")
    person.post()
    person.post(target="", action="save", type="filter", index=0, operator="formula", value='"n" > 5')
    person.post(target="name", action="save", type="value_mapping", index=0, values="bo => Bob")
    assert person.rows(person.finish())[0] == "Bob"


def test_edits_that_are_out_of_sight_are_counted_and_can_be_undone(person, api):
    person.start(api.tdm(COLUMNS))
    person.upload("name,born,other\nAda,x,2021-01-01\n")
    person.post()
    person.post()
    person.post(row=2, toggle="drop")
    person.post("mapping", target="born", source="other")
    assert "1 edit saved." in person.post()
    person.post(undo="")
    assert person.rows(person.finish()) == ["Ada", "2021-01-01"]


def test_a_draft_whose_model_was_deleted_asks_for_another(person, api):
    person.start(tdm := api.tdm(COLUMNS))
    person.upload("name\nAda\n")
    person.post()
    api.http.delete(f"/v1/tdms/{tdm}")
    assert "Which columns should arrive?" in person.post()


def test_where_a_template_fixes_the_mapping_the_execution_asks_about_a_date(person, api):
    parts = {"tdmId": api.tdm(COLUMNS), "outputConnectorId": api.connector("output", "sqlite")}
    mappings = [{"source": "born", "target": "born"}]
    template = api.post("/v1/templates", name="Fixed", inputKind="manual", mappings=mappings, **parts)
    person.go("/wizard", templateId=template["id"])
    person.upload("name,born\nAda,01/02/2020\n")
    pipeline = person.finish()
    person.go(f"/executions/{pipeline.executions.get().pk}/retry", **{"answer:born": "DMY"})
    assert person.rows(pipeline)[-1] == "2020-02-01"


def test_editing_without_a_sample_leaves_the_schedule_as_it_was(person, api):
    schedule = {"frequency": "DAILY", "interval": 2, "startsOn": "2099-01-01T08:00:30Z", "timezone": "Europe/Oslo"}
    pipeline = api.pipeline(COLUMNS, scheduleConfig=schedule)
    person.go(f"/pipelines/{pipeline['id']}/edit")
    person.post(**{name: pipeline[name] for name in ("inputConnectorId", "outputConnectorId")}, name="Renamed")
    while not person.path.endswith("/schedule"):
        before = person.path
        assert person.post(go="") and person.path != before
    (form,) = lxml.html.fromstring(person.response.text).xpath("//form[@id='screen']")
    person.post(**dict(form.form_values()))
    saved = api.get(f"/v1/pipelines/{pipeline['id']}")
    assert (saved["name"], saved["scheduleConfig"]) == ("Renamed", pipeline["scheduleConfig"])


@pytest.mark.parametrize(
    ("step", "cell", "loaded"),
    [
        ({"type": "replace", "find": "-", "replaceWith": " "}, "Ada-King", "Ada King"),
        ({"type": "extract", "pattern": r"<(.+)>"}, "Mrs <Ada>", "Ada"),
        ({"type": "default", "value": "Unknown"}, "", "Unknown"),
        ({"type": "pad", "length": "5", "padChar": "0", "side": "left"}, "42", "00042"),
    ],
)
def test_a_step_is_filled_in_on_its_form(person, api, step, cell, loaded):
    person.start(api.tdm(COLUMNS))
    person.upload(f"name,born\n{cell},2001-02-03\n")
    person.post()
    form = lxml.html.fromstring(person.post(target="name", action="add", type=step["type"])).xpath(
        "//form[@class='step-form']"
    )[0]
    assert step.keys() <= set(form.inputs.keys())
    person.post(**dict(form.form_values()) | step)
    assert person.rows(person.finish()) == [loaded, "2001-02-03"]


def test_a_warning_shows_in_the_fix_grid_and_does_not_keep_its_row_out(api, staff):
    columns = [{"key": "seats", "type": "integer"}, {"key": "note", "maxLength": 2, "level": "warning"}]
    execution = api.deliver(api.pipeline(columns), "seats,note\n1,ok\nmany,too long\n")
    row = staff.post(f"/executions/{execution['id']}/fix", {"row": 3, "cell-0": "2"}).context["row"]
    assert (row.state, [cell.level for cell in row.cells]) == ("fixed", ["edited", "warning"])


def test_a_request_whose_draft_ends_meanwhile_changes_nothing_on_the_page(staff, monkeypatch):
    address = staff.post("/wizard", follow=True).redirect_chain[-1][0]

    def end_and_save(draft):
        type(draft).unscoped.all().delete()
        draft.save(update_fields=["state"])

    monkeypatch.setattr("pipelines.wizard.drafts.forget_deleted", end_and_save)
    assert staff.get(address, headers={"HX-Request": "true"}).status_code == 204


def test_a_file_that_is_deleted_while_it_is_read_is_said_to_be_gone(person, monkeypatch):
    def delete_and_read(path, *rest):
        path.unlink()
        return read_sample(path, *rest)

    person.start()
    monkeypatch.setattr("pipelines.wizard.sampling.read_sample", delete_and_read)
    assert "no longer in Headrace" in person.upload("name\nAda\n")
