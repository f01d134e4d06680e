from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError, call_command
from django.db import connection, transaction

from config.access import keys
from config.access.actors import SCOPES
from config.access.models import ApiKey, Customer


class Command(BaseCommand):
    help = "Print a new API key. It is not shown again."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--customer", metavar="ID", help="all customers by default")
        parser.add_argument("--scope", action="append", choices=SCOPES, help="repeatable; all scopes by default")

    def handle(self, *args: Any, name: str, customer: str | None, scope: list[str] | None, **options: Any) -> None:
        if ApiKey._meta.db_table not in connection.introspection.table_names():
            call_command("migrate", verbosity=0)
        if customer is not None and not Customer.unscoped.filter(pk=customer).exists():
            raise CommandError(f'There is no customer with the id "{customer}".')
        with transaction.atomic():  # With its audit entry.
            secret = keys.issue(ApiKey(name=name[:200], customer_id=customer, scopes=scope or list(SCOPES)))
        self.stdout.write(secret)
