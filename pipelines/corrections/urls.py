from django.urls import include, path
from rest_framework.routers import SimpleRouter

from pipelines.corrections import api, views

router = SimpleRouter(trailing_slash=False)
router.register("rules", api.Rules, basename="api-rules")

urlpatterns = [
    path("v1/", include(router.urls)),
    path("rules/<slug:pk>/delete", views.remove_rule, name="rule-delete"),
]
