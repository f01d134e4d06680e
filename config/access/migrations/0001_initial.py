import uuid

import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Customer",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "external_id",
                    models.CharField(
                        blank=True,
                        help_text="Your own id for them. Rows in shared tables carry it.",
                        max_length=200,
                        unique=True,
                    ),
                ),
                ("timezone", models.CharField(default="UTC", max_length=64)),
                (
                    "served_at",
                    models.DateTimeField(editable=False, help_text="When a worker last took its turn.", null=True),
                ),
                ("has_stamped_rows", models.BooleanField(default=False, editable=False)),
                (
                    "has_rows_outside",
                    models.BooleanField(default=False, editable=False, help_text="Stamped, where none are erased."),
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
            name="RetiredId",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("former_owner", models.CharField(max_length=32)),
                ("has_rows_outside", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("actor", models.CharField(max_length=250)),
                ("is_by_staff", models.BooleanField()),
                (
                    "via",
                    models.CharField(
                        choices=[
                            ("page", "Pages"),
                            ("embed", "Embed"),
                            ("api", "API"),
                            ("push", "Push"),
                            ("admin", "Admin"),
                            ("command", "Command"),
                        ],
                        max_length=7,
                    ),
                ),
                ("address", models.CharField(max_length=45)),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("created", "Created"),
                            ("changed", "Changed"),
                            ("deleted", "Deleted"),
                            ("ran", "Ran"),
                            ("fixed", "Fixed"),
                            ("downloaded", "Downloaded"),
                            ("log_in", "Logged in or out"),
                            ("other", "Other"),
                        ],
                        max_length=10,
                    ),
                ),
                ("subject_id", models.CharField(db_index=True, max_length=64)),
                ("summary", models.TextField()),
                (
                    "customer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="audit_entries",
                        to="access.customer",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "audit entries",
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                ("scopes", models.JSONField()),
                ("prefix", models.CharField(editable=False, max_length=16)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("expires_at", models.DateTimeField(blank=True, null=True)),
                ("revoked_at", models.DateTimeField(editable=False, null=True)),
                ("last_used_at", models.DateTimeField(editable=False, null=True)),
                (
                    "customer",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty for all customers.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="access.customer",
                    ),
                ),
            ],
            options={
                "verbose_name": "API key",
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="EmbedToken",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("user", models.CharField(max_length=200)),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="embed_tokens", to="access.customer"
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        help_text="The one that minted it.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.apikey",
                    ),
                ),
            ],
        ),
    ]
