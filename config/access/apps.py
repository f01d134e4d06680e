from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate


class AccessConfig(AppConfig):
    name = "config.access"

    def ready(self) -> None:
        post_migrate.connect(_create_default_customer, sender=self)
        post_migrate.connect(_create_roles, sender=self)


def _create_default_customer(using: str, **_: Any) -> None:
    from config.access.models import DEFAULT_CUSTOMER, Customer

    defaults = {"name": "Our company", "external_id": DEFAULT_CUSTOMER}
    Customer.unscoped.using(using).get_or_create(id=DEFAULT_CUSTOMER, defaults=defaults)


def _create_roles(using: str, **_: Any) -> None:
    from django.contrib.auth.models import Group

    from config.access.roles import RIGHTS

    for role in RIGHTS:
        Group.objects.using(using).get_or_create(name=role)
