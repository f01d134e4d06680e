import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Connector",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "shared",
                    models.BooleanField(default=False, help_text="Every customer can use it, and none can change it."),
                ),
                ("direction", models.CharField(choices=[("input", "Input"), ("output", "Output")], max_length=6)),
                ("kind", models.CharField(max_length=40)),
                (
                    "alias",
                    models.CharField(
                        blank=True, help_text="Payloads can name it by this instead of its id.", max_length=100
                    ),
                ),
                (
                    "path_prefix",
                    models.CharField(blank=True, help_text="YAML reaches it by paths that start so.", max_length=200),
                ),
                ("config", models.JSONField(blank=True, default=dict)),
                ("sealed_secrets", models.TextField(editable=False)),
                (
                    "private_endpoints",
                    models.JSONField(
                        default=list,
                        editable=False,
                        help_text="The hosts and ports that staff saved while they were private.",
                    ),
                ),
                ("renewing_until", models.DateTimeField(editable=False, null=True)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="ApiDescription",
            fields=[
                (
                    "connector",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="api_description",
                        serialize=False,
                        to="connectors.connector",
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("document", models.TextField(help_text="As JSON, in the order in which it was written.")),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=500)),
                ("value", models.TextField()),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notes", to="connectors.connector"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="connector",
            constraint=models.UniqueConstraint(
                condition=models.Q(("alias", ""), _negated=True), fields=("customer", "alias"), name="connector_alias"
            ),
        ),
        migrations.AddConstraint(
            model_name="note",
            constraint=models.UniqueConstraint(fields=("connector", "key"), name="note_key"),
        ),
    ]
