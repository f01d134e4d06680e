"""Around a change of spelling, cells that fit both the old and the new one are not read on trust."""

from django.db.models import QuerySet

from config.core.words import quoted
from pipelines.drift.proposing import awaiting_repair
from pipelines.engine.report import ChangedSpelling, Question, Repair, Report
from pipelines.models import Execution
from tdm.types.evidence import order_of


class Disputes:
    def __init__(self, execution: Execution, last: Execution) -> None:
        assert execution.delivery
        assert last.delivery
        arrived, pipeline = execution.delivery.created_at, execution.pipeline
        # After 03/25 has been stopped, 04/01 must not load as the 4th of January.
        between = awaiting_repair(pipeline).filter(
            delivery__created_at__gt=last.delivery.created_at, delivery__created_at__lt=arrived
        )
        self._new = {each.column: each.proposed for each in _changes(between)}
        # Nor must a 04/01 from before that load as the 1st of April, when it is run again after the repair.
        stopped = pipeline.executions.filter(status=Execution.Status.NEEDS_REVIEW, report__has_key="repair")
        since = _changes(stopped.filter(delivery__created_at__gt=arrived).order_by("-delivery__created_at"))
        own = {each.column for each in _changes(stopped.filter(delivery=execution.delivery))} if since else set()
        self._old = {each.column: order_of(each.was) or each.was for each in since if each.column not in own}
        self._answered_as_old = self._old.keys() & execution.answers.keys()

    @property
    def rivals(self) -> dict[str, str]:
        return self._old | self._new

    def without_going_back(self, report: Report) -> Report:
        """An old delivery's spelling is a question about it alone, and neither repairs nor pins the pipeline's."""
        to_pin = {column: each for column, each in report.spellings.items() if column not in self._answered_as_old}
        report = report.model_copy(update={"spellings": to_pin})
        old = [each for each in report.questions if each.proposed and each.proposed == self._old.get(each.column)]
        if not old:
            return report
        reason = "The spelling has changed since this delivery arrived."
        asked = [Question(column=each.column, reason=reason, choices=each.choices) for each in old]
        cause = f"Nothing was loaded: the spelling of {quoted(each.column for each in old)} has changed since"
        return report.model_copy(
            update={
                "code": "ambiguous_spelling",
                "message": f"{cause} this delivery arrived. Say how it is meant, and run it again.",
                "questions": asked + [each for each in report.questions if each not in old],
            }
        )


def _changes(executions: QuerySet[Execution]) -> list[ChangedSpelling]:
    repairs = map(Repair.model_validate, executions.values_list("report__repair", flat=True))
    return [each for repair in repairs for each in repair.spellings]
