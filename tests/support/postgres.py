"""A PostgreSQL server of the tests' own, which asks for a password."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import psycopg

from tests.support.programs import free_port, missing

PASSWORD = "tail-race-1871"


@dataclass
class Database:
    port: int
    name: str = "postgres"

    @property
    def config(self):
        return {"host": "127.0.0.1", "port": self.port, "database": self.name, "user": "postgres", "password": PASSWORD}

    @property
    def url(self):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{self.name}"

    def connect(self, **options):
        return psycopg.connect(self.url, **options)

    def run(self, statement):
        with self.connect(autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def tables(self):
        query = "select relname from pg_stat_user_tables order by 1"
        return [name for (name,) in self.run(query)]

    def fresh(self):
        name = f"test_{uuid.uuid4().hex}"
        self.run(f"create database {name}")
        return Database(self.port, name)


@contextlib.contextmanager
def running_postgres(durable=False):
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not initdb:
        missing("PostgreSQL's initdb is not installed.")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-EUTF8", "--no-locale", "-N")
        call(
            "pg_ctl",
            "-w",
            "-l",
            "log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k '' -c timezone=UTC -c fsync={durable}",
            "start",
        )
        try:
            yield Database(port)
        finally:
            call("pg_ctl", "-m", "immediate", "stop")
