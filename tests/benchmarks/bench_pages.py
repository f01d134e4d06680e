"""Each address in the URL configuration, beside /healthz. A request that queues work is timed to its answer."""

import json
import re
from functools import cache, partial

import httpx
import lxml.html

from tests.benchmarks.bench import timed
from tests.benchmarks.bench_jobs import import_payload
from tests.benchmarks.bench_scale import is_idle
from tests.benchmarks.matrix import Case, Figure, group, lacking
from tests.benchmarks.orders import COLUMNS
from tests.benchmarks.processes import watching
from tests.benchmarks.scene import DATASETS, OPENAPI, ORIGIN, Scene, respond
from tests.support.programs import eventually
from tests.support.web_server import running_web_server

USUAL = 10_000
_ROUTES = "from tests.pipelines.test_isolation import *; print(*(PARAMETER.sub('{}', route) for route in routes()))"
_PROJECT = "/v1/integration/continuous/projects/{projects}/pipelines"
_LEAD_ON = ("/wizard/{wizard}", "/wizard/{api_draft}/openapi")
_DOCUMENT = {"files": {"file": ("openapi.json", OPENAPI)}}


def _file(scene):
    return {"files": scene.file}


def _embedded(scene):
    token = scene.api.post("/v1/embed-tokens", customerId="default", origin=ORIGIN)["accessToken"]
    return {"headers": {"Authorization": f"Bearer {token}", "X-Host-Origin": ORIGIN}, "data": {"page": "pipelineList"}}


def _last_screen(scene):
    page = lxml.html.fromstring(scene.bench.pages.get(f"/wizard/{scene['wizard']}/schedule").text)
    return {"data": dict(page.get_element_by_id("screen").form_values()) | {"errorConfig.errorThreshold": 5}}


def _document(scene):
    return {"data": {"document": json.dumps(scene.api.get(f"/v1/pipelines/{scene['imported']}")["document"])}}


# Any other address is fetched with GET, with the scene's object that the part before each parameter names.
# Here are the requests that take more: each with httpx's arguments, or a function of the scene that gives them.
REQUESTS = {
    "GET /connectors/new/{direction}/{kind}": {},
    "GET /embed": {"params": {"origin": ORIGIN}},
    "GET /pipelines/{imported}/document": {},
    "GET /pipelines/{in_yaml}/yaml": {},
    "GET /pipelines/{pipelines}/records": {"params": {"q": "5000077"}},
    "GET /wizard/{api_draft}/openapi": {},
    "GET /wizard/{api_draft}/source": {},
    "GET /v1/connectors/{api}/openapi": {},
    "GET /v1/connectors/{api}/operations": {},
    "GET /v1/notifications/{new_notification}": {},
    "GET /v1/pipelines/{pipelines}/records": {"params": {"q": "5000077"}},
    f"GET {_PROJECT}/{{provisioned}}/datasets/status": {},
    "POST /alerts/{new_alert}/dismiss": {},
    "POST /connectors/{new_api}/delete": {},
    "POST /connectors/{api}/openapi": _DOCUMENT,
    "POST /customers/{new_customer}/revoke": {},
    "POST /embed/open": _embedded,
    "POST /executions/{new_running}/cancel": {},
    "POST /executions/{new_held}/discard": {},
    "POST /executions/{new_loaded}/load-fixed": {},
    "POST /executions/{new_drifted}/repair": {},
    "POST /executions/{new_held}/retry": {},
    "POST /fix/open": lambda scene: {
        "headers": {"Authorization": f"Bearer {scene.link}", "X-Host-Origin": scene.api.url}
    },
    "POST /logout": {},
    "POST /models/{models}/column/backtests": {"params": {"key": "note"}, "data": {"removed": "1"}},
    "POST /models/{new_model}/delete": {},
    "POST /models/{new_model}/move": {"data": {"key": "note", "to": "out"}},
    "POST /notifications/contacts/{new_contact}/delete": {},
    "POST /notifications/{new_subscription}/delete": {},
    "POST /notifications/{subscriptions}/test": {},
    "POST /pipelines/{new_used}/delete": {},
    "POST /pipelines/{imported}/document/backtests": _document,
    "POST /pipelines/{pipelines}/edit": {},
    "POST /pipelines/{new_pipeline}/pause": {},
    "POST /pipelines/{new_paused}/resume": {},
    "POST /pipelines/{new_fetching}/run": {},
    "POST /pipelines/{new_fetching}/start-over": {},
    "POST /pipelines/{new_pipeline}/upload": _file,
    "POST /pipelines/{new_edited}/versions/{versions}/backtests": {},
    "POST /pipelines/{new_edited}/versions/{versions}/restore": {},
    "POST /pipelines/{in_yaml}/yaml/backtests": lambda scene: {"data": {"text": scene.yaml_text()}},
    "POST /rules/{new_rule}/delete": {},
    "POST /templates/{new_template}/delete": {},
    "POST /waiting/{new_loaded}/dismiss": {},
    "POST /wizard": {},
    "POST /wizard/sample": {},
    "POST /wizard/{new_editing}/backtests": {},
    "POST /wizard/{new_wizard}/cancel": {},
    "POST /wizard/{new_empty_draft}/file": _file,
    "POST /wizard/{wizard}/mapping": {"data": {"target": "city", "source": "note"}, "headers": {"HX-Request": "true"}},
    "POST /wizard/{api_draft}/openapi": _DOCUMENT,
    "POST /wizard/{new_wizard}/schedule": _last_screen,
    "POST /v1/alerts/{new_alert}/dismiss": {},
    "POST /v1/connectors/{new_upload}/files": _file,
    "POST /v1/connectors/{new_push}/pushes": lambda scene: {
        "content": scene.csv,
        "headers": {"Authorization": f"Bearer {scene.secret}"},
    },
    "POST /v1/connectors/{folder}/tests": {},
    "POST /v1/embed-tokens": {"json": {"customerId": "default", "origin": ORIGIN}},
    "POST /v1/embed-tokens/revoke": lambda scene: {"json": {"customerId": scene["new_customer"]}},
    "POST /v1/executions/{new_running}/cancel": {},
    "POST /v1/executions/{new_loaded}/children": {"json": {}},
    "POST /v1/executions/{new_held}/discard": {},
    "POST /v1/executions/{new_drifted}/repair": {"json": {}},
    "POST /v1/executions/{new_held}/retry": {"json": {}},
    "POST /v1/mapping-suggestions": lambda scene: {
        "json": {"tdmId": scene.tdms, "columns": scene.frame.columns, "rows": scene.frame.head(100).rows()}
    },
    "POST /v1/pipelines/{pipelines}/backtests": {"json": {"name": "Orders"}},
    "POST /v1/pipelines/{new_fetching}/executions": {},
    "POST /v1/pipelines/{new_pipeline}/files": _file,
    "POST /v1/pipelines/{new_edited}/versions/{versions}/restore": {},
    "POST /v1/previews": _file,
    "POST /v1/schedule-previews": {"json": {"scheduleConfig": {"frequency": "DAILY"}, "count": 10}},
    "POST /v1/sdk/import-pipeline": lambda scene: {"json": import_payload(scene["new_upload"], scene.connectors)},
    "POST /v1/source-previews": lambda scene: {"json": {"connectorId": scene["folder"], "source": {}}},
    "POST /v1/subscriptions/{subscriptions}/test": {},
    "POST /v1/tdms": {"json": {"name": "Orders", "columns": COLUMNS}},
    "POST /v1/tdms/{tdms}/backtests": {"json": {"columns": COLUMNS[:-1]}},
    "POST /v1/variable-previews": {"json": {"expression": "datetime.date.today().isoformat()"}},
    "POST /v1/waiting/{new_loaded}/dismiss": {},
    "POST /v1/yaml-imports": lambda scene: {"json": {"yaml": scene.yaml_text()}},
    f"POST {_PROJECT}/{{new_pipeline}}/datasets": {"json": DATASETS},
    "PATCH /v1/pipelines/{new_pipeline}": {"json": {"errorConfig": {"errorThreshold": 1}}},
    "DELETE /v1/pipelines/{new_used}": {},
    "DELETE /v1/pipelines/{new_fetching}/marks": {},
}


