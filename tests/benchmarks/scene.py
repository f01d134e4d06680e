"""An installation with one of everything, around deliveries of one size."""

import json
import secrets
import time
from functools import cached_property

import polars as pl
import yaml

from tests.benchmarks.bench import SEED
from tests.benchmarks.bench_jobs import import_payload
from tests.benchmarks.loads import IS_GOOD, as_csv
from tests.benchmarks.orders import COLUMNS, orders

ORIGIN = "https://app.example.com"
OPENAPI = json.dumps(
    {
        "openapi": "3.0.3",
        "info": {"title": "Shop", "version": "1"},
        "paths": {f"/things{n}": {"get": {"responses": {"200": {"description": "Things"}}}} for n in range(200)},
    }
).encode()
_WHAT_NO_CALL_GIVES = """
from django.conf import settings
from notifications.links import address_for
from notifications.models import Contact
from pipelines.health.models import Alert
settings.PUBLIC_URL = "{origin}"
print(address_for(Contact.unscoped.get(pk="{contacts}"), "{executions}").partition("#")[2])
for _ in range(3):
    print(Alert.unscoped.create(customer_id="default", pipeline_id="{pipelines}", kind="late", details=dict()).pk)
"""


class Scene:
    """`scene["pipelines"]` is the id of a lasting object. Names with `new_` make one each time, to be used up."""

    direction, kind, schemas, versions, projects = "input", "sftp", "pipeline-yaml", 1, "default"

    def __init__(self, bench, web, rows):
        self.bench, self.api, self.web, self.rows = bench, bench.api, web, rows
        self.frame = orders(rows, SEED)
        self.csv, self.secret, self._made = as_csv(self.frame), secrets.token_hex(16), {}
        self.file = {"file": ("orders.csv", self.csv)}

    def __getitem__(self, name):
        if hasattr(type(self), name := name.replace("-", "_")):
            return getattr(self, name)() if name.startswith("new_") else getattr(self, name)
        if (name := name.removesuffix("s")) not in self._made:
            self._made[name] = getattr(self, f"new_{name}")()
        return self._made[name]

    def _id(self, collection, **body):
        return self.api.post(f"/v1/{collection}", **body)["id"]

    def _newest(self, collection):
        return self.api.get(f"/v1/{collection}")["results"][0]["id"]

    def _pipeline(self, threshold=5, **more):
        return self.api.pipeline(COLUMNS, errorConfig={"errorThreshold": threshold}, **more)

    def _delivered(self, pipeline, content=None):
        execution = self.api.deliver(pipeline, content or self.csv)
        assert content or execution["counts"]["rowsRejected"] == self.rows - self.frame.filter(IS_GOOD).height
        return execution

    @cached_property
    def _main(self):
        return (pipeline := self._pipeline()), self._delivered(pipeline)

    pipelines = property(lambda self: self._main[0]["id"])
    models = tdms = property(lambda self: self._main[0]["tdmId"])
    connectors = property(lambda self: self._main[0]["outputConnectorId"])
    executions = waiting = property(lambda self: self._main[1]["id"])
    deliveries = property(lambda self: self._main[1]["deliveryId"])
    audit_entries = property(lambda self: self._newest("audit-entries"))
    notifications = property(lambda self: self["subscriptions"])

    @cached_property
    def _by_shell(self):
        names = {name: self[name] for name in ("contacts", "executions", "pipelines")}
        code = _WHAT_NO_CALL_GIVES.format(origin=ORIGIN, **names)
        return self.bench.server.manage("shell", "--no-imports", "-c", code).split()

    link = property(lambda self: self._by_shell[0])

    def new_alert(self):
        return self._by_shell.pop()

    def new_customer(self):
        return self.api.customer(secrets.token_hex(4))

    def new_model(self):
        return self.api.tdm(COLUMNS)

    def new_template(self):
        return self._id("templates", name="Orders")

    def new_contact(self):
        return self._id("contacts", email=f"{secrets.token_hex(4)}@example.com", customerId="default")

    def new_subscription(self):
        about = {"pipelineId": self.new_pipeline(), "secret": self.secret}
        return self._id("subscriptions", channel="webhook", url=self.web.url, **about)

    def new_notification(self):
        self.api.http.post(f"/v1/subscriptions/{self['subscriptions']}/test")
        return self._newest("notifications")

    def new_rule(self):
        return self._id("rules", pipelineId=self.new_pipeline(), column="city", old="Graz", new="Wien")

    def new_backtest(self):
        return self._id(f"pipelines/{self.pipelines}/backtests", name="Orders")

    def new_pipeline(self):
        return self._pipeline()["id"]

    def new_paused(self):
        return self.api.patch(f"/v1/pipelines/{self.new_pipeline()}", status="paused")["id"]

    def new_edited(self):
        return self.api.patch(f"/v1/pipelines/{self.new_pipeline()}", errorConfig={"errorThreshold": 4})["id"]

    def new_used(self):
        return self._delivered(self._pipeline())["pipelineId"]

    def new_upload(self):
        return self._pipeline()["inputConnectorId"]

    def new_push(self):
        source = self.api.connector("input", "push", {"secret": self.secret})
        return self._pipeline(inputConnectorId=source)["inputConnectorId"]

    def new_api(self):
        source = self.api.connector("input", "http", {"baseUrl": self.web.url})
        self.api.http.post(f"/v1/connectors/{source}/openapi", files={"file": OPENAPI}).raise_for_status()
        return source

    def new_folder(self):
        (folder := self.bench.folder / secrets.token_hex(4)).mkdir()
        (folder / "orders.csv").write_bytes(self.csv)
        return self.api.connector("input", "folder", {"root": str(folder), "settleSeconds": 0})

    def new_fetching(self):
        return self._pipeline(inputConnectorId=self["folder"])["id"]

    def new_imported(self):
        payload = import_payload(self.api.connector("input", "manual"), self.api.connector("output", "sqlite"))
        return self.api.post("/v1/sdk/import-pipeline", **payload)["data"]["pipelineId"]

    def yaml_text(self):
        document = yaml.safe_load(self.api.http.get(f"/v1/pipelines/{self['imported']}/yaml").text)
        for step in document["steps"].values():  # Their names are not unique here.
            if "connector" in (options := step.get("options", {})):
                is_read = step["action"] == "HEADRACE_READ"
                options["connector"] = self["upload"] if is_read else self.connectors
        return yaml.safe_dump(document | {"name": secrets.token_hex(4)}, sort_keys=False)

    def new_in_yaml(self):
        return self._id("yaml-imports", yaml=self.yaml_text())

    def new_provisioned(self):
        path = f"/v1/integration/continuous/projects/default/pipelines/{(pipeline := self.new_pipeline())}/datasets"
        self.api.http.post(path, json=DATASETS).raise_for_status()
        return pipeline

    def new_loaded(self):
        """With rejected rows left."""
        return self._delivered(self._pipeline())["id"]

    def new_held(self):
        return self._delivered(self._pipeline(threshold=0))["id"]

    def new_drifted(self):
        self._delivered(pipeline := self._pipeline())
        return self._delivered(
            pipeline, as_csv(self.frame.with_columns(pl.col("weight") + 1).rename({"email": "Buyer"}))
        )["id"]

    def new_running(self):
        pipeline = self._pipeline(inputConnectorId=self["api"], source={"endpoint": "/slow"})
        return self._id(f"pipelines/{pipeline['id']}/executions")

    def new_empty_draft(self):
        return self.bench.file_screen(COLUMNS).rpartition("/")[2]

    def new_wizard(self):
        """A draft that has come as far as its last screen."""
        address = f"/wizard/{(draft := self.new_empty_draft())}"
        self.bench.submit(f"{address}/file", self.file)
        self.bench.submit(f"{address}/file")
        self.bench.submit(f"{address}/mapping")
        return draft

    def new_editing(self):
        return self.bench.submit(f"/pipelines/{self.pipelines}/edit").url.path.split("/")[2]

    def new_api_draft(self):
        return self.bench.file_screen(COLUMNS, self.new_api()).rpartition("/")[2]


DATASETS = {"datasetDetails": {"type": "TABLE", "tableMappings": [{"source": {}, "target": {"table": "orders"}}]}}


def respond(asked):
    """For the API that the scene's connectors and subscriptions reach."""
    time.sleep(1 if asked.path == "/slow" else 0)
    return []
