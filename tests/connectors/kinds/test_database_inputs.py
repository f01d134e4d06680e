"""What holds for PostgreSQL and MariaDB alike."""

import pytest

from config.core.errors import HeadraceError, Invalid
from connectors.kinds.databases import cursors, stretches
from connectors.kinds.mysql import reading as mysql_reading
from connectors.kinds.postgresql import reading as postgres_reading
from tests.connectors.kinds.databases import Source

ORDERS = {"tableName": "orders"}
BY_TIME = ORDERS | {"cursorColumn": "changed", "columns": ["id"]}


@pytest.fixture(params=["postgresql", "mysql"])
def source(request):
    source = Source(request.param, request.getfixturevalue("mariadb" if request.param == "mysql" else "postgres"))
    source.run("create table orders (id integer, note text, changed timestamp null)")
    return source


@pytest.fixture
def short_memory(monkeypatch):
    """A few rows then go the way of very many."""
    monkeypatch.setattr(cursors, "REMEMBERED_ROWS", 3)
    monkeypatch.setattr(mysql_reading, "BLOCK_BYTES", 5000)
    monkeypatch.setattr(postgres_reading, "BLOCK_BYTES", 5000)


def add(source, second, *ids):
    changed = "null" if second is None else f"'2031-03-01 10:00:{second:02}'"
    source.run("insert into orders values " + ", ".join(f"({id}, 'new', {changed})" for id in ids))


def add_each(source, seconds):
    source.run("insert into orders values " + ", ".join(f"({n}, '', '2031-03-01 10:00:{n}')" for n in seconds))


def ids(source, request=BY_TIME, **more):
    rows = source.fetch(request, **more)
    return None if rows is None else sorted(int(row[0]) for row in rows)


def test_a_pipeline_takes_a_tables_new_rows_at_each_run(api, source, postgres):
    output = api.connector("output", "postgresql", postgres.config)
    pipeline = api.pipeline(
        [{"key": "id", "type": "integer"}, {"key": "changed", "type": "datetime"}],
        output,
        inputConnectorId=api.connector("input", source.kind, source.database.config),
        source=ORDERS | {"cursorColumn": "changed"},
        destination={"tableName": "taken"},
    )

    def run():
        execution = api.wait(api.post(f"/v1/pipelines/{pipeline['id']}/executions"))
        assert execution["status"] == "succeeded", execution["message"]
        return execution["counts"]["rowsLoaded"]

    assert run() == 0
    add(source, 5, 1, 2)
    assert (run(), run()) == (2, 0)
    add(source, 5, 3)
    assert run() == 1
    assert postgres.run("select id, changed::text from taken order by 1") == [
        (id, "2031-03-01 10:00:05+00") for id in (1, 2, 3)
    ]


def test_an_empty_table_is_a_header_and_no_rows(source):
    assert (source.fetch(ORDERS), source.table.columns) == ([], ["id", "note", "changed"])


def test_awkward_text_and_rows_of_only_nulls_arrive_as_they_are(source):
    notes = ["\ufeffa,b", 'say "hi"', "one\r\ntwo\r", "\\.", "\\N", "NULL", " ", "Åsa 🙂", '""', None]
    with source.database.connect(autocommit=True) as connection:
        connection.cursor().executemany("insert into orders (note) values (%s)", [[note] for note in notes])
    assert source.fetch(ORDERS | {"columns": ["note"]}) == [(note,) for note in notes]


def test_a_query_keeps_its_order_and_columns_of_one_name(source):
    add(source, 0, 2, 3, 1)
    query = "with o as (select id from orders) select id, id + 10 as id from o order by 1 desc; -- newest first"
    assert source.fetch({"query": query}) == [("3", "13"), ("2", "12"), ("1", "11")]
    assert source.table.columns == ["id", "id (2)"]
    assert source.fetch({"query": "select id from orders order by id limit 1"}) == [("1",)]
    assert source.fetch({"query": query, "columns": ["id (2)"]}, sample_rows=2) == [("13",), ("12",)]


@pytest.mark.parametrize("value", ["O'Hara", "' or '' = '", "\\' or 1 = 1 -- ", '"; drop table orders', "{{other}}"])
def test_a_variable_in_a_query_is_a_value(source, value):
    query = "select {{who}} as a, '<{{who}}''s>' as b /* {{who}} */"
    assert source.fetch({"query": query}, variables={"who": value}) == [(value, f"<{value}'s>")]


