from typing import Any

from django.db import migrations


def create_default_customer(apps: Any, schema_editor: Any) -> None:
    apps.get_model("access", "Customer")._default_manager.create(
        id="default", name="Our company", external_id="default"
    )


class Migration(migrations.Migration):
    dependencies = [("access", "0001_initial")]
    operations = [migrations.RunPython(create_default_customer)]
