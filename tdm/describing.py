"""A column's rules as short phrases, for the editor, the wizard and the blank workbook."""

from collections.abc import Iterator

from config.core.words import counted, quoted
from tdm.checks import Check
from tdm.columns import Column


def checks_in_words(column: Column) -> list[str]:
    rules = [
        f"{phrase} (warning)" if check.level == "warning" else phrase
        for check in column.all_checks
        for phrase in _phrases(check)
    ]
    if column.unique_key:
        rules.append(f"unique with {quoted(column.unique_with)}" if column.unique_with else "unique")
    if options := getattr(column.type_options, "options", None):
        rules.append(f"one of {quoted(options, most=5)}")
    if column.default is not None:
        rules.append(f'"{column.default}" if empty')
    return rules


def _phrases(check: Check) -> Iterator[str]:
    if check.required:
        yield "required"
    if when := check.required_when:
        yield f'required when "{when.column}" is {" or ".join(when.values or ["filled"])}'
    if check.pattern:
        yield f"matches {check.pattern}"
    if check.min is not None:
        yield f"from {check.min}"
    if check.max is not None:
        yield f"up to {check.max}"
    if check.min_length:
        yield f"at least {counted(check.min_length, 'character')}"
    if check.max_length:
        yield f"at most {counted(check.max_length, 'character')}"
    if check.compare:
        yield f'{check.compare.operator} "{check.compare.column}"'
