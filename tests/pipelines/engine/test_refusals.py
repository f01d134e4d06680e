"""A destination that says no to some rows, before the gate or after it."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from config.core.destinations import Published, Refusal, TableWriter
from tests.pipelines.engine.jobs import mapped, run, table


@dataclass
class Receiver(TableWriter):
    """Destination, transaction and writer in one. It refuses the name "x"."""

    is_late: bool
    names: list = field(default_factory=list)
    is_committed: bool = False

    def begin(self, execution_id, ledger_schema):
        return nullcontext(self)

    def receipt(self):
        return None

    def open_table(self, target):
        return self

    def write(self, batch):
        self.names.extend(batch["name"])

    def refusals(self):
        return [Refusal([place], "name", "Unknown.") for place, name in enumerate(self.names) if name == "x"]

    def screen(self):
        return [] if self.is_late else self.refusals()

    def publish(self):
        return Published(len(self.names) - self.names.count("x"), refusals=self.refusals() if self.is_late else [])

    def commit(self, receipt):
        self.is_committed = True


def test_rows_refused_before_the_gate_meet_the_threshold():
    receiver = Receiver(is_late=False)
    outcome = run(mapped(["name"]), table("name\nAda\nx\nLin\nx", size=2), receiver)
    assert (outcome.code, outcome.errors) == ("too_many_errors", [(3, "name", "x"), (5, "name", "x")])
    assert not receiver.is_committed


def test_rows_refused_after_the_gate_are_rejected_beside_the_earlier_ones_and_the_others_stay():
    receiver, columns = Receiver(is_late=True), ["name", {"key": "age", "type": "integer"}]
    outcome = run(mapped(columns, threshold=20), table("name,age\nAda,old\nx,1\nLin,2\nx,3", size=2), receiver)
    assert outcome.errors == [(2, "age", "old"), (3, "name", "x"), (5, "name", "x")]
    assert (outcome.counts, list(outcome.rejected)) == ({"read": 4, "rejected": 3, "loaded": 1}, [2, 3, 5])
    assert receiver.is_committed
    assert (outcome.report.counts.rows_inserted, outcome.report.reconciled) == (1, False)


def test_a_delivery_that_is_refused_whole_awaits_review():
    receiver = Receiver(is_late=True)
    assert run(mapped(["name"]), "name\nx", receiver).code == "all_rows_rejected"
    assert not receiver.is_committed
