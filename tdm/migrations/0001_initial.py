import django.db.models.deletion
import django.db.models.manager
from django.db import migrations, models

import config.access.ordered_json


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tdm",
            fields=[
                ("id", models.CharField(editable=False, max_length=32, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("name", models.CharField(max_length=200)),
                (
                    "shared",
                    models.BooleanField(default=False, help_text="Every customer can use it, and none can change it."),
                ),
                ("columns", config.access.ordered_json.OrderedJSONField()),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="%(class)ss", to="access.customer"
                    ),
                ),
            ],
            options={
                "verbose_name": "target data model",
                "ordering": ["name"],
            },
            managers=[
                ("unscoped", django.db.models.manager.Manager()),
            ],
        ),
    ]
