import pytest

from config.core.sources import FAULT
from connectors.formats.grid import STRAY


@pytest.mark.parametrize(
    ("text", "header_row"),
    [
        ("name,city\nAnn,Oslo\n", 1),
        ("name,city\n\nAnn,Oslo\nBo,Rome\n", 1),
        ("country,2023,2024\nPeru,1,2\n", 1),
        ("country,2024\n\nPeru,n/a\nChile,2\nCuba,3\n", 1),
        (",name\nx,Ann\ny,Bo\n", 1),
        (",a,b\nx,NA,NA\ny,1,2\nz,3,4\n", 1),
        ("name,city\nAnn,Oslo\nBo,Rome,is,too,long\nCy,Bern\n", 1),
        ("#,name\nA,Ann\n2,Bo\n", 1),
        ("name\nAnn\n\nBo\n", 1),
        ("name,note,,\nAnn,good,very,much\nBo,bad,not,so\nCy,fair,,\n", 1),
        ("name,city\nAnn,Oslo,x,y\nBo,Rome,z,w\n", 1),
        ("name,,\nAnn,1,2\nBo,3,4\n", 1),
        ("a,b\n1,2\n\nTotal,5\n\nnote,x,y,z\n", 1),
        ("id,name\n1,Ann\n\nitem,price,count\nTea,1,2\nNuts,3,4\n", 1),
        ("name,city\nAnn,Oslo\nBo,Rome\n\nitem,price,count\nTea,1,2\n", 1),
        ("url\nhttp://a/~b\nhttp://c/~d\n", 1),
        ("Name:,City:\nAnn,Oslo\n\nBo,Rome\n", 1),
        ("Date:,2024-03-01\nUser:,Bo\n\nname,city\nAnn,Oslo\n", 4),
        ("Report\nname,city\nAnn,Oslo\n", 2),
        ("Report,,\nMarch,,\n,,\nname,city,zip\nAnn,,\nBo,,\n", 4),
        ("Sales by year\ncountry,2023,2024\nPeru,1,2\n", 2),
        ("Sales, all regions\n\nid;name\n1;Ann\n", 3),
        ("Exported,2024-03-01\nname,city,zip\nAnn,Oslo,x\n", 2),
        ("Exported,2024-03-01\n\nname,age\nAnn,31\n", 3),
        ("Account:,Savings\nOwner:,Ann\nBalance:,5\n\ndate,text,amount\n2024-01-01,Rent,-5\n", 5),
        ("# made by a tool, version two\nname,age\nAnn,31\n", 2),
        ("Phone list\n\nphone\n+4712345678\n+4787654321\n", 3),
        (",Plan,,Actual,\nname,net,tax,net,tax\nAnn,1,2,3,4\n", 2),
        ("Report\n\nid,name\n", 3),
        ("Report,Q1 2024,,\nname,city,country,job\nAnn,Oslo,Norway,Cook\nBo,Rome,Italy,Vet\n", 2),
        ("Prepared by: Bob,Page: 1,\nname,city,country\nAnn,Oslo,Norway\n", 2),
        ("Sales report, March 2024\n\nid,name\n1,Ann\n2,Bo\n", 3),
        ("From,2024-01-01,To,2024-01-31\n\nid,name,city\n1,Ann,Oslo\n2,Bo,Rome\n", 3),
        (",Winner 2023,Winner 2024\nChess,Ann,Bo\nGo,Cy,Di\n", 1),
        ("name,Team 2024,\nAnn,Red,new\nBo,Blue,\nCy,Red,\n", 1),
        ("name,city\nAnn,Oslo\n\nBo,Rome,Italy\nCy,Bern,Swiss\n", 1),
        ("name,city,\nAnn,Oslo,\n\nBo,Rome,vip\nCy,Bern,vip\n", 1),
        ("sku,name,\nA,Tea,\nB,Nuts,old\nC,Rice,5\nD,Oil,6\n", 1),
        ("tags\nred\nred,green,blue\nblue\n", 1),
        ("# of items,name\nmany,Ann\n2,Bo\n3,Cy\n", 1),
        ("#id,name\nA,Ann\n2,Bo\n3,Cy\n", 1),
        ("Acme Ltd,Customers\n\nname,age\nAnn,31\nBo,42\n", 3),
        ("Acme Ltd,Printed by: Bo\nname,age\nAnn,31\nBo,42\n", 2),
        ("Acme Ltd,Sales,March 2024\nid,name,total\n1,Ann,31\n2,Bo,42\n", 2),
        ("Contact: Name,Contact: Age\nAnn,old\nBo,5\nCy,6\n", 1),
        ("name,age\n\nAnn,unknown\nBo,5\nCy,6\n", 1),
        ("name,Sales 2024\nAnn,unknown\nBo,5\nCy,6\n", 1),
        ("name,Sales 2023,Sales 2024\nAnn,unknown,unknown\nBo,5,6\nCy,6,7\n", 1),
        ("name,weight,height\ntext,kg,cm\nBo,5,6\nCy,6,7\n", 1),
        ("name,age\n\nAnn,unknown\n\nBo,5\n\nCy,6\n", 1),
        ("Notes\n" + "All prices are net of tax.\n" * 14 + "\nname,city\nAnn,Oslo\n", 17),
        ("If in doubt, ask the office for help.\n" * 25 + "item,price\nTea,1\nNuts,2\n", 26),
        ("name, remark\n" + "Ann, likes her tea very hot\n" * 3 + "Bo,none\nCy, none\n", 1),
        ("remark\n" + "She likes her tea hot\n" * 14 + "Cold,please\nNo tea\n", 1),
    ],
)
def test_the_header_is_found(read, text, header_row):
    assert read(text).table.header_row == header_row


