"""What the error threshold would mean for a draft's file."""

import math
from fractions import Fraction
from typing import Any

from pipelines.engine.report import Report
from pipelines.wizard import drafts
from pipelines.wizard.screens import Wizard


def outlook_of(wizard: Wizard, report: Report | None, is_whole: bool) -> dict[str, Any] | None:
    if report is None or report.questions or not report.counts.rows_read:
        return None
    document, columns = drafts.parsed(wizard.draft), wizard.tdm.parsed_columns()
    counts, mapped = report.counts, {mapping.target for mapping in document.mappings}
    cells = counts.rows_read * sum(column.key in mapped or column.default is not None for column in columns)
    tolerated = max(0, math.ceil(Fraction(str(document.error_threshold)) * cells / 100) - 1)
    good_rows = counts.rows_read - counts.rows_rejected - counts.rows_filtered
    return {
        "is_whole": is_whole,
        "counts": counts,
        "good_rows": good_rows,
        "passes": counts.error_cells <= tolerated and good_rows > 0,
        "replaces": bool(document.destination and document.destination.mode in ("replace", "replace_window")),
        "tolerated_cells": tolerated,
        "enough": min(100, math.floor(report.error_rate) + 1),
    }
