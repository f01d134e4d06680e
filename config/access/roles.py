"""What a member of staff may do. Each role is a group of the same name."""

from typing import Any

from django.contrib.auth.backends import ModelBackend
from django.contrib.auth.models import AnonymousUser, User

from config.access.actors import SCOPES, Actor, rights_of
from config.core.errors import Forbidden

ADMIN = "admin"
# The strongest first. An admin differs from an operator only in having the Django admin, with its users and keys.
RIGHTS = {ADMIN: rights_of(SCOPES), "operator": rights_of(SCOPES), "viewer": rights_of(["read"])}


def role_of(user: User | AnonymousUser) -> str | None:
    if not user.is_active:
        return None
    if user.is_superuser:
        return ADMIN
    # The user is read anew for each request, and the admin asks dozens of times in one.
    if "group_names" not in vars(user):
        vars(user)["group_names"] = set(user.groups.values_list("name", flat=True))
    return next((role for role in RIGHTS if role in vars(user)["group_names"]), None)


def actor_for_user(user: User | AnonymousUser) -> Actor:
    if (role := role_of(user)) is None:
        raise Forbidden("role_missing", "Your account has no role yet.", "Ask an admin to give you one.")
    return Actor(user.get_username(), customer_id=None, rights=RIGHTS[role], role=role)


class RoleBackend(ModelBackend):
    """An admin has all of Django's permissions, also those of models to come, and nobody else has any."""

    def has_perm(self, user_obj: Any, perm: str, obj: Any = None) -> bool:
        return role_of(user_obj) == ADMIN

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return role_of(user_obj) == ADMIN
