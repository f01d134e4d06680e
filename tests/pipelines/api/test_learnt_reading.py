"""What a pipeline learns of its files, and reads the next ones by."""

COLUMNS = [{"key": "name"}, {"key": "age", "type": "integer"}]


def found(api, pipeline, text):
    return len(api.get(f"/v1/pipelines/{pipeline['id']}/records", q=text)["results"])


def test_a_doubtful_code_page_is_asked_about_once(api):
    pipeline = api.pipeline(COLUMNS, errorConfig={"errorThreshold": 50})
    held = api.deliver(pipeline, "name,age\nAda,1\nGiosuč,old\n".encode("cp1250"))
    assert (held["status"], held["code"], held["counts"]["rowsLoaded"]) == ("needs_review", "ambiguous_encoding", 0)
    (question,) = held["questions"]
    assert (question["column"], question["choices"]["cp1252"]) == ("people.csv", "Western (Windows): Giosuè")

    answered = api.wait(api.post(f"/v1/executions/{held['id']}/retry", answers={"people.csv": "cp1250"}))
    assert answered["status"] == "succeeded"
    assert api.get(f"/v1/pipelines/{pipeline['id']}")["pinnedFormats"] == {"(encoding)": "cp1250"}
    assert api.deliver(pipeline, "name,age\nGiosuč,2\n".encode("cp1250"), "next.csv")["status"] == "succeeded"

    # Earlier deliveries are read as they were, whatever is pinned since.
    api.patch(f"/v1/pipelines/{pipeline['id']}", pinnedFormats={"(encoding)": "cp1252"})
    assert (found(api, pipeline, "Giosuč"), found(api, pipeline, "Giosuè")) == (2, 0)
    assert "Giosuč" in api.http.get(f"/v1/executions/{answered['id']}/rejected-rows").text


def test_imported_steps_find_the_header_by_the_columns_that_they_map_or_last_loaded(api, payload):
    titled = "Acme,Customers\nname,city\nAnn,Oslo\n"
    rename = {"type": "transform", "config": {"fieldMappings": [{"source": "name", "target": "person"}]}}
    for steps, deliveries in [([rename], [titled]), ([], ["name,city\nBo,Rome\n", titled])]:
        source = {"connectionId": api.connector("input", "manual"), "type": "file"}
        load = {"type": "load", "config": {"tableName": f"people{len(steps)}"}}
        api.post("/v1/sdk/import-pipeline", **payload | {"source": source, "steps": [*steps, load]})
        for content in deliveries:
            execution = api.deliver({"inputConnectorId": source["connectionId"]}, content)
            assert (execution["status"], execution["counts"]["rowsLoaded"]) == ("succeeded", 1)
