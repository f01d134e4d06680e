from django.db import models

from config.access.models import Shareable
from config.access.ordered_json import OrderedJSONField
from connectors.models import Connector
from tdm.models import Tdm


class Template(Shareable):
    """The blueprint of a pipeline. What it sets, its pipelines have and cannot change."""

    id_prefix = "tpl"

    fixed = OrderedJSONField(default=dict, blank=True, help_text="Fields of a pipeline, as the API takes them.")
    tdm = models.ForeignKey(Tdm, models.RESTRICT, null=True, editable=False, related_name="templates")
    input_connector = models.ForeignKey(Connector, models.RESTRICT, null=True, editable=False, related_name="+")
    output_connector = models.ForeignKey(
        Connector, models.RESTRICT, null=True, editable=False, related_name="templates"
    )

    class Meta:
        ordering = ["name"]
