import io
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from connectors.formats import json_runs, records, xml_elements


def test_json_fields_become_dotted_paths_and_keep_every_digit(read):
    result = read("""[
        {"id": 12345678901234567890123, "price": 0.12345678901234567890, "address": null, "tags": [1.10, {"a": "é"}]},
        {"id": "7", "price": 1e3, "address": {"city": "Oslo"}, "vip": true}]""")
    assert result.columns == ["id", "price", "tags", "address.city", "vip"]
    assert result.rows == [
        ["12345678901234567890123", "0.12345678901234567890", '[1.10,{"a":"é"}]', None, None],
        ["7", "1000", None, "Oslo", "true"],
    ]
    assert (result.native("id"), result.native("vip")) == ([True, False], [False, True])


def test_a_field_of_the_last_line_is_kept(read, monkeypatch):
    monkeypatch.setattr(records, "_BATCH_CELLS", 10)
    result = read('{"id": 1}\n' * 50 + '\n{"id": 2, "^late$": 3}')
    assert (result.rows[0], result.rows[-1], result.numbers[-1]) == (["1", None], ["2", "3"], 51)


def test_fields_that_would_collide_are_all_kept(read):
    assert read('[{"a.b": 1, "a": {"b": 2}, "c": 3, "c": 4, "C": 5}]').rows == [list("12345")]


@pytest.mark.parametrize("size", [1, 2, 7, 30])
@pytest.mark.parametrize("frame", ["[%s, %s]", "%s\n%s", '{"to": "[", "a": {"data": [%s, /* "], */ %s]}} // end'])
def test_json_is_the_same_wherever_it_is_cut(read, monkeypatch, size, frame):
    monkeypatch.setattr(json_runs, "_STRETCH_BYTES", size)
    result = read(frame % (r'{"a": "\\", "b": "\"}, //", "c": [{"d": 1.0}]}', r'{"a": "\u003a", "b": 1, "b": 2.50}'))
    assert result.rows == [["\\", '"}, //', '[{"d":1.0}]', None], [":", "1", None, "2.50"]]


@pytest.mark.parametrize(
    "text",
    [
        '[{"a": 1},]',
        '[{"a": 1}}',
        '[{"a": 1}] 2',
        '[{"a": NaN}]',
        '{"a": 1}\n{"a": 2',
        '{"a": 1}}',
        '{"data": [{"a": 1}], "more": tru}',
        '{"data": [{"a": 1}], "tags": [1 2]}',
    ],
)
def test_damaged_json_is_refused(refused, text):
    assert refused(text).code == "damaged_file"


def test_the_lists_in_a_wrapper_are_sheets(read, refused):
    text = '{"count": 2, "links": [{"next": null}], "result": {"orders": [{"id": 1}, {"id": 2}]}}'
    result = read(text)
    assert (result.table.sheets, result.rows) == (["links", "result.orders"], [["1"], ["2"]])
    assert refused(text, sheet="sales").code == "unknown_sheet"


@pytest.mark.parametrize(
    "text",
    [
        '{"id": 1, "name": "Ann"}',
        '// exported today\n[{"id": 1, "name": "Ann"}]',
        '[["id", "name"], [1, "Ann"]]',
        '["id", "name"]\n[1, "Ann"]\n',
        '{"data": [["1", "Ann"]], "columns": ["id", "name"]}',
        '<people><person id="1"><name>Ann</name></person></people>',
        '\n<?xml version="1.0"?><a:r xmlns:a="urn:a"><a:p><a:id>1</a:id><a:name><![CDATA[Ann]]></a:name></a:p></a:r>',
        '<rows><row><field name="id">1</field><field name="name">Ann</field></row></rows>',
    ],
)
def test_shapes_of_one_table(read, text):
    result = read(text)
    assert (result.columns, result.rows) == (["id", "name"], [["1", "Ann"]])


@pytest.mark.parametrize("text", ["[]", '{"data": [], "count": 0}', "<orders/>"])
def test_no_records(refused, text):
    assert refused(text).code == "no_records"


