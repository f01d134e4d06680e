from pipelines.models.delivery import Delivery
from pipelines.models.draft import Draft
from pipelines.models.execution import Execution
from pipelines.models.pipeline import Pipeline, Version

__all__ = ["Delivery", "Draft", "Execution", "Pipeline", "Version"]
