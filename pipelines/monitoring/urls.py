from django.urls import path

from pipelines.monitoring.metrics import Metrics
from pipelines.monitoring.readiness import readyz

urlpatterns = [path("readyz", readyz), path("metrics", Metrics.as_view())]
