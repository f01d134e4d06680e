"""One pipeline, built in each of the four ways."""

from tests.support.visitor import Visitor

FILE = 'No,Name,Zip,Born,Balance\n1,Ada,02134,1990-12-31,12.50\n2,"O\'Hara, Jo",,1985-01-02,-0.125\n3,Åsa,99999,,\n'
TYPES = {"no": "integer", "name": "string", "zip": "string", "born": "date", "balance": "decimal"}
MAPPINGS = [{"source": name.title(), "target": name} for name in TYPES]
YAML = """
name: In YAML
steps:
  Read:
    action: READ_FILES
    options: {location: /Volumes/in/, extension: csv, options: {header: true}, add_metadata_column: false}
  Rename:
    action: TRANSFORM_RENAME_COLUMNS
    options: {columns: {No: no, Name: name, Zip: zip, Born: born, Balance: balance}}
  Convert:
    action: TRANSFORM_CHANGE_DATATYPE
    options: {columns: {no: bigint, born: date, balance: "decimal(18,3)"}}
  Write:
    action: WRITE_CATALOG_TABLE
    options: {table_identifier: warehouse.public.yaml}
"""


def test_wizard_rest_import_json_and_yaml_give_the_same_table(api, staff, postgres):
    output = api.connector("output", "postgresql", postgres.config, name="warehouse")
    tdm = api.tdm([{"key": key, "type": type} for key, type in TYPES.items()])
    uploads = api.connector("input", "manual", pathPrefix="/Volumes/in")

    visitor = Visitor(staff).post("/wizard")
    visitor.send(name="In the wizard", inputConnectorId=uploads, outputConnectorId=output).send(tdmId=tdm).upload(FILE)
    for _ in range(4):
        visitor = visitor if visitor.screen == "schedule" else visitor.send()
    visitor.send({"destination.tableName": "wizard"}, load=None)

    api.pipeline([], output, inputConnectorId=uploads, tdmId=tdm, mappings=MAPPINGS, destination={"tableName": "rest"})

    rules = [{"field": key, "rule": f"to_{type}"} for key, type in TYPES.items()]
    api.post(
        "/v1/sdk/import-pipeline",
        name="In JSON",
        source={"connectionId": uploads, "type": "file"},
        destination={"connectionId": output},
        steps=[
            {"type": "transform", "config": {"fieldMappings": MAPPINGS, "rules": rules}},
            {"type": "load", "config": {"tableName": "json"}},
        ],
    )

    api.post("/v1/yaml-imports", yaml=YAML)

    assert [api.wait(execution)["message"] for execution in api.upload(uploads, FILE)] == ["3 rows loaded."] * 4
    for table in ("wizard", "rest", "json", "yaml"):
        described = f"select column_name, data_type from information_schema.columns where table_name = '{table}'"
        assert postgres.run(f"{described} order by ordinal_position") == [
            ("no", "bigint"),
            ("name", "text"),
            ("zip", "text"),
            ("born", "date"),
            ("balance", "numeric"),
        ]
        assert [row for (row,) in postgres.run(f'select own::text from "{table}" own order by no')] == [
            "(1,Ada,02134,1990-12-31,12.5)",
            '(2,"O\'Hara, Jo",,1985-01-02,-0.125)',
            "(3,Åsa,99999,,)",
        ], table
