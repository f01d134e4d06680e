from django.urls import path
from rest_framework.routers import SimpleRouter

from config.web.customers.api import Customers
from connectors.api import Connectors
from pipelines.api.datasets import Datasets, DatasetStatuses
from pipelines.api.deliveries import Deliveries, Uploads
from pipelines.api.embed_tokens import EmbedTokens, Revocations
from pipelines.api.executions import Executions
from pipelines.api.pipelines import Pipelines
from pipelines.api.previews import MappingSuggestions, Previews, SourcePreviews
from pipelines.api.pushes import Pushes
from pipelines.api.sdk import ImportPipeline
from pipelines.api.templates import Templates
from pipelines.api.time_previews import SchedulePreviews, VariablePreviews
from pipelines.api.yaml_files import YamlExport, YamlImports, json_schema
from tdm.api import Tdms

# Any text, so that a mistyped id too is refused in this API's own words.
_DATASETS = "integration/continuous/projects/<str:projectId>/pipelines/<str:pipelineId>/datasets"

router = SimpleRouter(trailing_slash=False)
for collection in (Customers, Connectors, Tdms, Templates, Pipelines, Deliveries, Executions):
    name = collection.__name__.lower()
    router.register(name, collection, basename=f"api-{name}")

urlpatterns = [
    path("yaml-imports", YamlImports.as_view()),
    path("pipelines/<slug:id>/yaml", YamlExport.as_view()),
    path("schemas/<slug:name>.json", json_schema),
    *router.urls,
    path("connectors/<slug:id>/files", Uploads.as_view()),
    path("connectors/<slug:id>/pushes", Pushes.as_view()),
    path("variable-previews", VariablePreviews.as_view()),
    path("schedule-previews", SchedulePreviews.as_view()),
    path("source-previews", SourcePreviews.as_view()),
    path("embed-tokens", EmbedTokens.as_view()),
    path("embed-tokens/revoke", Revocations.as_view()),
    path("previews", Previews.as_view()),
    path("mapping-suggestions", MappingSuggestions.as_view()),
    path(_DATASETS, Datasets.as_view()),
    path(f"{_DATASETS}/status", DatasetStatuses.as_view()),
    path("sdk/import-pipeline", ImportPipeline.as_view()),
]
