from django.urls import include, path
from rest_framework.routers import SimpleRouter

from pipelines.health import views
from pipelines.health.api import Alerts, CustomersHealth, Waiting

router = SimpleRouter(trailing_slash=False)
router.register("alerts", Alerts, basename="api-alerts")
router.register("waiting", Waiting, basename="api-waiting")

urlpatterns = [
    path("v1/", include(router.urls)),
    path("v1/customer-health", CustomersHealth.as_view()),
    path("health", views.concerns, name="health"),
    path("alerts/<slug:pk>/dismiss", views.dismiss_alert, name="alert-dismiss"),
    path("waiting/<slug:pk>/dismiss", views.dismiss_rows, name="waiting-dismiss"),
]
