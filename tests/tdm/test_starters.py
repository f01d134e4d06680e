import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tdm.models import Tdm


@pytest.fixture
def start(staff):
    """The new model's columns by key, or the page that refuses it."""

    def submit(way, content=None, **fields):
        if content is not None:
            fields["file"] = SimpleUploadedFile(
                "sample", (content if type(content) is str else json.dumps(content)).encode()
            )
        response = staff.post(f"/models/new?from={way}", {"name": "People", "customerId": "default"} | fields)
        if response.status_code != 302:
            return response.text
        assert staff.get(response.url).status_code == 200
        return {column["key"]: column for column in Tdm.unscoped.latest("created_at").columns}

    return submit


def types(columns):
    return {key: column["type"] for key, column in columns.items()}


def test_from_names(start):
    columns = start("names", names="First name\nfirstName\nGröße (m²)\n名前\n???")
    assert list(columns) == ["first_name", "first_name_2", "grosse_m²", "名前", "column"]
    assert columns["first_name"]["label"] == "First name"


def test_from_a_sample_file(start):
    columns = start("file", "E-Mail;Zip;Born;Paid;Notes\nada@example.com;02134;1990-02-01;12,50;\n")
    assert types(columns) == {"e_mail": "email", "zip": "string", "born": "date", "paid": "decimal", "notes": "string"}
    assert "is empty" in start("file", "\n")


def test_from_a_table_that_the_model_then_loads(start, api, postgres):
    postgres.run(
        'create table "People" (id serial primary key, "Code" varchar(5) not null unique, paid numeric(6, 2), '
        "seen timestamptz, active bool)"
    )
    output = api.connector("output", "postgresql", postgres.config)
    assert "no such table" in start("table", connector=output, table="people")
    columns = start("table", connector=output, table="People")
    assert types(columns) == {"Code": "string", "paid": "decimal", "seen": "datetime", "active": "boolean"}
    assert (columns["Code"]["maxLength"], columns["Code"]["unique"], columns["paid"]["scale"]) == (5, True, 2)

    pipeline = api.pipeline(columns.values(), output, tdmId=Tdm.unscoped.get().pk, destination={"tableName": "People"})
    api.deliver(pipeline, "Code,paid,seen,active\n007,1.50,2024-03-01 10:00,yes\n")
    assert postgres.run('select id, "Code", active from "People"') == [(1, "007", True)]


def test_from_a_json_schema(start):
    schema = {
        "$defs": {"address": {"properties": {"zip": {"type": "string", "pattern": r"^\d+$"}}, "required": ["zip"]}},
        "required": ["email", "age", "home"],
        "properties": {
            "email": {"type": "string", "format": "email", "title": "E-mail"},
            "age": {"type": ["integer", "null"], "minimum": 0},
            "plan": {"enum": ["Free", "Pro", None], "default": "Free"},
            "home": {"$ref": "#/$defs/address"},
            "tags": {"type": "array", "items": {"type": "string"}},
        },
    }
    columns = start("schema", schema)
    assert types(columns) == {
        "email": "email",
        "age": "integer",
        "plan": "category",
        "home_zip": "string",
        "tags": "json",
    }
    assert [key for key, column in columns.items() if column["required"]] == ["email", "home_zip"]
    assert (columns["age"]["min"], columns["home_zip"]["label"]) == (0, "home.zip")


def test_a_schema_that_refers_to_itself_ends(start):
    assert "boss_boss_name" in start("schema", {"properties": {"name": {}, "boss": {"$ref": "#"}}})


def test_a_rule_that_a_model_cannot_hold_is_left_out_and_named(start, staff):
    properties = {
        "code": {"type": "string", "pattern": "^(?!000)", "maxLength": 9},
        "note": {"title": "", "default": {}},
    }
    upload = SimpleUploadedFile("schema.json", json.dumps({"properties": properties}).encode())
    fields = {"name": "People", "customerId": "default", "file": upload}
    page = staff.post("/models/new?from=schema", fields, follow=True).text
    assert "at most 9 characters" in page
    assert "code: pattern" in page


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("name,age", "not JSON"),
        ([1], "no JSON Schema"),
        ({"properties": ["name"]}, "no JSON Schema"),
        ({"properties": {"a": "string"}}, "no JSON Schema"),
        ({"$ref": "#"}, "no JSON Schema"),
        ({"properties": {"a": {"$ref": "address.json"}}}, "Bundle it"),
    ],
)
def test_what_is_no_usable_schema_is_refused(start, schema, message):
    assert message in start("schema", schema)
