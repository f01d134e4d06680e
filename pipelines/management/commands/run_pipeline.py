import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection
from tqdm import tqdm

from config.core.errors import HeadraceError, Invalid
from config.core.words import counted
from connectors.models import Connector
from pipelines.dialects.yaml.foreground import ForegroundRun

_SHOWN_CELLS = 10


class Command(BaseCommand):
    help = "Run a YAML pipeline in the foreground. The exit status is 0 only if it succeeds."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="repeatable")
        parser.add_argument("--secrets", type=Path, metavar="FILE", help="with lines like scope:key=VALUE")
        parser.add_argument("--customer", metavar="ID", help="whose connectors it uses; default by default")
        parser.add_argument("--allow-shrinking", action="store_true", help="overwrite a table with far fewer rows")
        parser.add_argument("--check", action="store_true", help="only look for faults in the file")

    def handle(self, *args: Any, file: Path, env: list[str], secrets: Path | None, **options: Any) -> None:
        if Connector._meta.db_table not in connection.introspection.table_names():
            raise CommandError("This data folder is not set up. Run `serve` once, or check HEADRACE_DATA_DIR.")
        lines = [line for line in _read(secrets).splitlines() if line.strip() and line[0] != "#"] if secrets else []
        self._secrets = _pairs(lines, "Each line of the secrets is like scope:key=VALUE.")
        try:
            run = ForegroundRun(_read(file), _pairs(env, "Write --env NAME=VALUE."), self._secrets, options["customer"])
            if options["check"]:
                self.stdout.write("The file has no faults.")
            else:
                self._run(run, may_shrink=options["allow_shrinking"])
        except Invalid as error:
            faults = "".join(f"\n  {fault}" for fault in error.faults)
            raise CommandError(self._masked(f"{file} has {counted(len(error.faults), 'fault')}:{faults}")) from None
        except HeadraceError as error:
            raise CommandError(self._masked(str(error))) from None
        except OSError as error:
            raise CommandError(self._masked(f"{error.filename or 'A file'}: {error.strerror}.")) from None

    def _run(self, run: ForegroundRun, *, may_shrink: bool) -> None:
        layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
        with tqdm(total=1.0, desc=run.name, bar_format=layout, file=sys.stderr, mininterval=0.2) as bar:

            def show(rows: int, share: float) -> None:
                bar.set_postfix_str(counted(rows, "row"), refresh=False)
                bar.update(min(share, 1) - bar.n)

            report = run.execute(show, may_shrink=may_shrink)
        for warning in report.warnings:
            self.stdout.write(self._masked(warning))
        for line in run.first_bad_cells(_SHOWN_CELLS):
            self.stdout.write(self._masked(line))
        if run.quarantine:
            self.stdout.write(f"The rejected rows and all bad cells are in {run.quarantine}")
        if report.status != "succeeded":
            how = " To confirm it, add --allow-shrinking." if report.code == "shrinks" else ""
            if report.repair and report.repair.readings:
                choices = (f"{json.dumps(each.file_options)} ({each.label})" for each in report.repair.readings)
                how = f" The file's key file_options can be: {', '.join(choices)}."
            raise CommandError(self._masked(report.message + how))
        self.stdout.write(report.message)

    def _masked(self, text: str) -> str:
        for secret in sorted(filter(None, self._secrets.values()), key=len, reverse=True):
            text = text.replace(secret, "***")
        return text


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise CommandError(f"{path} is not text in UTF-8.") from None


def _pairs(given: list[str], usage: str) -> dict[str, str]:
    if not all("=" in each for each in given):
        raise CommandError(usage)
    return {name.strip(): value for name, _, value in (each.partition("=") for each in given)}
