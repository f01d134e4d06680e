"""Statements over several tables give what PostgreSQL gives."""

import json

import pytest

from pipelines.engine import whole_sets
from tests.pipelines.dialects.yaml.conftest import WRITE, document, read

TABLES = {
    "orders": "id,buyer,item,n\n1,1,1,2\n2,1,2,5\n3,2,1,1\n4,9,2,7\n5,,3,4\n6,2,1,1\n",
    "buyers": "id,name\n1,Ada\n2,Bo\n3,Cy\n",
    "items": "id,name\n1,Tea\n2,Jam\n",
}
STATEMENTS = [
    "select o.id, b.name, i.name as item from {orders} o join {buyers} b on b.id = o.buyer"
    " left join {items} i on i.id = o.item",
    "select o.*, i.name from {orders} o left join {buyers} b on b.id = o.buyer join {items} i on i.id = o.item"
    " where b.id is null",
    "select distinct b.* from {orders} o join {buyers} b on b.id = o.buyer order by b.id desc limit 1",
    "select name, sum(o.n) as n, count(*) as c from {orders} o, {buyers} b where b.id = o.buyer group by b.name",
    "select id, i.id as own from {buyers} b left join {items} i using (id)",
    "select id from {orders} where buyer in (select id from {buyers} where name != 'Bo') and n > 2",
    "select id from {orders} where buyer not in (select id from {buyers})",
    "select id from {buyers} where id not in (select buyer from {orders})",
    "select id from {orders} where buyer not in (select id from {buyers} where name = 'nobody')",
    "select * from {buyers} b where not exists (select 1 from {orders} where buyer = b.id and id > 2)",
    "select id, (select max(n) from {orders}) as most from {orders} where n > (select avg(n) from {orders})",
    "select item from {orders} group by item having sum(n) > (select max(n) from {orders})",
    "select count(*) as c, (select max(n) from {orders}) as most from {orders} where id < 0",
    "select n > (select avg(n) from {orders}) as large, count(*) as c from {orders} group by large",
    "select item + 1 as item, 2 as two, round(avg(n) / 3, 2) as a from {orders} group by item, two having item > 2",
    "select id, 1 as one from {orders} order by one desc, id limit 1",
    "select n > 1 as large, null as day from {orders} union select null, date '2031-12-31' from {items}",
    "select id, lag(n, -1) over (order by id) a, count(*) over (rows unbounded preceding) b, sum(cast(x as"
    " double precision)) over (order by id rows 1 preceding) c from (select *, case when id = 1 then 1e17 else n end"
    " x from {orders}) t",
    "select buyer, item from {orders} except select id, id from {buyers}",
    "select buyer, n from {orders} except all select buyer, n from {orders} where id in (3, 5)",
    "select buyer from {orders} intersect all select buyer from {orders} where id > 1",
    "select '1' a, '1:1' b, name from {buyers} except select '11:', '1', name from {buyers}",
    "select nullif(name, 'Bo') a from {buyers} intersect select '-' from {items}",
    "select buyer from {orders} except all select id from {buyers} where id < 0",
    "select buyer from {orders} where id < 0 intersect all select id from {buyers}",
    "select id from {buyers} except select id from {items} intersect select n * 1.0 from {orders} where n > 1",
    "select item, buyer from {orders} union select buyer, item from {orders} order by 1 nulls last, 2 limit 3 offset 2",
    "select id from {orders} order by n, id limit all offset 4",
    "select item, count(*) filter (where n > 1) c, sum(distinct n) filter (where id > 2) s from {orders} group by 1",
    "select id, sum(n) over (partition by item order by id rows 1 preceding) a, count(buyer) over (order by id rows"
    " between 1 following and unbounded following) b, lag(buyer, 1, 0) over (order by id) c, max(n) over (order by id"
    " rows between unbounded preceding and unbounded following) d from {orders}",
]


def pipeline(shell, statement):
    reads = [read(name, shell.put(f"{name}.csv", TABLES[name]).name) for name in TABLES if f"{{{name}}}" in statement]
    options = {"sql_statement": statement} | {name: f"((step:{name}))" for name in TABLES if f"{{{name}}}" in statement}
    return document(*reads, f"Ask: {{action: TRANSFORM_SQL, options: {json.dumps(options)}}}", WRITE)


def test_joins_and_inner_queries_give_the_rows_that_a_database_gives(shell, postgres):
    for name, content in TABLES.items():
        columns = [f"{each} {'text' if each == 'name' else 'int'}" for each in content.split()[0].split(",")]
        postgres.run(f"create table {name} ({', '.join(columns)})")
        with postgres.connect() as link, link.cursor().copy(f"copy {name} from stdin csv header") as copy:
            copy.write(content)
    for statement in STATEMENTS:
        postgres.run("drop table if exists result")
        shell.run(pipeline(shell, statement))
        header, *rows = shell.table(f"({statement.format(**{name: name for name in TABLES})})")
        own_header, *own = shell.table()
        assert (own_header, sorted(own)) == (header, sorted(rows)), statement


def test_rows_are_compared_one_for_one_from_disk(shell, monkeypatch):
    monkeypatch.setattr(whole_sets, "BLOCK_BYTES", 200)
    shell.run(pipeline(shell, "select item from {orders} except all select id from {buyers} order by item"))
    assert shell.table() == ["item", "1", "1", "2"]


@pytest.mark.parametrize(
    ("statement", "table"),
    [
        ("select distinct * except (id) from {orders} where item = 1", ["buyer,item,n", "1,1,2", "2,1,1"]),
        ("select count_if(n > 2) as large from {orders}", ["large", "3"]),
        ("select first(buyer) a, first(buyer) ignore nulls b from {orders} where id > 4", ["a,b", ",2"]),
        (
            "select * from (select buyer, item, n from {orders}) pivot (sum(n) for item in (1 tea, 2)) order by buyer",
            ["buyer,tea,2", ",,", "1,2,5", "2,2,", "9,,7"],
        ),
        (
            "select p.* from (select buyer, n from {orders}) pivot (first(n) f, count(*) c for buyer in (2, null)) p",
            ["2_f,2_c,null_f,null_c", "1,2,4,1"],
        ),
        (
            "select * from {orders} unpivot (v for k in (buyer as who, n)) where id > 4 order by id, k",
            ["id,item,k,v", "5,3,n,4", "6,1,n,1", "6,1,who,2"],
        ),
    ],
)
def test_what_only_spark_can_say(shell, statement, table):
    shell.run(pipeline(shell, statement))
    assert shell.table() == table


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("select * from {orders} where n = 1 or id in (select id from {items})", "in a part of WHERE"),
        ("select * from {orders} where id = (select id from {items})", "or LIMIT 1"),
        ("select 1 as item, count(*) from {orders} group by item", "could mean the column"),
        ("select * from {orders} pivot (sum(n) for item in (1 a, 1 b))", "each value once"),
        ("select sum(b.name) from {orders} o join {buyers} b on b.id = o.buyer", 'in "name"'),
    ],
)
def test_a_statement_that_cannot_be_run_says_why(shell, statement, words):
    assert words in shell.refusal(pipeline(shell, statement))
