"""A pipeline's variables as rows of a form, each with the value that it would have now."""

import itertools
import re
import secrets
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

from django.utils import timezone

from config.core.errors import Invalid
from pipelines.variables import LAST_SUCCESS, NEVER, Variable, evaluate, resolve
from pipelines.wizard.screens import Wizard

_TODAY, _NOW, _A_DAY = "datetime.date.today()", "datetime.datetime.now()", "datetime.timedelta(days=1)"
EXAMPLES = {
    "today": f"{_TODAY}.strftime('%Y-%m-%d')",
    "yesterday": f"({_TODAY} - {_A_DAY}).strftime('%m/%d/%Y')",
    "start_of_last_month": f"({_TODAY}.replace(day=1) - {_A_DAY}).replace(day=1).strftime('%d-%m-%Y')",
    "end_of_last_month": f"({_TODAY}.replace(day=1) - {_A_DAY}).strftime('%d-%m-%Y')",
    "start_of_last_week": f"({_NOW} - datetime.timedelta(days={_NOW}.weekday() + 7))"
    ".replace(hour=0, minute=0, second=0, microsecond=0).strftime('%d-%m-%Y %H:%M:%S')",
    "end_of_last_week": f"({_TODAY} - datetime.timedelta(days={_TODAY}.weekday() + 1)).strftime('%Y-%m-%d')",
    "day_of_last_success": f"{LAST_SUCCESS}.strftime('%Y-%m-%d')",
}
_ROW = re.compile(r"variable-(\w{1,20})-name")
_MOST = 50


@dataclass
class Row:
    key: str
    name: str
    is_constant: bool
    text: str
    value: str | None = None
    fault: str = ""
    variable: Variable | None = None


class VariablesForm:
    examples = {name: name.replace("_", " ").capitalize() for name in EXAMPLES}

    def __init__(self, wizard: Wizard) -> None:
        pipeline, data = wizard.draft.pipeline, wizard.data
        self._now = timezone.now().astimezone(ZoneInfo(wizard.time_zone))
        self._last_success = (pipeline.last_success if pipeline else None) or NEVER
        self._is_final = data is not None and not wizard.is_refresh
        self.is_fixed = "variables" in wizard.setup.fixed
        self.added: Row | None = None
        if data is None or self.is_fixed or "variables-shown" not in data:
            self.rows = [
                Row(str(place), stored["name"], "value" in stored, stored.get("value", stored.get("expression", "")))
                for place, stored in enumerate(wizard.draft.document.get("variables", ()))
            ]
        else:
            self.rows = [self._typed(data, found[1]) for found in map(_ROW.fullmatch, data) if found][: 2 * _MOST]
            if "add-variable" in data:
                self._add(data["add-variable"])
        for row in self.rows:
            self._judge(row)

    @staticmethod
    def _typed(data: Any, key: str) -> Row:
        name, kind, text = (data.get(f"variable-{key}-{part}", "") for part in ("name", "kind", "text"))
        return Row(key, name.strip(), kind == "constant", text)

    def _add(self, example: str) -> None:
        names = itertools.chain([example], (f"{example}_{number}" for number in itertools.count(2)))
        free = next(name for name in names if name not in {row.name for row in self.rows})
        self.added = Row(secrets.token_hex(4), free if example in EXAMPLES else "", False, EXAMPLES.get(example, ""))
        self.rows.append(self.added)

    def _judge(self, row: Row) -> None:
        if not (row.name or row.text):
            return
        try:
            given = {"value" if row.is_constant else "expression": row.text}
            variable = Variable.parse({"name": row.name or "unnamed"} | given)
            row.value = row.text if row.is_constant else evaluate(row.text, self._now, self._last_success)
        except Invalid as error:
            is_name = error.faults[0].path == "name"
            row.fault = (
                "A name has letters, digits, _ and -, and no digit first." if is_name else error.faults[0].message
            )
            row.fault *= is_name or bool(row.text) or self._is_final
        except ValueError as error:
            row.fault = str(error)
        else:
            if row.name in (LAST_SUCCESS, *(other.name for other in self.variables)):
                row.fault = f'There is a variable "{row.name}" already.'
            elif len(self.variables) == _MOST:
                row.fault = f"A pipeline can have at most {_MOST} variables."
            elif row.name:
                row.variable = variable
            elif self._is_final:
                row.fault = "Give it a name."

    @property
    def variables(self) -> list[Variable]:
        """Those that have no fault."""
        return [row.variable for row in self.rows if row.variable]

    @property
    def last_success(self) -> str:
        return resolve([], self._now, self._last_success)[LAST_SUCCESS]

    def is_valid(self) -> bool:
        return not any(row.fault for row in self.rows)

    def chosen(self) -> dict[str, Any]:
        """Its part of the document."""
        return {} if self.is_fixed else {"variables": [variable.as_json() for variable in self.variables] or None}
