from collections.abc import Iterator
from typing import Any

from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from config.web.api.authentication import actor_of
from pipelines.monitoring.metrics import sources


class _Sources(Collector):
    def collect(self) -> Iterator[Metric]:
        for source in sources:
            yield from source()


class Metrics(APIView):
    schema = None

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # A scraper need not accept JSON.

    def get(self, request: Request) -> HttpResponse:
        actor_of(request).require_staff("read the metrics")
        return HttpResponse(generate_latest(_Sources()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