def test_variables_name_a_table_and_compare_with_a_date(source):
    add(source, 0, 1)
    assert source.fetch({"tableName": "ord{{end}}", "columns": ["id"]}, variables={"end": "ers"}) == [("1",)]
    query = {"query": "select id from orders where changed >= {{day}}"}
    assert [len(source.fetch(query, variables={"day": day})) for day in ("2031-03-01", "2031-03-02")] == [1, 0]
    with pytest.raises(HeadraceError, match=r"not exist|doesn't exist"):
        source.fetch({"tableName": "{{name}}"}, variables={"name": 'orders` -- " --'})


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({}, "either a table.s name or a query"),
        (ORDERS | {"query": "select 1"}, "either a table.s name or a query"),
        ({"query": "delete from orders"}, "one SELECT"),
        ({"query": "select 1; commit; delete from orders"}, "one SELECT"),
        ({"query": "select 1) as a, (select 2"}, "parentheses"),
        ({"query": "select 'open"}, "not closed"),
    ],
)
def test_a_request_that_is_no_single_read_is_refused(source, asked, words):
    with pytest.raises(Invalid, match=words):
        source.fetch(asked)


def test_a_query_cannot_write(source):
    add(source, 0, 1)
    source.run(
        "create sequence numbers; create function wipe() returns integer "
        + {
            "postgresql": "language sql as 'delete from orders; select 1'",
            "mysql": "begin delete from orders; return 1; end",
        }[source.kind]
    )
    queries = [
        "select wipe()",
        "select nextval('numbers')" if source.kind == "postgresql" else "select nextval(numbers)",
        "with gone as (delete from orders returning id) select * from gone",
        "with one as (select 1) delete from orders",
        "select id into copied from orders",
        "select id into @copied from orders",
    ]
    for query in queries:
        with pytest.raises(HeadraceError, match=r"refused the read|no columns"):
            source.fetch({"query": query})
    assert (ids(source, ORDERS), "copied" in source.database.tables()) == ([1], False)


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"tableName": "gone"}, "gone"),
        (ORDERS | {"cursorColumn": "chanjed"}, 'Did you mean "changed"'),
        (ORDERS | {"columns": ["nope"]}, "nope"),
        ({"query": "select cast(1 as float) as f", "cursorColumn": "f"}, "cannot be a cursor"),
    ],
)
def test_what_is_not_there_is_named(source, asked, words):
    with pytest.raises(HeadraceError, match=words):
        source.fetch(asked)


def slow(source):
    return {"query": "select pg_sleep(30)" if source.kind == "postgresql" else "select benchmark(1e10, md5('a'))"}


def test_a_slow_query_meets_its_time_limit(source):
    with pytest.raises(HeadraceError, match="longer than the limit of 1 s"):
        source.fetch(slow(source) | {"timeoutSeconds": 1})


def test_cancelling_ends_the_query_on_the_server(source):
    def running():
        if source.kind == "postgresql":
            return source.run("select 1 from pg_stat_activity where wait_event = 'PgSleep'")
        return source.run("select 1 from information_schema.processlist where info like 'with%benchmark%'")

    def pause(seconds):
        if running():
            raise InterruptedError

    with pytest.raises(InterruptedError):
        source.fetch(slow(source), pause=pause)
    assert any(not running() for _ in range(100))


def test_a_read_that_fails_half_way_gives_nothing(source, short_memory):
    add(source, 0, *range(1, 1000), 999)
    query = "select id, (select b.id from orders b where b.id = a.id and a.id > 990) from orders a"
    with pytest.raises(HeadraceError, match=r"more than (one|1) row"):
        source.fetch({"query": query, "cursorColumn": "id"})
    assert source.marks == {}


def test_rows_that_share_the_last_value_are_taken_once_whenever_they_come(source, short_memory):
    add(source, 1, 1, 2)
    add(source, 2, *range(3, 2000))
    assert (ids(source), ids(source)) == (list(range(1, 2000)), None)
    add(source, 2, 2000, 2001)
    assert (ids(source), ids(source)) == ([2000, 2001], None)
    add(source, 2, 2002)
    add(source, 3, 2003)
    assert (ids(source), ids(source)) == ([2002, 2003], None)


def test_one_more_of_the_very_same_row_is_new(source, short_memory):
    add(source, 1, *[7] * 1000)
    assert len(ids(source)) == 1000
    add(source, 1, 7)
    assert (ids(source), ids(source)) == ([7], None)


def test_rows_without_a_cursor_value_are_taken_once(source, short_memory):
    add(source, None, 1, 2)
    assert (ids(source), ids(source)) == ([1, 2], None)
    for second in range(10):
        add(source, second, 10 + second)
    assert ids(source) == list(range(10, 20))
    add(source, None, 3)
    assert (ids(source), ids(source)) == ([3], None)


def test_a_transaction_that_commits_late_with_an_older_value_is_taken(source):
    add(source, 1, 1)
    with source.database.connect() as slow_one:
        slow_one.cursor().execute("insert into orders values (2, '', '2031-03-01 10:00:01'), (3, '', '2031-03-01')")
        add(source, 9, 4)
        assert ids(source) == [1, 4]
        slow_one.commit()
    assert (ids(source), ids(source)) == ([2, 3], None)


