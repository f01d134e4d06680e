"""What an execution reads beside its delivery. It is kept, so that rows which are fixed later meet the same."""

import tempfile
from pathlib import Path

from django.core.files.storage import default_storage

from config.core.errors import HeadraceError
from config.core.storage_types import Storage
from config.web.storage import local_path
from connectors.formats.extract import ExtractWriter
from connectors.formats.reading import open_table
from connectors.kinds.fetches import Arrival
from connectors.models import Connector
from pipelines.engine.steps.join_tables import JoinOptions
from pipelines.engine.steps.look_up import LookUpOptions
from pipelines.engine.steps.map import find_column
from pipelines.engine.steps.read import ReadOptions
from pipelines.executions.claims import Claim
from pipelines.fetching.asking import asking, first_arrival, noting
from pipelines.intake.deliveries import StoredFile, store_copy, store_path
from pipelines.models import Attachment, Execution


def attachment(claim: Claim, step: str, read: ReadOptions, connector: Connector) -> Attachment:
    execution = claim.execution.root
    if kept := execution.attachments.filter(step=step).first():
        return kept
    file = _fetched(claim, step, read, connector) if read.request is not None else _latest(connector)
    if file is None:
        cause = f'The step "{step}" found nothing to read on the connector "{connector}".'
        raise HeadraceError("source_empty", cause, "Provide its data, and run the delivery again.")
    return execution.attachments.create(
        step=step, file_name=file.file_name, stored_as=file.stored_as, size=file.size, sha256=file.sha256
    )


def _fetched(claim: Claim, step: str, read: ReadOptions, connector: Connector) -> StoredFile | None:
    execution, note = claim.execution, noting(claim, f'Step "{step}": ')
    more = {"variables": execution.variables, "needs_all": execution.version.removes_rows}
    with asking(connector, read.request, pause=claim.pause, note=note, **more) as results:
        file = first_arrival(results, lambda: _empty_table(_known_columns(execution, step, read)))
        if file and any(isinstance(result, Arrival) for result in results):
            default_storage.delete(file.stored_as)
            cause = f'The step "{step}" reads one file, and finds several.'
            raise HeadraceError("source_ambiguous", cause, 'Narrow what it asks for, or set "combine".')
    return file


def _known_columns(execution: Execution, step: str, read: ReadOptions) -> list[str]:
    """Those that it had last time, so that the result keeps its columns, and those that are joined by or looked up."""
    names = []
    earlier = Attachment.objects.filter(execution__pipeline=execution.pipeline_id, step=step)
    if last := earlier.filter(execution__status=Execution.Status.SUCCEEDED).order_by("execution__number").last():
        with local_path(last.stored_as) as path, open_table(path, last.file_name, read.file) as table:
            names += table.columns
    for spec in execution.version.parsed_definition.steps:
        if spec.inputs[1:] == [step] and isinstance(options := spec.options, JoinOptions | LookUpOptions):
            fields = options.fields if isinstance(options, LookUpOptions) else None
            wanted = [*(key.right for key in options.keys), *(fields or {}).values()]
            names += [name for name in dict.fromkeys(wanted) if not find_column(name, names)]
    return names


def _empty_table(columns: list[str]) -> StoredFile:
    with tempfile.TemporaryDirectory() as folder:
        ExtractWriter(path := Path(folder, "no records.parquet"), dict.fromkeys(columns, Storage.TEXT)).close()
        return store_path(path, path.name)


def _latest(connector: Connector) -> StoredFile | None:
    delivery = connector.deliveries.filter(corrects="").order_by("-number").first()
    return store_copy(delivery.stored_as, delivery.file_name) if delivery else None
