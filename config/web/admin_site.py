"""The Django admin is for the role of that name, whatever a user's "staff status"."""

from django.contrib import admin
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from config.access.roles import ADMIN, role_of


class Site(admin.AdminSite):
    site_header = site_title = "Headrace admin"
    login_form = AuthenticationForm

    def has_permission(self, request: HttpRequest) -> bool:
        return role_of(request.user) == ADMIN
