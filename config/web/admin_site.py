"""The Django admin is for the role of that name, whatever a user's "staff status"."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from config.access.roles import ADMIN, role_of

# In this order, before the others.
_SECTIONS = {"auth": "Staff", "access": "Keys and customers", "axes": "Lock-outs"}
# Their libraries bring them, and nothing here fills them.
_UNUSED = {"AccessFailureLog", "AccessLog", "ClockedSchedule", "CrontabSchedule", "SolarSchedule"}


class Site(admin.AdminSite):
    site_header = site_title = "Headrace admin"
    login_form = AuthenticationForm

    def has_permission(self, request: HttpRequest) -> bool:
        return role_of(request.user) == ADMIN

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = {app["app_label"]: app for app in super().get_app_list(request, app_label)}
        for label, app in apps.items():
            app["name"] = _SECTIONS.get(label, app["name"])
            app["models"] = [model for model in app["models"] if model["object_name"] not in _UNUSED]
        return [apps[label] for label in _SECTIONS | apps if label in apps]
