from pipelines.models.attachment import Attachment
from pipelines.models.delivery import Delivery
from pipelines.models.draft import Draft
from pipelines.models.execution import Execution
from pipelines.models.mark import Mark
from pipelines.models.pipeline import Pipeline, Version
from pipelines.models.provision import Provision
from pipelines.models.rule import Rule
from pipelines.models.taken_file import TakenFile
from pipelines.models.template import Template

__all__ = [
    "Attachment",
    "Delivery",
    "Draft",
    "Execution",
    "Mark",
    "Pipeline",
    "Provision",
    "Rule",
    "TakenFile",
    "Template",
    "Version",
]
