import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("pipelines", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Watch",
            fields=[
                (
                    "pipeline",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="watch",
                        serialize=False,
                        to="pipelines.pipeline",
                    ),
                ),
                ("check_at", models.DateTimeField(help_text="None while nothing is expected.", null=True)),
                ("version_id", models.CharField(help_text="Another may have another schedule.", max_length=32)),
                ("is_paused", models.BooleanField(default=False)),
                (
                    "rested_until",
                    models.DateTimeField(help_text="When its last pause or developer mode ended.", null=True),
                ),
                ("is_resting", models.BooleanField(default=False, help_text="It is paused, or in developer mode.")),
                (
                    "alerted_for",
                    models.DateTimeField(help_text="The start of the last gap that raised an alert.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Leftover",
            fields=[
                (
                    "execution",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="leftover",
                        serialize=False,
                        to="pipelines.execution",
                    ),
                ),
                ("rows", models.BigIntegerField()),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.customer"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("late", "Late"), ("unusual_size", "Unusual size"), ("empty_column", "Empty column")],
                        max_length=12,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[("open", "Open"), ("resolved", "Resolved"), ("dismissed", "Dismissed")],
                        default="open",
                        max_length=9,
                    ),
                ),
                ("message", models.TextField()),
                ("details", models.JSONField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("dismissed_by", models.CharField(max_length=250)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alerts",
                        to="pipelines.execution",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="alerts", to="pipelines.pipeline"
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["status", "customer", "kind"], name="health_aler_status_665ba9_idx")],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("delivery_id", models.CharField(max_length=32)),
                ("arrived_at", models.DateTimeField()),
                ("day", models.DateField(help_text="Of its arrival, in UTC.")),
                ("rows", models.BigIntegerField(default=0)),
                ("error_rate", models.FloatField(default=0, help_text="As it arrived, before any fix.")),
                ("filled", models.JSONField(help_text="What each load took. None until it has loaded.", null=True)),
                (
                    "customer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.customer",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="readings",
                        to="pipelines.pipeline",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["day", "rows", "error_rate"], name="health_read_day_276ebc_idx"),
                    models.Index(
                        fields=["customer", "day", "rows", "error_rate", "arrived_at"],
                        name="health_read_custome_c9c452_idx",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("pipeline", "arrived_at", "delivery_id"), name="reading_once")
                ],
            },
        ),
    ]
