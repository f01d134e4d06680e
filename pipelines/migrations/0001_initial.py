import django.db.models.deletion
import django.db.models.manager
import django.utils.timezone
from django.db import migrations, models

import config.access.ordered_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("connectors", "0001_initial"),
        ("tdm", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("number", models.PositiveIntegerField(help_text="Its place among the connector's deliveries.")),
                ("file_name", models.CharField(max_length=255)),
                ("stored_as", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("sha256", models.CharField(db_index=True, max_length=64, verbose_name="SHA-256")),
                ("created_by", models.CharField(max_length=250)),
                ("fetched_at", models.DateTimeField(help_text="When the fetch that brought it began.", null=True)),
                ("idempotency_key", models.CharField(blank=True, db_index=True, max_length=255)),
                (
                    "is_broadcast",
                    models.BooleanField(default=True, help_text="It is for all of the connector's pipelines."),
                ),
                (
                    "found_no_pipeline",
                    models.BooleanField(default=False, help_text="A later pipeline's schedule takes it as new."),
                ),
                (
                    "corrects",
                    models.CharField(
                        blank=True, help_text="The execution whose rejected rows it brings back.", max_length=32
                    ),
                ),
                (
                    "cut_file",
                    models.TextField(blank=True, help_text="The name of a file in it that seems to be cut off."),
                ),
                (
                    "expired_at",
                    models.DateTimeField(help_text="When its file and its rejected rows were removed.", null=True),
                ),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="connectors.connector",
                    ),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
                "default_related_name": "deliveries",
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("report", config.access.ordered_json.OrderedJSONField(null=True)),
                ("pending_fixes", models.JSONField(default=dict, help_text="The hand edits for its next run.")),
                ("number", models.PositiveIntegerField(help_text="Its place in the pipeline's queue.")),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("upload", "Upload"),
                            ("schedule", "Schedule"),
                            ("request", "Request"),
                            ("resume", "Resume"),
                            ("retry", "Retry"),
                            ("fix", "Fix"),
                            ("push", "Push"),
                            ("arrival", "Arrival"),
                        ],
                        max_length=10,
                    ),
                ),
                ("created_by", models.CharField(max_length=250)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("needs_review", "Needs review"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=12,
                    ),
                ),
                ("message", models.TextField()),
                ("fixes", models.JSONField(default=dict, help_text="The hand edits that it runs with.")),
                (
                    "rules",
                    models.JSONField(
                        default=list, help_text="The pipeline's, as it ran with them, and the cells they changed."
                    ),
                ),
                (
                    "good_rows_only",
                    models.BooleanField(default=False, help_text="A person waived the error threshold."),
                ),
                ("developer_mode", models.BooleanField(default=False)),
                (
                    "trial_rows",
                    models.JSONField(
                        help_text="Those that it loaded in developer mode, until a full load has.", null=True
                    ),
                ),
                ("answers", models.JSONField(default=dict, help_text="By column, the spelling that a person chose.")),
                (
                    "confirmed",
                    models.JSONField(default=list, help_text="The codes of the guards that a person has overruled."),
                ),
                (
                    "fetches",
                    models.BooleanField(default=False, help_text="It has yet to ask the input for what is new."),
                ),
                (
                    "variables",
                    config.access.ordered_json.OrderedJSONField(
                        default=dict, help_text="The pipeline's, as they were resolved for it."
                    ),
                ),
                ("resolved_at", models.DateTimeField(help_text="What its variables take for now.", null=True)),
                ("notes", models.JSONField(default=list, help_text="What the input had to say, in sentences.")),
                (
                    "screen_map",
                    config.access.ordered_json.OrderedJSONField(
                        help_text="The mapping file that came with it.", null=True
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                (
                    "deaths",
                    models.PositiveSmallIntegerField(default=0, help_text="The attempts whose worker fell silent."),
                ),
                (
                    "retries",
                    models.PositiveSmallIntegerField(default=0, help_text="Those that met a fault which may pass."),
                ),
                ("not_before", models.DateTimeField(null=True)),
                (
                    "is_committing",
                    models.BooleanField(default=False, help_text="From here on, only the ledger knows if it loaded."),
                ),
                ("rows_so_far", models.BigIntegerField(default=0)),
                ("share_done", models.FloatField(default=0)),
                ("started_at", models.DateTimeField(null=True)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "correction",
                    models.ForeignKey(
                        help_text="The file that its edits came from.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="corrected",
                        to="pipelines.delivery",
                    ),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        help_text="None if nothing new had arrived.",
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="executions",
                        to="pipelines.delivery",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        help_text="It loads this one's rejected rows.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="pipelines.execution",
                    ),
                ),
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("step", models.TextField()),
                ("file_name", models.CharField(max_length=255)),
                ("stored_as", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                (
                    "execution",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="pipelines.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pipeline",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "status",
                    models.CharField(
                        choices=[("draft", "Draft"), ("active", "Active"), ("paused", "Paused")],
                        default="draft",
                        max_length=6,
                    ),
                ),
                ("developer_mode", models.BooleanField(default=False)),
                (
                    "stale_reason",
                    models.TextField(help_text="Why it could not follow the last change of its model or template."),
                ),
                ("schedule", models.JSONField(null=True)),
                ("next_run_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "repaired_places",
                    models.JSONField(default=dict, help_text="By part and name, the version before its first repair."),
                ),
                (
                    "pinned_formats",
                    models.JSONField(default=dict, help_text="By column, how its dates or numbers are written."),
                ),
                (
                    "last_success",
                    models.DateTimeField(help_text="When the last fetch that was loaded began.", null=True),
                ),
                (
                    "started_over_at",
                    models.DateTimeField(help_text="What it had loaded by then, it may append again.", null=True),
                ),
                (
                    "ledgers_read_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="Until then, its destinations had no load that it does not know of.",
                    ),
                ),
                (
                    "connectors",
                    models.ManyToManyField(
                        help_text="All that its version names.", related_name="pipelines", to="connectors.connector"
                    ),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "input_connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="fed_pipelines",
                        to="connectors.connector",
                    ),
                ),
                (
                    "missed_deliveries",
                    models.ManyToManyField(
                        help_text="What arrived during a pause.", related_name="+", to="pipelines.delivery"
                    ),
                ),
                (
                    "output_connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT, related_name="+", to="connectors.connector"
                    ),
                ),
                (
                    "tdm",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="pipelines",
                        to="tdm.tdm",
                        verbose_name="target data model",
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
            name="Mark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("developer_mode", models.BooleanField(help_text="It was left in developer mode, and goes with that.")),
                (
                    "digest",
                    models.CharField(help_text="Of the key, which can be too long for an index.", max_length=64),
                ),
                ("pair", models.TextField(help_text="The key and the value as JSON, which can hold any file's name.")),
                (
                    "connector",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="connectors.connector"
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="marks", to="pipelines.pipeline"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="execution",
            name="pipeline",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="executions", to="pipelines.pipeline"
            ),
        ),
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("report", config.access.ordered_json.OrderedJSONField(null=True)),
                ("pending_fixes", models.JSONField(default=dict, help_text="The hand edits for its next run.")),
                (
                    "document",
                    config.access.ordered_json.OrderedJSONField(
                        default=dict, help_text="As much of the pipeline as is chosen."
                    ),
                ),
                (
                    "state",
                    config.access.ordered_json.OrderedJSONField(
                        default=dict, help_text="What the screens remember beside the document."
                    ),
                ),
                ("upload", models.JSONField(help_text="The file that was uploaded as its sample.", null=True)),
                ("setup", models.JSONField(default=dict, help_text="What its host fixed and allowed.")),
                (
                    "checking",
                    models.JSONField(default=dict, help_text="The last run of the mapping over all of the file."),
                ),
                ("created_by", models.CharField(max_length=250)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        help_text="Or the delivery that is.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="pipelines.delivery",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        help_text="The one it edits.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drafts",
                        to="pipelines.pipeline",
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
            name="Provision",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("mappings", models.JSONField()),
                (
                    "status",
                    models.CharField(
                        choices=[("IN_PROGRESS", "In Progress"), ("COMPLETED", "Completed"), ("FAILED", "Failed")],
                        db_index=True,
                        default="IN_PROGRESS",
                        max_length=11,
                    ),
                ),
                ("results", models.JSONField(default=list, help_text="For each mapping that is done, in order.")),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("heartbeat_at", models.DateTimeField(null=True)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="provisions", to="pipelines.pipeline"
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
            name="Rule",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("column", models.TextField()),
                ("old", models.TextField(help_text="Empty for an empty cell.")),
                ("new", models.TextField()),
                ("created_by", models.CharField(max_length=250)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="rules", to="pipelines.pipeline"
                    ),
                ),
            ],
            options={
                "ordering": ["created_at"],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.CreateModel(
            name="TakenFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("load_id", models.CharField(max_length=80)),
                ("name", models.TextField()),
                ("size", models.BigIntegerField()),
                ("sha256", models.CharField(max_length=64, verbose_name="SHA-256")),
                ("stored_as", models.CharField(help_text="The file, or the archive that it is in.", max_length=255)),
                (
                    "is_packed",
                    models.BooleanField(default=False, help_text="It is in an archive of files that are read as one."),
                ),
                (
                    "passed_rows",
                    models.PositiveIntegerField(default=0, help_text="It has grown, and was appended up to this row."),
                ),
                (
                    "places",
                    models.JSONField(
                        default=list, help_text="A digest of each table, file or address that it went to."
                    ),
                ),
                ("fetched_at", models.DateTimeField(help_text="None if it was brought.", null=True)),
                ("taken_at", models.DateTimeField()),
                (
                    "execution",
                    models.ForeignKey(
                        help_text="None where only a destination's ledger knows of it, as after a restore.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="taken_files",
                        to="pipelines.execution",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="taken_files", to="pipelines.pipeline"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Template",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "shared",
                    models.BooleanField(default=False, help_text="Every customer can use it, and none can change it."),
                ),
                (
                    "fixed",
                    config.access.ordered_json.OrderedJSONField(
                        blank=True, default=dict, help_text="Fields of a pipeline, as the API takes them."
                    ),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "input_connector",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="connectors.connector",
                    ),
                ),
                (
                    "output_connector",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="templates",
                        to="connectors.connector",
                    ),
                ),
                (
                    "tdm",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="templates",
                        to="tdm.tdm",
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
        migrations.AddField(
            model_name="pipeline",
            name="template",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="pipelines",
                to="pipelines.template",
            ),
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("number", models.PositiveIntegerField()),
                (
                    "dialect",
                    models.CharField(
                        choices=[("mapped", "Mapped onto a model"), ("import", "Import JSON"), ("yaml", "YAML")],
                        max_length=10,
                    ),
                ),
                ("document", config.access.ordered_json.OrderedJSONField()),
                ("definition", config.access.ordered_json.OrderedJSONField()),
                ("created_by", models.CharField(max_length=250)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="pipelines.pipeline"
                    ),
                ),
            ],
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
        migrations.AddField(
            model_name="pipeline",
            name="current_version",
            field=models.OneToOneField(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="pipelines.version"
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="executions", to="pipelines.version"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["expired_at", "created_at"], name="pipelines_d_expired_9bfda8_idx"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("connector", "number"), name="delivery_number"),
        ),
        migrations.AddConstraint(
            model_name="mark",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "connector", "developer_mode", "digest"), name="mark_key"
            ),
        ),
        migrations.AddIndex(
            model_name="takenfile",
            index=models.Index(fields=["pipeline", "sha256"], name="pipelines_t_pipelin_895013_idx"),
        ),
        migrations.AddIndex(
            model_name="takenfile",
            index=models.Index(fields=["pipeline", "taken_at"], name="pipelines_t_pipelin_a90f34_idx"),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("pipeline", "number"), name="version_number"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["status", "pipeline", "number"], name="pipelines_e_status_e8986a_idx"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["status", "created_at"], name="pipelines_e_status_e94e9d_idx"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["customer", "created_at"], name="pipelines_e_custome_0a1619_idx"),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.UniqueConstraint(fields=("pipeline", "number"), name="execution_number"),
        ),
    ]