AMBIGUOUS = "Acme,Customers\nname,city\nAnn,Oslo\n"


def test_a_person_can_choose_the_row(read):
    assert read(AMBIGUOUS, header_row=2).rows == [["Ann", "Oslo"]]


def test_the_choice_survives_a_longer_title(read):
    result = read("Draft,Copy\n" + AMBIGUOUS, header_row=2, header_names=["Name", "city", "zip"])
    assert (result.table.header_row, result.rows) == (3, [["Ann", "Oslo"]])


def test_the_chosen_row_stands_when_the_saved_names_are_gone(read):
    assert read(AMBIGUOUS, header_row=2, header_names=["x", "y"]).columns == ["name", "city"]


def test_expected_columns_point_to_the_header(read):
    assert read(AMBIGUOUS, expected_columns=["city", "name"]).table.header_row == 2


def test_a_data_row_that_happens_to_hold_an_expected_name_is_no_header(read):
    assert read("kind,contact\nfax,1\nemail,2\nfax,3\n", expected_columns=["email", "phone"]).table.header_row == 1


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ("Ann,Oslo,31\n", "Ole,Rome,42\nPia,Bern,53\n"),
        ("Ann,Oslo,cook\nBo,Oslo,vet\nCy,Oslo,vet\n", "Ole,Rome,cook\n"),
    ],
)
def test_rows_that_were_sorted_above_the_header_are_rejected_rather_than_lost(read, above, below):
    text, count = f"{above}name,city,more\n{below}", above.count("\n")
    result = read(text, expected_columns=["name", "city"])
    assert result.rows == [line.split(",") for line in (above + below).splitlines()]
    assert result.frame[FAULT].to_list() == [STRAY] * count + [None] * below.count("\n")
    assert read(text, header_row=count + 1).numbers[0] == count + 2


@pytest.mark.parametrize(
    "title",
    [
        "Acme,Customers,March\n",
        "Exported,by Bo,2024\n\n",
        "Rows:,all,2\n",
        "Total,,2\n",
        "Total,1,31\n",
        "1,2,3\n",
        "Acme,Customers,2024-03-01\n",
        "Acme,By: Bo,1\n",
        "# a,b,1\n",
    ],
)
def test_a_title_is_no_row(read, title):
    assert read(f"{title}name,city,age\nAnn,Oslo,31\n", expected_columns=["name", "age"]).rows == [
        ["Ann", "Oslo", "31"]
    ]


def test_lines_of_a_title_are_no_rows_of_a_table_with_gaps(read):
    assert read("Acme\nCustomers\nMarch\nname,city,age\nAnn,,31\nBo,Oslo,\n").numbers == [5, 6]


def test_an_empty_chosen_row_is_refused(refused):
    assert refused(AMBIGUOUS, header_row=9).code == "header_not_found"


def test_a_file_without_a_header_loses_no_row(read):
    result = read("1;Ann\n2,5;Bo;vip\n", has_header=False)
    assert result.columns == ["Column 1", "Column 2", "Column 3"]
    assert (result.table.header_row, result.numbers) == (None, [1, 2])


def test_names_are_tidy_and_distinct(read):
    result = read('id,ID,,id (2)," Unit\nprice\xa0",\x1frow,^a.*$,*\n1,2,3,4,5,6,7,8\n')
    assert result.columns == ["id", "ID (3)", "Column 3", "id (2)", "Unit price", "row", "^a.*$", "*"]
    assert result.rows == [list("12345678")]
