"""What an execution reads beside its delivery. It is kept, so that rows which are fixed later meet the same."""

from dataclasses import asdict

from django.core.files.storage import default_storage

from config.core.errors import HeadraceError
from connectors.kinds.fetches import Arrival
from connectors.models import Connector
from pipelines.deliveries import StoredFile, store_copy
from pipelines.engine.steps.read import ReadOptions
from pipelines.executions.claims import Claim
from pipelines.fetching.asking import asking, first_arrival
from pipelines.models import Attachment


def attachment(claim: Claim, step: str, read: ReadOptions, connector: Connector) -> Attachment:
    execution = claim.execution.root
    if kept := execution.attachments.filter(step=step).first():
        return kept
    file = _fetched(claim, step, read, connector) if read.request is not None else _latest(connector)
    if file is None:
        cause = f'The step "{step}" found nothing to read on the connector "{connector}".'
        raise HeadraceError("source_empty", cause, "Provide its data, and run the delivery again.")
    return execution.attachments.create(step=step, **asdict(file))


def _fetched(claim: Claim, step: str, read: ReadOptions, connector: Connector) -> StoredFile | None:
    with asking(connector, read.request, variables=claim.execution.variables, pause=claim.pause) as results:
        file = first_arrival(results)
        if file and any(isinstance(result, Arrival) for result in results):
            default_storage.delete(file.stored_as)
            cause = f'The step "{step}" reads one file, and finds several.'
            raise HeadraceError("source_ambiguous", cause, 'Narrow what it asks for, or set "combine".')
    return file


def _latest(connector: Connector) -> StoredFile | None:
    delivery = connector.deliveries.order_by("-number").first()
    return store_copy(delivery.stored_as, delivery.file_name) if delivery else None