def _unnamed(path):
    return re.sub(r"\{[\w-]*\}", "{}", path)


def _time(bench, scene_of, request, arguments, rows):
    (method, path), scene = request.split(), scene_of(rows)
    address, arguments = path.format_map(scene), arguments(scene) if callable(arguments) else arguments
    headers = arguments.get("headers", {})
    if path.startswith(("/v1/", "/metrics")):
        client = bench.api.http
    elif "Authorization" in headers:
        client = httpx.Client(base_url=bench.server.url, trust_env=False)
    else:
        client = bench.logged_in() if path == "/logout" else bench.pages
        headers = headers | {"X-CSRFToken": client.cookies["headrace_csrf"]}
    if "new_running" not in path:
        eventually(lambda: is_idle(bench), 300)
    floor = min(timed(lambda: client.get("/healthz")) for _ in range(3))
    with watching(bench.server.process.pid) as usage:
        response = client.request(method, address, **arguments | {"headers": headers}, follow_redirects=True)
    assert response.is_success, f"{response.status_code}: {response.text.rpartition('<main')[2][:1000]}"
    assert method != "GET" or response.url.path == address or path in _LEAD_ON, f"It led to {response.url.path}."
    assert not (faults := re.findall(r'class="fault"[^>]*>([^<]+)', response.text)), faults
    return Figure(usage, {"/healthz": floor})


@group
def pages(bench, servers):
    web = servers.enter_context(running_web_server())
    web.respond, scene = respond, cache(partial(Scene, bench, web))
    routes = bench.server.manage("shell", "--no-imports", "-c", _ROUTES).split()
    listed = {(request.split()[0], _unnamed(request.split()[1])): request for request in REQUESTS}
    requests = {}
    for route in routes:
        own = {request: REQUESTS[request] for (_, path), request in listed.items() if path == route}
        client = bench.api.http if route.startswith("/v1/") else bench.pages
        if ("GET", route) not in listed and client.get(route.replace("{}", "x")).status_code != 405:
            own = {"GET " + re.sub(r"([\w-]+)/\{\}", r"\1/{\1}", route): {}} | own
        yield from lacking([route], own and [route])
        requests |= own
    for request, arguments in requests.items():
        name = re.sub(r"\{[\w-]*\}", "…", request.replace(_PROJECT, "/v1/integration"))
        yield Case(name, USUAL, partial(_time, bench, scene, request, arguments))
