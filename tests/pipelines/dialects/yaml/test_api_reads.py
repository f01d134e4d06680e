from tests.pipelines.dialects.yaml.conftest import WRITE, document, read, step


def test_an_api_is_read_page_by_page_with_a_secret(shell, web):
    web.respond = lambda asked: {"items": [{"n": f"0{asked.query['page']}"}] if int(asked.query["page"]) < 3 else []}
    api = f"""
        Read:
          action: READ_API
          options:
            base_url: {web.url}/v1
            endpoint: items
            auth: {{type: basic, username: sam, password: {{{{vault:api}}}}}}
            params: {{page: 1}}
            pagination: {{strategy: page_based, page_field: page, check_field: items}}
    """
    steps = [
        step("JSON_NORMALIZE", name="Pages"),
        step("DECODE", "column: json_response_response, input_format: json"),
        step("SELECT_COLUMNS", "include_columns: [items]", "Items"),
        step("JSON_NORMALIZE", name="Records"),
    ]
    assert "--secrets" in shell.refusal(document(api, *steps, WRITE))
    shell.run(document(api, *steps, WRITE), "--secrets", shell.put("secrets", "vault:api=a: {b #c\n"))
    assert shell.table() == ["items_n", "01", "02"]
    assert (web.requests[0].path, web.requests[0].headers["Authorization"]) == ("/v1/items", "Basic c2FtOmE6IHtiICNj")


def test_each_distinct_row_asks_the_api_and_its_text_stays_text(api, shell, web):
    web.respond = lambda asked: {"path": asked.path, "query": asked.query}
    rows = 'endpoint,params\nshops/1,"{""q"": ""{{x}}"", ""n"": 2}"\n/shops/2,\n/shops/2,\n'
    options = f"{{base_url: '{web.url}/v1', requests_from_context: true, params: {{all: y}}}}"
    ask = f"Ask: {{action: READ_API, options: {options}}}"
    shell.put("rows.csv", rows)
    assert shell.run(document(read("Read", "rows.csv"), ask, WRITE)).startswith("2 rows loaded, 1 left out")
    wanted = [("/v1/shops/1", {"all": "y", "q": "{{x}}", "n": "2"}), ("/v1/shops/2", {"all": "y"})]
    assert [(asked.path, asked.query) for asked in web.requests] == wanted
    assert "/v1/shops/2" in shell.table()[2]
    shell.put("rows.csv", "endpoint,params\na,nonsense\n")
    assert "must be a JSON object" in shell.refusal(document(read("Read", "rows.csv"), ask, WRITE))

    api.connector("input", "http", {"baseUrl": web.url})
    upload = api.connector("input", "manual", name="uploads")
    stored = document("Read: {action: HEADRACE_READ, options: {connector: uploads}}", ask, WRITE)
    api.post("/v1/yaml-imports", yaml=stored)
    assert api.deliver({"inputConnectorId": upload}, rows)["counts"]["rowsLoaded"] == 2
    assert [(asked.path, asked.query) for asked in web.requests[2:]] == wanted


def test_a_form_is_posted_and_a_password_in_it_is_never_stored(api, shell, web):
    web.answers({"n": 1})
    form = "data: {region: a&b, year: 2031, password: hunter2}"
    ask = f"Ask: {{action: READ_API, options: {{base_url: '{web.url}', endpoint: search, method: POST, {form}}}}}"
    shell.run(document(ask, WRITE))
    assert web.requests[0].form == {"region": "a&b", "year": "2031", "password": "hunter2"}
    assert "stored in clear" in api.http.post("/v1/yaml-imports", json={"yaml": document(ask, WRITE)}).text
