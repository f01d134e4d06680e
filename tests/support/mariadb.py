"""A MariaDB server of the tests' own, which asks for a password."""

import os
import shutil
import subprocess
import tempfile
import uuid
from dataclasses import dataclass
from pathlib import Path

import pymysql
import pytest
import trustme

from tests.support.ports import wait_for_port
from tests.support.programs import free_port, installed

PASSWORD = "mill-pönd-1871"
AUTHORITY = trustme.CA()


@dataclass
class Database:
    port: int
    name: str = "mysql"

    @property
    def config(self):
        return {"host": "127.0.0.1", "port": self.port, "database": self.name, "user": "miller", "password": PASSWORD}

    def connect(self, **options):
        settings = self.config | {"password": PASSWORD.encode(), "init_command": "set time_zone = '+00:00'"}
        return pymysql.connect(**settings, ssl_disabled=True, **options)

    def run(self, statements):
        """The rows of the last one."""
        several = pymysql.constants.CLIENT.MULTI_STATEMENTS
        with self.connect(autocommit=True, client_flag=several) as connection, connection.cursor() as cursor:
            cursor.execute(statements)
            while cursor.nextset():
                pass
            return list(cursor.fetchall()) if cursor.description else None

    def tables(self):
        return sorted(name for (name,) in self.run("show tables"))

    def fresh(self):
        name = f"test_{uuid.uuid4().hex}"
        self.run(f"create database {name} character set utf8mb4")
        return Database(self.port, name)


@pytest.fixture(scope="session")
def mariadb_server():
    daemon = installed("mariadbd", "It comes with MariaDB's server.")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M", "--debug-no-sync"]
        common.append(f"--tmpdir={folder}")  # On starting, it deletes the temporary tables of any other server there.
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(folder, "mysql")
            common.append("--user=mysql")
        subprocess.run(["mariadb-install-db", *common, "--skip-test-db"], check=True, capture_output=True)
        account = f"set names utf8mb4;\ngrant all on *.* to miller identified by '{PASSWORD}' with grant option;\n"
        Path(folder, "init.sql").write_text(account)
        options = [f"--socket={folder}/socket", f"--init-file={folder}/init.sql", f"--port={port}"]
        options += ["--bind-address=127.0.0.1", "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0"]
        AUTHORITY.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem := f"{folder}/server.pem")
        options += [f"--ssl-cert={pem}", f"--ssl-key={pem}"]
        with subprocess.Popen([daemon, *common, *options], stderr=subprocess.DEVNULL) as process:
            try:
                wait_for_port(port, process)
                yield Database(port)
            finally:
                process.kill()


@pytest.fixture
def mariadb(mariadb_server):
    """An empty database."""
    return mariadb_server.fresh()
