import pytest
from lxml import html

from tdm.models import Tdm
from tdm.types.base import column_types

COLUMNS = [{"key": "start", "type": "date"}, {"key": "end", "type": "date"}]


class Editor:
    def __init__(self, staff, id):
        self._staff, self.id = staff, id

    def submit(self, path, form, **changes):
        """The form as a browser would send it."""
        page = self._staff.get(f"/models/{self.id}{path}")
        fields = dict(html.fromstring(page.text).get_element_by_id(form).form_values())
        fields = {name: value.removeprefix("\n") for name, value in fields.items()}
        return self._staff.post(f"/models/{self.id}{path}", fields | changes, follow=True).text

    def save_column(self, edited="", **changes):
        return self.submit(f"/column?key={edited}", "column", **changes)

    def move(self, key, to):
        page = f"http://testserver/models/{self.id}"
        return self._staff.post(f"{page}/move", {"key": key, "to": to}, headers={"Referer": page}, follow=True).text

    @property
    def columns(self):
        return Tdm.unscoped.get(pk=self.id).columns

    @property
    def keys(self):
        return [column["key"] for column in self.columns]


@pytest.fixture
def editor(staff, api):
    return Editor(staff, api.tdm(COLUMNS))


def test_staff_add_a_column_with_its_checks(editor):
    page = editor.save_column(
        key="plan",
        type="category",
        options="Free\nPro",
        valueMappings="Paid => Pro",
        default="Free",
        **{"checks.0.requiredWhen.column": "end", "checks.0.level": "warning"},
    )
    for rule in ('one of "Free" and "Pro"', '"Free" if empty', 'required when "end" is filled (warning)'):
        assert rule in html.fromstring(page).text_content()
    assert editor.columns[-1]["valueMappings"] == {"Paid": "Pro"}


def test_staff_declare_a_reference_and_take_it_away(editor):
    given = {"references.table": "team", "references.column": "title", "references.create": "on"}
    assert "names a row of team by title" in editor.save_column(key="team_id", **given)
    assert editor.columns[-1]["references"] == {"table": "team", "column": "title", "create": True}
    assert "This is required" in editor.save_column("team_id", **{"references.column": ""})
    editor.save_column("team_id", **dict.fromkeys(given, ""))
    assert "references" not in editor.columns[-1]


def test_saving_a_column_untouched_changes_nothing(staff, api):
    columns = [{"key": name, "type": name} for name in column_types if name != "category"] + [
        {"key": "plan", "type": "category", "options": ["A", "B"], "valueMappings": {"a1": "A"}, "default": "A"},
        {"key": "price", "type": "decimal", "scale": 0, "min": 0, "max": 9.5, "unique": True, "uniqueWith": ["plan"]},
        {"key": "code", "pattern": "^A ", "description": "One\nTwo", "checks": [{"minLength": 2, "level": "warning"}]},
        {"key": "due", "type": "date", "compare": {"operator": ">", "column": "date"}, "message": "Too early."},
        {"key": "note", "requiredWhen": {"column": "plan", "values": ["B"]}, "default": " "},
        {
            "key": "boss",
            "references": {"table": "t", "column": "c", "create": True, "columnValues": [{"column": "a", "value": 1}]},
        },
    ]
    editor = Editor(staff, api.tdm(columns))
    before = editor.columns
    for key in editor.keys:
        assert "Save column" not in editor.save_column(key)
    assert editor.columns == before


def test_the_form_shows_every_field_that_it_has(editor, staff):
    response = staff.get(f"/models/{editor.id}/column")
    assert set(response.context["form"].fields) <= set(html.fromstring(response.text).xpath("//@name"))


def test_choosing_a_type_shows_its_options_and_saves_nothing(editor):
    page = editor.save_column("end", type="category", retype="1")
    assert 'name="options"' in page
    assert 'class="fault"' not in page
    assert editor.columns[1]["type"] == "date"


def test_a_column_keeps_its_types_defaults_when_it_is_given_that_type(editor):
    for type in ("datetime", "percentage", "string"):
        editor.save_column("end", type=type)
        assert editor.columns[1] == {"key": "end", "type": type, "required": False, "unique": False}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"key": "START"}, "More than one column"),
        ({"min": "soon"}, "cannot be a limit"),
        ({"pattern": "("}, "not a usable regular expression"),
        ({"default": "never"}, "default does not fit"),
        ({"type": "unknown"}, "valid choice"),
        ({"compare.column": "start"}, "This is required"),
    ],
)
def test_a_column_that_makes_no_sense_is_refused(editor, changes, message):
    before = editor.columns
    assert message in editor.save_column("end", **changes)
    assert editor.columns == before


def test_checks_follow_a_column_that_is_renamed(editor):
    editor.save_column(
        "end", uniqueWith="start", **{"checks.0.compare.operator": ">", "checks.0.compare.column": "start"}
    )
    editor.save_column("start", key="begin")
    end = editor.columns[1]
    assert (end["uniqueWith"], end["checks"][0]["compare"]["column"]) == (["begin"], "begin")


def test_columns_are_moved_and_all_but_the_last_removed(editor):
    editor.move("end", "up")
    editor.move("end", "sideways")
    assert editor.keys == ["end", "start"]
    editor.move("start", "out")
    assert "at least one column" in editor.move("end", "out")
    assert editor.keys == ["end"]


def test_the_editor_lists_a_pipeline_that_an_edit_leaves_behind(editor, api):
    api.pipeline(COLUMNS, tdmId=editor.id, name="Contracts")
    assert "Contracts</a> still runs on the model as it was" in editor.move("end", "out")
    assert "still runs" not in editor.save_column(key="end", type="date")


def test_a_model_is_renamed_shared_found_and_deleted(editor, staff):
    editor.submit("", "settings", name="Contracts", shared="on")
    assert "Shared" in staff.get("/models", {"q": "contract"}).text
    assert "No model matches" in staff.get("/models", {"q": "people"}).text
    staff.post(f"/models/{editor.id}/delete")
    assert not Tdm.unscoped.exists()
