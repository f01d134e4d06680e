from django.urls import include, path
from rest_framework.routers import SimpleRouter

from config.web.audit import views

router = SimpleRouter(trailing_slash=False)
router.register("audit-entries", views.AuditEntries, basename="api-audit-entries")

urlpatterns = [path("audit", views.audit_log, name="audit"), path("v1/", include(router.urls))]
