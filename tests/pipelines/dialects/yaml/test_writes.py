from tests.pipelines.dialects.yaml.conftest import WRITE, document, read, step


def test_the_write_modes(shell):
    def write(content, action, options=""):
        shell.put("rows.csv", content)
        last = f"Write: {{action: WRITE_{action}, options: {{table_identifier: warehouse.public.result, {options}}}}}"
        return document(read("Read", "rows.csv"), step("FILTER", "condition: id > 0"), last)

    assert "does not exist" in shell.refusal(
        write("id\n1\n", "DELTA_MERGE", "key_columns: [id], create_if_not_exists: false")
    )
    shell.run(write("id,a,b\n9,x,x\n", "CATALOG_TABLE", "mode: errorifexists"))
    shell.run(write("id,a,b\n1,x,x\n", "CATALOG_TABLE", "mode: overwrite"))
    shell.run(write("id,a,b\n8,x,x\n", "CATALOG_TABLE", "mode: ignore"))
    assert "result" in shell.refusal(write("id,a,b\n8,x,x\n", "CATALOG_TABLE", "mode: error"))
    shell.run(write("id,a,b\n2,x,x\n", "DELTA_APPEND"))
    assert "ignore_empty_df" in shell.refusal(write("id,a,b\n0,x,x\n", "DELTA_APPEND"))
    merge = "key_columns: [id], cols_to_exclude_from_update: [B], column_mapping: {a: other}"
    shell.run(write("id,other,b\n2,y,y\n3,y,y\n", "DELTA_MERGE", merge))
    shell.run(write("id,a,b\n1,z,z\n4,z,z\n", "DELTA_MERGE", "key_columns: [id], when_not_matched_insert: false"))
    assert "An empty key" in shell.refusal(write("id,a,b\n1,,z\n2,y,z\n", "DELTA_MERGE", "key_columns: [id, a]"))
    assert sorted(shell.table()[1:]) == ["1,z,z", "2,y,x", "3,y,y"]


def test_a_merge_can_delete_the_customers_matching_rows(api, shell):
    api.connector("output", "postgresql", shell.database.config, name="common", shared=True)
    other = api.customer("Acme")

    def merge(content, customer, options=""):
        shell.put("rows.csv", content)
        options = f"table_identifier: common.public.result, key_columns: [id], {options}"
        text = document(read("Read", "rows.csv"), f"Write: {{action: WRITE_DELTA_MERGE, options: {{{options}}}}}")
        return shell.run(text, "--customer", customer)

    merge("id\n1\n", other)
    merge("id\n1\n2\n3\n", "default")
    deleting = "when_matched_update: false, when_matched_delete: true"
    assert "deleted 1 row" in merge("id\n1\n4\n", "default", deleting)
    merge("id\n2\n5\n", "default", f"{deleting}, when_not_matched_insert: false")
    assert set(shell.table()[1:]) == {f"{other},1", "default,3", "default,4"}


def test_writes_to_one_database_commit_together(shell):
    shell.database.run("create table second (id int check (id < 0))")
    shell.put("rows.csv", "id\n1\n")
    shell.refusal(
        document(read("Read", "rows.csv"), WRITE, WRITE.replace("Write", "Again").replace("result", "second"))
    )
    assert "result" not in shell.database.tables()


def test_a_table_definition_names_and_types_the_table(shell):
    columns = "[{name: id, data_type: int, nullable: false}, {name: note, data_type: string}]"
    shell.put("table.yaml", f"name: result\ncolumns: {columns}\nconstraints: [{{name: low, expression: id < 5}}]")
    shell.put("rows.csv", "id,x\n01,a\n,b\n7,c\n")
    place = "file_path: {{env:DIR}}/table.yaml, catalog_name: warehouse, schema_name: public"
    steps = [
        read("Read", "rows.csv"),
        f"Table: {{action: READ_METADATA_YAML_ACTION, is_successor: false, options: {{{place}}}}}",
        "Write: {action: WRITE_CATALOG_TABLE, context: Read, table_metadata: Table}",
    ]
    output = shell.run(document(*steps, head="name: Typed\nerror_threshold: 99"))
    assert shell.table() == ["id,note,x", "1,,a"]
    assert "row 3, id = '': This needs a value" in output and 'the constraint "low"' in output


def test_a_step_that_leads_to_no_write_rejects_no_row(shell):
    shell.put("rows.csv", "n\n1\nmany\n")
    cast = "Cast: {action: TRANSFORM_CHANGE_DATATYPE, options: {columns: {n: int}}}"
    assert shell.run(document(read("Read", "rows.csv"), WRITE, cast)) == "2 rows loaded.\n"


def test_a_later_write_to_the_same_table_can_append(shell):
    shell.result("n\n7\n")
    shell.put("rows.csv", "n\n1\n2\n")
    overwrite, tens = WRITE.replace("result}", "result, mode: overwrite}"), step("WITH_COLUMN", "columns: {n: n * 10}")
    append = WRITE.replace("Write:", "Again:").replace("result}", "result, options: {mergeSchema: true}}")
    assert shell.run(document(read("Read", "rows.csv"), overwrite, tens, append)) == "4 rows loaded.\n"
    assert sorted(shell.table()[1:]) == ["1", "10", "2", "20"]
    assert "write them once. (line 5)" in shell.refusal(document(read("Read", "rows.csv"), append, overwrite))


def test_an_overwrite_with_far_fewer_rows_needs_a_flag(shell):
    shell.result("n\n" + "1\n" * 20)
    shell.put("rows.csv", "n\n2\n")
    text = document(read("Read", "rows.csv"), WRITE.replace("result}", "result, mode: overwrite}"))
    assert "--allow-shrinking" in shell.refusal(text)
    shell.run(text, "--allow-shrinking")
    assert shell.table() == ["n", "2"]
