import io
import textwrap

import openpyxl
import pytest
from django.core.management import CommandError, call_command

from tests.support.web_server import web  # noqa: F401

WRITE = "Write: {action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.result}}"


def read(name, file, **more):
    options = "".join(f", {key}: {value}" for key, value in more.items())
    place = f"location: {{{{env:DIR}}}}/{file}, spark_format: {file.rpartition('.')[2]}, options: {{header: true}}"
    return f"{name}: {{action: READ_FILES, options: {{{place}, add_metadata_column: false{options}}}}}"


def document(*steps, head="name: Films"):
    return f"{head}\nsteps:\n" + "".join(textwrap.indent(textwrap.dedent(step).strip(), "  ") + "\n" for step in steps)


def step(action, options="", name="Step"):
    return f"{name}: {{action: TRANSFORM_{action}, options: {{{options}}}}}"


def only(*columns):
    return step("SELECT_COLUMNS", f"include_columns: [{', '.join(columns)}]", "Only")


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)


class Shell:
    """`run_pipeline`, with a folder of files and the database `warehouse`."""

    def __init__(self, folder, database):
        self.folder, self.database = folder, database

    def put(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def run(self, text, *arguments):
        file, self.output = self.put("pipeline.yaml", text), io.StringIO()
        call_command("run_pipeline", file, "--env", f"DIR={self.folder}", *arguments, stdout=self.output)
        return self.output.getvalue()

    def refusal(self, text, *arguments):
        with pytest.raises(CommandError) as caught:
            self.run(text, *arguments)
        return str(caught.value)

    def table(self, name="result"):
        """As lines of text, the header first."""
        with self.database.connect() as link, link.cursor().copy(f"copy {name} to stdout csv header") as copy:
            return b"".join(copy).decode().splitlines()

    def result(self, content, *steps, file="rows.csv"):
        self.put(file, content)
        self.database.run("drop table if exists result")
        self.run(document(read("Read", file), *steps, WRITE))
        return self.table()


@pytest.fixture
def warehouse(api, postgres):
    return api.connector("output", "postgresql", postgres.config, name="warehouse")


@pytest.fixture
def shell(warehouse, postgres, tmp_path):
    return Shell(tmp_path, postgres)
