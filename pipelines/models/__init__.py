from pipelines.models.delivery import Delivery
from pipelines.models.draft import Draft
from pipelines.models.execution import Execution
from pipelines.models.pipeline import Pipeline, Version
from pipelines.models.template import Template

__all__ = ["Delivery", "Draft", "Execution", "Pipeline", "Template", "Version"]
