from django.urls import path

from pipelines.monitoring.readiness import readyz
from pipelines.monitoring.views import Metrics

urlpatterns = [path("readyz", readyz), path("metrics", Metrics.as_view())]
