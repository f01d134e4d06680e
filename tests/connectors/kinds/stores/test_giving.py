import pytest

from config.core.errors import HeadraceError
from connectors.kinds.stores.buckets import PART_BYTES
from tests.connectors.kinds.stores.places import BUCKETS, DIRECTORIES, Link, only

ADA, LIN = b"name\nAda\n", b"name\nLin\n"


class Crash(BaseException):
    """As when the worker is killed: nothing gets to clear up."""


def crash_at_note(link, number, *, stored):
    class Ledger(dict):
        count = 0

        def __setitem__(self, key, value):
            self.count += 1
            if stored or self.count != number:
                super().__setitem__(key, value)
            if self.count == number:
                raise Crash

    object.__setattr__(link.kind.site, "notes", Ledger())


def test_each_delivery_gets_a_file_of_its_own_once(place, link):
    link.kind.test("output")
    link.load("1", "Ada")
    link.load("2", "Lin", path="Köln/2031 #3/")
    assert place.files() == {"people-1.csv": ADA, "Köln/2031 #3/people-2.csv": LIN}
    place.remove("people-1.csv")
    link.load("1", "Ada")
    assert list(place.files()) == ["Köln/2031 #3/people-2.csv"]


def test_a_name_that_is_taken_is_overwritten_only_when_asked(place, link):
    place.put("all.csv", ADA)
    link.load("1", "Lin", path="all.csv")
    with pytest.raises(HeadraceError, match=r'There is a file "all\.csv" already'):
        link.load("2", "Lin", path="all.csv", ifExists="fail")
    assert place.files() == {"all.csv": ADA, "all-1.csv": LIN}
    link.load("3", "Lin", path="all.csv", ifExists="replace")
    link.load("4", "Ada", path="all.csv", ifExists="replace", target={"is_partial": True})
    assert place.files() == {"all.csv": LIN, "all-1.csv": LIN, "all-4.csv": ADA}


@only("folder", "sftp", "ftps", *BUCKETS)
@pytest.mark.parametrize("stored", [True, False])
def test_a_crash_at_any_step_leaves_one_whole_file_after_the_retry(place, stored):
    steps = range(1, 5 if place.kind in BUCKETS else 6)
    for step in steps:
        crash_at_note(link := Link(place), step, stored=stored)
        with pytest.raises(Crash):
            link.load(str(step), "Ada")
        link.load(str(step), "Ada")
    assert place.files() == {f"people-{step}.csv": ADA for step in steps}


@only("folder", "sftp", "ftp")
def test_a_file_that_was_collected_between_crash_and_retry_is_not_sent_again(place, link):
    crash_at_note(link, 4, stored=False)
    with pytest.raises(Crash):
        link.load("1", "Ada")
    place.remove("people-1.csv")
    link.load("1", "Ada")
    assert place.files() == {}


@only("folder", "s3")
def test_a_retry_with_other_rows_reports_the_file_that_went_out(place, link):
    crash_at_note(link, 3 if place.kind in BUCKETS else 4, stored=False)
    with pytest.raises(Crash):
        link.load("1", "Ada")
    with link.kind.begin("execution 1", None) as transaction:
        assert transaction.receipt() == "receipt"
    assert (place.files(), link.kind.site.notes) == ({"people-1.csv": ADA}, {"execution 1": "receipt"})


@only(*DIRECTORIES)
def test_no_input_sees_a_file_before_it_is_complete(place, link):
    crash_at_note(link, 3, stored=False)
    with pytest.raises(Crash):
        link.load("1", "Ada")
    assert [name.endswith(".part") for name in place.files()] == [True]
    assert Link(place).fetch() == []


@only("sftp", "ftps", *BUCKETS)
def test_a_file_of_several_parts_goes_out_and_comes_back(place, link):
    names = [f"{number:01000}" for number in range(PART_BYTES // 1000 + 500)]
    link.load("1", *names)
    assert link.fetch() == [("people-1.csv", "\n".join(["name", *names, ""]).encode())]


@only("s3", "azure")
def test_a_name_that_is_taken_at_the_last_moment_is_not_overwritten(place, link):
    class Ledger(dict):
        def __setitem__(self, key, value):
            if len(self) == 1 and not place.files():
                place.put("all.csv", ADA)
            super().__setitem__(key, value)

    object.__setattr__(link.kind.site, "notes", Ledger())
    link.load("1", "Lin", path="all.csv")
    assert place.files() == {"all.csv": ADA, "all-1.csv": LIN}


@only("folder")
def test_customers_of_a_shared_connector_keep_out_of_each_others_files(place, link):
    target = {"owner": {"customer_id": "../b"}, "variables": {"customer": "../b", "load": "1", "table": "people"}}
    with pytest.raises(HeadraceError, match="another customer"):
        link.load("1", "Ada", path="all.csv", ifExists="replace", target=target)
    link.load("1", "Ada", path="{{customer}}/all.csv", ifExists="replace", target=target)
    assert place.files() == {"%2E.%2Fb/all.csv": ADA}
