import sqlite3
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError, connection

from config.server.backups import back_up
from config.web.audit.changes import Action, Change, Subject, record_command


class Command(BaseCommand):
    help = "Copy the default set-up's state into a new folder, also while Headrace runs."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", type=Path)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        database, target = Path(connection.settings_dict["NAME"]).resolve(), folder.expanduser().resolve()
        if connection.vendor != "sqlite" or settings.STORAGE_URL:
            raise CommandError("This is for the default set-up. Use pg_dump, and then copy the stored files.")
        if not database.exists():
            raise CommandError(f"There is nothing to back up in {settings.DATA_DIR}. Check HEADRACE_DATA_DIR.")
        if target.exists() or target.is_relative_to(settings.DATA_DIR):
            raise CommandError("Name a folder that does not exist yet, outside the data folder.")
        try:
            record_command(Change(Action.DOWNLOADED, Subject(), f"Began a backup into “{target}”"))
            target.parent.mkdir(parents=True, exist_ok=True)
            back_up(settings.DATA_DIR, database, target)
        except (OSError, sqlite3.Error, DatabaseError) as error:
            raise CommandError(f"No backup was made ({error}).") from None
        self.stdout.write(f"The backup is in {target}. To restore it, start Headrace with a copy as HEADRACE_DATA_DIR.")
        self.stdout.write("It holds generated keys, and none that the environment sets.")
