"""The REST API as an integrator uses it, against this process or a running server."""

import time

import httpx


class Api:
    def __init__(self, key, url="http://localhost", transport=None):
        self.key, self.url, self._transport = key, url, transport
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self.http = httpx.Client(base_url=url, headers=headers, transport=transport, timeout=60, trust_env=False)

    def using(self, key):
        return Api(key, self.url, self._transport)

    def get(self, path, **query):
        return _ok(self.http.get(path, params=query or None))

    def post(self, path, **body):
        return _ok(self.http.post(path, json=body))

    def patch(self, path, **body):
        return _ok(self.http.patch(path, json=body))

    def customer(self, name, **more):
        return self.post("/v1/customers", name=name, **more)["id"]

    def connector(self, direction, kind, config=None, **more):
        body = {"name": f"{kind} {direction}", "direction": direction, "kind": kind, "config": config or {}}
        return self.post("/v1/connectors", **body | more)["id"]

    def tdm(self, columns, **more):
        return self.post("/v1/tdms", **{"name": "People", "columns": columns} | more)["id"]

    def pipeline(self, columns, output=None, **more):
        """With an upload connector of its own, and each column mapped from the header of its key's name."""
        owner = {"customerId": more["customerId"]} if "customerId" in more else {}
        body = {
            "name": "People",
            "inputConnectorId": more.get("inputConnectorId") or self.connector("input", "manual", **owner),
            "outputConnectorId": output or self.connector("output", "sqlite", **owner),
            "tdmId": more.get("tdmId") or self.tdm(columns, **owner),
            "mappings": [{"source": column["key"], "target": column["key"]} for column in columns],
        }
        return self.post("/v1/pipelines", **body | more)

    def upload(self, connector, content, name="people.csv"):
        content = content.encode() if isinstance(content, str) else content
        return _ok(self.http.post(f"/v1/connectors/{connector}/files", files={"file": (name, content)}))["executions"]

    def wait(self, execution, seconds=60):
        deadline = time.monotonic() + seconds
        while (state := self.get(f"/v1/executions/{execution['id']}"))["status"] in ("queued", "running"):
            assert time.monotonic() < deadline, f"The execution is still {state['status']}."
            time.sleep(0.05)
        return state

    def deliver(self, pipeline, content, name="people.csv"):
        (execution,) = self.upload(pipeline["inputConnectorId"], content, name)
        return self.wait(execution)

    def errors(self, execution):
        found = self.get(f"/v1/executions/{execution['id']}/errors")["results"]
        return [(error["row"], error["column"], error["value"]) for error in found]


def _ok(response):
    assert response.is_success, f"{response.request.url.path} answered {response.status_code}: {response.text}"
    return response.json()