def test_an_open_transaction_is_waited_for_however_many_rows_overtake_it(source, short_memory):
    with source.database.connect() as slow_one:
        slow_one.cursor().execute("insert into orders values (1, '', '2031-03-01 10:00:01')")
        for start in (10, 20, 30):
            add_each(source, range(start, start + 10))
            assert ids(source) == list(range(start, start + 10))
        slow_one.commit()
    assert (ids(source), ids(source), source.refusals) == ([1], None, [])
    add(source, 2, 2)
    assert ids(source) is None, "Once it has ended, no more rows are read again than usual."


def test_a_row_behind_those_remembered_is_reported_once_or_taken_with_its_neighbours(source, short_memory):
    for seconds in (range(10, 30), range(30, 35)):
        add_each(source, seconds)
        ids(source)
    source.run("delete from orders where id in (10, 11)")
    add(source, 30, 99)
    add(source, 35, 35)
    assert (ids(source), ids(source)) == ([35], None)
    (told,) = source.refusals
    assert "1 row came late" in told and "above 2031-03-01 10:00:26 and up to 2031-03-01 10:00:31" in told
    add(source, 29, 98)
    assert (ids(source, may_repeat=True), ids(source)) == ([*range(27, 33), 98, 99], None)
    assert (len(source.refusals), len(source.notes)) == (1, 1)


def test_only_so_many_rows_are_counted_unless_a_transaction_is_open(source, short_memory, monkeypatch):
    monkeypatch.setattr(stretches, "COUNTED_ROWS", 4)
    monkeypatch.setattr(cursors, "MOST_REMEMBERED_ROWS", 5)
    with source.database.connect() as slow_one:
        slow_one.cursor().execute("insert into orders values (1, '', '2031-03-01 10:00:01')")
        for start in (10, 20, 30):
            add_each(source, range(start, start + 10))
            ids(source)
        slow_one.commit()
    assert 1 in ids(source, may_repeat=True)
    add_each(source, range(40, 50))
    ids(source)
    add(source, 2, 2)
    assert ids(source, may_repeat=True) is None


@pytest.mark.parametrize("columns", ["code varchar(9), id integer", "code varchar(9) primary key, size integer"])
def test_a_late_row_is_told_from_an_edited_one_although_another_has_left_its_value(source, columns):
    asked = {"tableName": "items", "cursorColumn": "day"}
    source.run(
        f"create table items (note text, {columns}, day date); insert into items values"
        " ('', 'a', 1, '2031-03-01'), ('', 'b', 2, '2031-03-01'), ('', 'c', 3, '2031-03-02')"
    )
    source.fetch(asked)
    source.run(
        "delete from items where code = 'a'; update items set note = 'edited' where code = 'b';"
        " insert into items values ('', 'd', 4, '2031-03-01')"
    )
    assert source.fetch(asked) == [(None, "d", "4", "2031-03-01")]


def test_an_edit_is_news_where_it_could_not_have_moved_the_cursor(source):
    add(source, 1, 1)
    add(source, 2, 2)
    by_time, by_id = (ORDERS | {"cursorColumn": column} for column in ("changed", "id"))
    assert (ids(source, by_time), ids(source, by_id)) == ([1, 2], [1, 2])
    source.run("update orders set note = 'edited'")
    assert (ids(source, by_time), ids(source, by_id)) == ([2], None)


def test_a_cursor_outlasts_columns_that_come_and_go(source):
    asked = ORDERS | {"cursorColumn": "changed"}
    add(source, 1, 1)
    ids(source, asked)
    add(source, 1, 2)
    source.run("alter table orders add column extra integer default 4")
    assert (ids(source, asked), ids(source, asked)) == ([2], None)
    source.run("alter table orders drop column extra")
    assert ids(source, asked) is None
    add(source, 2, 3)
    assert (ids(source, asked), source.notes) == ([3], [])
    source.run("alter table orders drop column note; insert into orders values (4, '2031-03-01 10:00:02')")
    assert (ids(source, asked), source.notes) == ([4], [])
    source.run("alter table orders add column note text")
    assert ids(source, asked) is None
    source.run("alter table orders drop column id; insert into orders values ('2031-03-01 10:00:02', 'x')")
    assert (len(source.fetch(asked)), len(source.notes)) == (3, 1), "Without a key, rows cannot be told apart."


@pytest.mark.parametrize(
    ("type", "spelling"),
    [
        ("decimal(30, 2)", "900719925474099300000{}.50"),
        ("bigint", "900719925474099300{}"),
        ("varchar(20)", "'o''hara {}'"),
        ("date", "'2031-03-0{}'"),
        ("timestamp(6)", "'2031-03-01 10:00:00.00000{}'"),
    ],
)
def test_a_cursor_tells_neighbouring_values_apart(source, short_memory, type, spelling):
    source.run(f"create table events (id integer, mark {type} null)")
    for numbers in ([1, 2, 3, 4, 5], [6], [7, 8]):
        source.run("insert into events values " + ", ".join(f"({n}, {spelling.format(n)})" for n in numbers))
        assert ids(source, {"tableName": "events", "cursorColumn": "mark"}) == numbers
    assert source.refusals == []