def test_xml_attributes_nesting_and_repeats(read):
    result = read("""<export><made>today</made><list>
        <order id="01"><id>x</id><total currency="EUR">5.0</total><item>a</item><item>b</item></order>
        <order id="02"><total>6</total><item>c</item><to><city>Oslo &amp; more</city></to></order></list></export>""")
    assert result.table.sheet == "export/list/order"
    assert result.frame[result.columns].to_dict(as_series=False) == {
        "@id": ["01", "02"],
        "id": ["x", None],
        "total.currency": ["EUR", None],
        "total": ["5.0", "6"],
        "item": ['["a","b"]', '["c"]'],
        "to.city": [None, "Oslo & more"],
    }


@pytest.mark.parametrize(
    ("rest", "first_row"),
    [
        ("<order><item>b</item><item>c</item></order></orders>", {"id": "1", "item": '["a"]'}),
        ("<order><id>x</id></order></orders>", {"@id": "1", "item": "a", "id": None}),
        ("</orders>" + "<line><sku>7</sku></line>" * 30, {"sku": "7"}),
    ],
    ids=["a field repeats", "a field has an attribute's name", "a larger list follows"],
)
def test_the_end_of_xml_overrules_what_its_head_suggests(read, monkeypatch, rest, first_row):
    monkeypatch.setattr(xml_elements, "_STEP_BYTES", 100)
    result = read("<export><orders>" + '<order id="1"><item>a</item></order>' * 10 + rest + "</export>")
    assert dict(zip(result.columns, result.rows[0], strict=True)) == first_row


@pytest.mark.parametrize("encoding", ["ISO-8859-2", "ISO-8859-15", "windows-1250", "UTF-16"])
def test_xml_is_read_in_the_encoding_that_it_declares(read, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<rows>\n<row><name>Š</name></row></rows>'
    assert read(text.encode(encoding)).rows == [["Š"]]


@pytest.mark.parametrize("doctype", ['[<!ENTITY e "text">]', '[<!ENTITY e SYSTEM "other.txt">]', 'SYSTEM "rows.dtd"'])
def test_xml_entities_are_refused(refused, doctype):
    assert refused(f"<!DOCTYPE rows {doctype}><rows><row><a>&e;</a></row></rows>").code == "xml_entities"


@pytest.mark.parametrize("text", ["[" * 100_000, '{"a":' * 100_000, '{"a":' + "[" * 100_000, "<a>" * 100_000], ids=len)
def test_endless_nesting_is_refused(refused, text):
    assert "nested" in str(refused(text))


def test_parquet_keeps_its_precision(read):
    table = pa.table(
        {
            "id": pa.array([2**63 - 1, None]),
            "amount": pa.array([Decimal("12345678901234567890.123456789"), Decimal(5)]),
            "ratio": pa.array([0.1 + 0.2, float("nan")]),
            "small": pa.array([0.1, 1e20], pa.float32()),
            "on": [date(2024, 3, 1), None],
            "at": [datetime(2024, 3, 1, 0, 0, 0, 5, UTC), None],
            "to": [{"city": "Oslo"}, None],
            "tags": [["a"], []],
            "kind": pa.array(["x", ""]).dictionary_encode(),
            "key": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
            "raw": [b"text", b"\xff"],
        }
    )
    parquet.write_table(table, buffer := io.BytesIO())
    result = read(buffer.getvalue())
    assert result.frame[result.columns].to_dict(as_series=False) == {
        "id": ["9223372036854775807", None],
        "amount": ["12345678901234567890.123456789", "5"],
        "ratio": ["0.30000000000000004", "NaN"],
        "small": ["0.1", "100000000000000000000"],
        "on": ["2024-03-01", None],
        "at": ["2024-03-01T00:00:00.000005+00:00", None],
        "to.city": ["Oslo", None],
        "tags": ['["a"]', "[]"],
        "kind": ["x", None],
        "key": [str(uuid.UUID(int=1)), None],
        "raw": ["text", "\\xff"],
    }
    assert (result.native("ratio"), result.native("kind")) == ([True, False], [False, False])


def test_half_an_escaped_character_is_refused_rather_than_replaced(read, refused):
    assert read(r'[{"a": "\ud83d\ude42", "b": "\\ud83d"}]').rows == [["🙂", r"\ud83d"]]
    assert "half of a character" in str(refused(r'[{"a": "\ud83d"}]'))
