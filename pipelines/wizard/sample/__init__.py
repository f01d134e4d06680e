"""The newcomer's sample: a draft with a messy file, a model and both connectors in place."""

import hashlib
from pathlib import Path

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction

from config.access.actors import Actor
from config.access.customers import owner_for
from connectors.saving import ConnectorDocument, save_connector
from pipelines.intake.deliveries import store
from pipelines.models import Draft
from pipelines.wizard import drafts, sampling
from tdm.saving import TdmDocument, save_tdm

_FOLDER = Path(__file__).parent


@transaction.atomic
def start_sample(actor: Actor) -> Draft:
    customer = owner_for(actor, None)
    model = TdmDocument.model_validate_json((_FOLDER / "contacts.tdm.json").read_bytes())
    tdm = customer.tdms.filter(name=model.name).first() or save_tdm(actor, model)
    source = save_connector(actor, ConnectorDocument(name="Sample upload", direction="input", kind="manual"))
    output = save_connector(actor, ConnectorDocument(name="Sample database", direction="output", kind="sqlite"))
    document = {
        "name": "Sample contacts",
        "inputConnectorId": source.id,
        "outputConnectorId": output.id,
        "tdmId": tdm.id,
        "errorConfig": {"errorThreshold": 10},
    }
    draft = drafts.start(actor, customer)
    drafts.update(draft, **document)
    content = (_FOLDER / "contacts.csv").read_bytes()
    upload = SimpleUploadedFile("contacts.csv", content)
    upload.sha256 = hashlib.sha256(content).hexdigest()  # type: ignore[attr-defined]
    sampling.use_file(draft, store(upload))
    return draft
