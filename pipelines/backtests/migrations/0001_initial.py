import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import config.access.ordered_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("pipelines", "0001_initial"),
        ("tdm", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Backtest",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "columns",
                    config.access.ordered_json.OrderedJSONField(help_text="The model's, as edited.", null=True),
                ),
                ("deliveries", models.PositiveSmallIntegerField(help_text="How many of each pipeline's latest.")),
                ("created_by", models.CharField(max_length=250)),
                (
                    "free_from",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When a worker may take its next step."
                    ),
                ),
                ("is_finished", models.BooleanField(db_index=True, default=False)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backtests",
                        to="pipelines.pipeline",
                    ),
                ),
                (
                    "tdm",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="backtests", to="tdm.tdm"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Candidate",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "edited",
                    config.access.ordered_json.OrderedJSONField(
                        help_text="The fields of the version that saving would make.", null=True
                    ),
                ),
                (
                    "pins",
                    models.JSONField(
                        default=dict, help_text="By column, the spelling that the edit pins. Null forgets one."
                    ),
                ),
                (
                    "rules",
                    models.JSONField(default=list, help_text="The fixes that saving would keep for future deliveries."),
                ),
                ("broken_reason", models.TextField(help_text="Why the pipeline could not follow its model.")),
                (
                    "backtest",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="candidates", to="backtests.backtest"
                    ),
                ),
                (
                    "current",
                    models.ForeignKey(
                        help_text="What it is compared with.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="pipelines.version",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("result", config.access.ordered_json.OrderedJSONField(null=True)),
                (
                    "candidate",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comparisons",
                        to="backtests.candidate",
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        help_text="It lends its delivery, edits and looked-up tables.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="pipelines.execution",
                    ),
                ),
            ],
        ),
    ]
