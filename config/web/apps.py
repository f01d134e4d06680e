from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class WebConfig(AppConfig):
    name = "config.web"
    default = True

    def ready(self) -> None:
        from config.web.audit import changes, recording  # noqa: F401 (it listens for log-ins)

        changes.listen()


class AdminConfig(admin_apps.SimpleAdminConfig):
    """The URL configuration discovers the admin modules, so that only a web server imports them."""

    default = False
    default_site = "config.web.admin_site.Site"
