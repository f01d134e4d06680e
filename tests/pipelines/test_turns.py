from pipelines.executions import turns
from pipelines.models import Execution


def test_a_worker_that_loses_a_customers_last_place_does_not_try_the_rest_of_their_queue(api, settings, monkeypatch):
    settings.EXECUTIONS_PER_CUSTOMER = 1
    for _ in range(5):
        api.deliver(api.pipeline([{"key": "id"}]), "id\n1\n")
    Execution.unscoped.update(status="queued")
    claim_next, tried = turns.claim_next, []

    def after_another_worker(pipeline):
        tried.append(pipeline)
        claim_next(pipeline)
        return claim_next(pipeline)

    monkeypatch.setattr(turns, "claim_next", after_another_worker)
    assert (turns.claim_fairest(), len(tried)) == (None, 1)
