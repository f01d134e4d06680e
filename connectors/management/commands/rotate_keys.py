from typing import Any

from django.core.management import BaseCommand, CommandError

from config.core.errors import HeadraceError
from config.core.words import counted
from config.web.audit.changes import Action, Change, Subject, record_command
from connectors.rotation import rotate


class Command(BaseCommand):
    help = "Encrypt all stored secrets under the first of HEADRACE_ENCRYPTION_KEYS. The server can keep running."
    requires_system_checks = []

    def handle(self, *args: Any, **options: Any) -> None:
        record_command(Change(Action.CHANGED, Subject(), "Began to encrypt all stored secrets under the first key"))
        try:
            rotated, unreadable = rotate()
        except HeadraceError as error:
            raise CommandError(str(error)) from None
        self.stdout.write(f"Encrypted anew: the secrets of {counted(rotated, 'record')}.")
        if unreadable:
            raise CommandError(
                f"None of the keys opens the secrets of {', '.join(unreadable)}. "
                "Add the key that they were stored under, or enter them again."
            )
        self.stdout.write("Only the first key is needed now.")
