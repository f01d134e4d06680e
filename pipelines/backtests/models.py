from django.db import models
from django.utils import timezone

from config.access.models import Owned
from config.access.ordered_json import OrderedJSONField
from pipelines.models import Execution, Pipeline, Version
from tdm.models import Tdm


class Backtest(Owned):
    """Of an edit to a pipeline, or to a model. One of a model shows several customers' rows, and is for staff alone."""

    id_prefix = "bkt"

    pipeline = models.ForeignKey(Pipeline, models.CASCADE, null=True, related_name="backtests")
    tdm = models.ForeignKey(Tdm, models.CASCADE, null=True, related_name="backtests")
    columns = OrderedJSONField(null=True, help_text="The model's, as edited.")
    deliveries = models.PositiveSmallIntegerField(help_text="How many of each pipeline's latest.")
    created_by = models.CharField(max_length=250)
    free_from = models.DateTimeField(default=timezone.now, help_text="When a worker may take its next step.")
    is_finished = models.BooleanField(default=False, db_index=True)

    def __str__(self) -> str:
        return str(self.pipeline or self.tdm)


class Candidate(models.Model):
    """What the edit would make of one pipeline."""

    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="candidates")
    current = models.ForeignKey(Version, models.CASCADE, related_name="+", help_text="What it is compared with.")
    edited = OrderedJSONField(null=True, help_text="The fields of the version that saving would make.")
    pins = models.JSONField(default=dict, help_text="By column, the spelling that the edit pins. Null forgets one.")
    rules = models.JSONField(default=list, help_text="The fixes that saving would keep for future deliveries.")
    broken_reason = models.TextField(help_text="Why the pipeline could not follow its model.")

    def __str__(self) -> str:
        return str(self.current.pipeline)

    @property
    def version(self) -> Version:
        """Never saved."""
        assert self.edited is not None
        return Version(pipeline=self.current.pipeline, number=self.current.number + 1, **self.edited)


class Comparison(models.Model):
    """One delivery through the pipeline as it is, and as it would be."""

    candidate = models.ForeignKey(Candidate, models.CASCADE, related_name="comparisons")
    execution = models.ForeignKey(
        Execution, models.CASCADE, related_name="+", help_text="It lends its delivery, edits and looked-up tables."
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    result = OrderedJSONField(null=True)

    def __str__(self) -> str:
        return str(self.execution.delivery)
