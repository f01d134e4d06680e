from django.contrib import admin
from django.contrib.auth import views as auth_views
from django.urls import include, path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from config.server.health import healthz
from config.web.password import ChangePassword

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz),
    path("login", auth_views.LoginView.as_view(template_name="login.html"), name="login"),
    path("logout", auth_views.LogoutView.as_view(), name="logout"),
    path("password", ChangePassword.as_view(), name="password"),
    path("admin/", admin.site.urls),
    path(
        "docs", SpectacularSwaggerSplitView.as_view(url_name="openapi", template_name="api_docs.html"), name="api-docs"
    ),
    path("v1/openapi.json", SpectacularJSONAPIView.as_view(), name="openapi"),
    path("v1/", include("pipelines.api.urls")),
    path("", include("config.web.audit.urls")),
    path("", include("config.web.customers.urls")),
    path("", include("connectors.urls")),
    path("", include("pipelines.pages.urls")),
    path("", include("tdm.urls")),
    path("", include("pipelines.wizard.urls")),
    path("", include("pipelines.embed.urls")),
    path("", include("pipelines.monitoring.urls")),
    path("", include("pipelines.drift.urls")),
    path("", include("pipelines.corrections.urls")),
    path("", include("pipelines.backtests.urls")),
    path("", include("pipelines.versions.urls")),
    path("", include("pipelines.tracing.urls")),
    path("", include("pipelines.health.urls")),
    path("", include("notifications.urls")),
]

handler400 = "config.web.error_pages.bad_request"
handler404 = "config.web.error_pages.not_found"
handler500 = "config.web.error_pages.server_error"
