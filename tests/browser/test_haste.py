"""People who are faster than their connection lose nothing."""

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right, press, settled, upload
from tests.browser.test_wizard import heading, open_wizard, result

COLUMNS = [{"key": "name", "type": "string"}, {"key": "seats", "type": "integer"}]


class Line:
    """Holds back the page's posts."""

    def __init__(self, page):
        self.page, self.held, self.is_open = page, [], True
        page.route("**/*", self._take)

    def _take(self, route):
        if self.is_open or route.request.method != "POST":
            route.continue_()
        else:
            self.held.append(route)

    def __enter__(self):
        settled(self.page)
        self.is_open = False

    def __exit__(self, *_):
        self.is_open = True
        while self.held:
            self.held.pop(0).continue_()


@pytest.fixture
def mapping(staff_page, server):
    open_wizard(staff_page, server, "Hasty", COLUMNS)
    upload(staff_page, "name,seats,a,b\nada,1,2,3\n")
    press(staff_page, "Continue")
    heading(staff_page, "Match the columns")
    return staff_page


@pytest.fixture
def grid(staff_page, server):
    execution = server.api.deliver(server.api.pipeline(COLUMNS), 'name,seats\n"a\nb",x\nc,x\nd,y\ne,4\n')
    staff_page.goto(f"{server.url}/executions/{execution['id']}")
    press(staff_page, "Fix the rejected rows", "link")
    heading(staff_page, "Fix 3")
    return staff_page


def add_step(page, kind):
    press(page, "Transform name")
    page.get_by_label("Kind of step").select_option(kind)
    press(page, "Add step")
    settled(page)
    return page.locator(".step-form").last


def click(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def loaded(page):
    press(page, "View the loaded rows", "link")
    return page.locator("tbody td")


def test_changes_made_before_the_first_is_answered_all_count(mapping):
    step = add_step(mapping, "pad")
    with Line(mapping):
        mapping.get_by_label("seats", exact=True).select_option("a")
        mapping.get_by_label("seats", exact=True).select_option("b")
        step.get_by_label("Length", exact=True).fill("5")
        step.get_by_label("Fill with").click()
        mapping.keyboard.type("0")
        click(mapping, "Continue")
    mapping.get_by_label("Table", exact=True).fill("hasty")
    mapping.get_by_role("button", name="Create pipeline").dblclick()
    press(mapping, "View", "link")
    expect(loaded(mapping)).to_have_text(["00ada", "3"])


def test_a_look_at_the_table_that_is_answered_after_finishing_changes_nothing(mapping):
    looks = []
    mapping.route("**/table?*", lambda route: looks.append(route))
    with mapping.expect_request("**/table?*"):
        click(mapping, "Continue")
    mapping.get_by_role("button", name="Create pipeline").click()
    heading(mapping, "Your pipeline is ready")
    with mapping.expect_event("requestfinished", lambda request: "/table" in request.url):
        looks[0].continue_()
    press(mapping, "View", "link")


def test_a_step_with_a_fault_is_not_left_behind_as_its_last_good_text(mapping):
    formula = add_step(mapping, "formula").locator("[name=expression]")
    formula.fill('"a"')
    expect(result(mapping)).not_to_contain_text("ada")
    formula.fill('"a" * "c"')
    for button in ("Continue", "Done"):
        click(mapping, button)
        expect(formula).to_be_focused()
    formula.fill('"a" * "b"')
    click(mapping, "Done")
    expect(formula).to_have_count(0)
    expect(result(mapping)).to_contain_text("6")


def test_a_date_pattern_is_typed_beside_its_column(staff_page, server):
    page = staff_page
    open_wizard(page, server, "Patterned", [{"key": "name", "type": "string"}, {"key": "born", "type": "date"}])
    upload(page, "name,born\nAda,1990_31_12\n")
    press(page, "Continue")
    page.get_by_label("Format of born").select_option("pattern")
    page.get_by_label("Pattern of born").fill("%Y_%d_%m")
    assert_looks_right(page, "pattern")
    page.get_by_label("Pattern of born").press("Enter")
    expect(result(page)).to_contain_text("1990-12-31")


def test_columns_join_with_nothing_between_them_and_a_double_click_removes_one_step(mapping):
    step = add_step(mapping, "join")
    step.get_by_label("b", exact=True).check()
    step.get_by_label("Between them").fill("")
    expect(result(mapping)).to_contain_text("ada3")
    mapping.get_by_label("Kind of step").select_option("trim")
    press(mapping, "Add step")
    with Line(mapping):
        mapping.get_by_label("Remove: Join columns").dblclick()
    expect(mapping.get_by_label("Transform name")).to_have_text("1 step")


def test_edits_a_drop_and_loading_follow_each_other_in_the_grid(grid):
    cells = grid.locator("[name=cell-1]")
    with Line(grid):
        cells.nth(0).fill("1")
        cells.nth(1).fill("2")
        cells.nth(2).fill("z")
        grid.locator("[value=drop]").nth(2).click()
        click(grid, "Load")
    expect(grid.get_by_text("3 rows loaded, 1 filtered out.")).to_be_visible()
    expect(loaded(grid)).to_have_text(["a b", "1", "c", "2", "e", "4"])


def test_all_alike_can_be_replaced_again_straight_from_typing(grid):
    cells = grid.locator("[name=cell-1]")
    cells.first.fill("1")
    cells.first.press("Enter")
    press(grid, "Replace all alike")
    expect(cells.nth(1)).to_have_value("1")
    cells.nth(1).fill("2")
    cells.nth(1).press("Enter")
    settled(grid)
    cells.nth(1).fill("3")
    grid.get_by_role("button", name="Replace all alike").last.click(delay=400)
    expect(cells.first).to_have_value("3")
    expect(cells.last).to_have_value("y")


def test_an_edit_that_met_no_network_is_sent_before_loading(grid):
    grid.route("**/fix", lambda route: route.abort(), times=1)
    grid.locator("[name=cell-1]").first.fill("1")
    grid.keyboard.press("Enter")
    expect(grid.get_by_text("The server could not be reached.")).to_be_visible()
    click(grid, "Load the good rows only")
    expect(grid.get_by_text("2 rows loaded, 2 rejected.")).to_be_visible()


def test_a_typed_password_outlives_a_change_of_the_other_connector_or_the_customer(staff_page, server):
    page, other, acme = staff_page, server.api.connector("input", "manual"), server.api.customer("Acme")
    press(page, "New pipeline")
    page.get_by_label("The rows go to").select_option("new:postgresql")
    page.get_by_label("Password").fill("secret")
    page.get_by_label("The data comes from").select_option(other)
    settled(page)
    expect(page.get_by_label("Password")).to_have_value("secret")
    with Line(page):
        page.get_by_label("Customer", exact=True).select_option(acme)
        page.get_by_label("Host", exact=True).fill("db")
    expect(page.get_by_label("The data comes from")).to_have_value("new:manual")
    expect(page.get_by_label("Password")).to_have_value("secret")
    expect(page.get_by_label("Host", exact=True)).to_have_value("db")
