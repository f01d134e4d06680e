"""What is wrong with a file is found before anything runs."""

import re

import pytest

from config.core.errors import Invalid
from pipelines.dialects.yaml.text import YamlText
from tests.pipelines.dialects.yaml.conftest import WRITE, document, read

FAULTY = """\
name: Faulty
shedule: daily
steps:
  Read:
    action: READ_FILE
  Keep:
    action: TRANSFORM_FILTER
    options:
      conditon: a > 1
  Both:
    action: TRANSFORM_UNION
    options:
      union_data: [((step:Kep))]
  Sums:
    action: TRANSFORM_WITH_COLUMN
    context: Write
    options:
      columns:
        a: uper(b)
        c: "1"
        c: "2"
  Write:
    action: WRITE_CATALOG_TABLE
    options:
      table_identifier: warehouse.public.result
      partition_by: [a]
  Again:
    action: WRITE_DELTA_APPEND
    context: Keep
    options:
      table_identifier: warehose.public.other
  Last:
    action: TRANSFORM_FILTER
    options:
      condition: {{env:HOME}} > 5
"""


def test_all_faults_are_reported_at_once_with_their_lines(shell):
    faults = re.findall(r"  (.*) \(line (\d+)\)", shell.refusal(FAULTY))
    expected = [
        (2, '"schedule"'),
        (5, '"READ_FILES"'),
        (8, "condition: This is required"),
        (9, '"condition"'),
        (13, '"Keep"'),
        (14, "wait for each other"),
        (19, '"upper"'),
        (21, "twice, first in line 20"),
        (26, "partition_by: Only Spark"),
        (31, '"warehouse"'),
        (35, '"HOME"'),
    ]
    assert [int(line) for _, line in faults] == [line for line, _ in expected], faults
    assert [words for (fault, _), (_, words) in zip(faults, expected, strict=True) if words not in fault] == []


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT * FROM read_csv('/etc/passwd')",
        "SELECT * FROM csv.`/etc/passwd`",
        "SELECT * FROM warehouse.public.result",
        "SELECT (SELECT 1 FROM other) FROM {DATA_FRAME}",
        "SELECT reflect('java.lang.System', 'getenv') FROM {DATA_FRAME}",
        "SELECT * FROM {DATA_FRAME}; DROP TABLE result",
        "INSERT INTO other SELECT * FROM {DATA_FRAME}",
        "SELECT * FROM {DATA_FRAME} TABLESAMPLE (5 PERCENT)",
        "SELECT a FROM {DATA_FRAME} GROUP BY ROLLUP (a)",
        "SELECT first(a) FILTER (WHERE a > 1) FROM {DATA_FRAME}",
        "SELECT * FROM {DATA_FRAME} PIVOT (a FOR a IN (1))",
        "SELECT sum(a) OVER (ORDER BY a RANGE 2 PRECEDING) FROM {DATA_FRAME}",
        "SELECT * FROM {DATA_FRAME.__class__}",
    ],
)
def test_sql_reaches_nothing_else_and_no_clause_is_ignored(shell, statement):
    shell.put("rows.csv", "a\n1\n")
    step = f'Query: {{action: TRANSFORM_SQL, options: {{sql_statement: "{statement}"}}}}'
    assert "steps.Query.options.sql_statement" in shell.refusal(document(read("Read", "rows.csv"), step, WRITE))


def test_steps_may_be_a_list_and_values_come_from_the_nearest_place(shell):
    shell.put("rows.csv", "a\n1\n")
    text = """
        name: Listed
        env: {A: file, B: file, C: 007}
        steps:
          - {name: Read, action: READ_FILES, options: {location: {{env:DIR}}, extension: csv, options: {header: True}}}
          - Fill:
              action: TRANSFORM_WITH_COLUMN
              env: {A: step}
              options:
                columns:
                  a: "'{{env:A}}:{{ env:B }}.{{env:C}}'"
                  file: __metadata.file_name
          - {name: Unused, action: TRANSFORM_FILTER, options: {condition: missing > 1}}
          - {name: Only, action: TRANSFORM_SELECT_COLUMNS, context: Fill, options: {exclude_columns: [__metadata]}}
          - {name: Write, action: WRITE_CATALOG_TABLE, options: {table_identifier: warehouse.public.result}}
    """
    shell.run(text, "--env", "A=command", "--env", "B={{env:C}}")
    assert shell.table() == ["a,file", "step:{{env:C}}.007,rows.csv"]


def test_a_read_that_leads_to_no_write_is_a_fault(shell):
    shell.put("rows.csv", "a\n1\n")
    assert "lead to no write. (line 3)" in shell.refusal(document(read("A", "rows.csv"), read("B", "rows.csv"), WRITE))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(25))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (BOMB, "aliases"),
        ("a: &a [*a]", "levels"),
        ("a: " + "[" * 1000, "levels"),
        ("a: " + "x" * 1_000_000, "characters"),
        ("a: b\n  c: d", r"line 2"),
        ('a: "\\0"', "NUL"),
        ("- a", "mapping"),
        ("", "mapping"),
    ],
    ids=range(8),
)
def test_a_file_beyond_the_limits_is_refused(text, reason):
    with pytest.raises(Invalid, match=reason):
        YamlText(text)


def test_only_plain_numbers_and_switches_are_typed():
    text = YamlText(
        "a: &a {b: [00123, 1.10, NO, 2031-02-03, 12, 1.5, True, ~, '3']}\nc: {<<: *a, d: !!python/name:os.x 1}"
    )
    assert text.data["c"]["b"] == ["00123", "1.10", "NO", "2031-02-03", 12, 1.5, True, None, "3"]
    assert [fault.path for fault in text.faults] == ["c.d"]
