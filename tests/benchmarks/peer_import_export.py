"""The orders job on django-import-export, in bulk and without diffs. It leaves out the rows that it cannot read.

Arguments: the file and a PostgreSQL URL. Prints the seconds that it took, without its imports.
"""

import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

import django
import tablib
from django.conf import settings
from django.core.validators import validate_email
from django.db import connection, models

path, url = Path(sys.argv[1]), urlsplit(sys.argv[2])
database = {"NAME": url.path[1:], "USER": url.username, "PASSWORD": url.password, "HOST": url.hostname}
settings.configure(DATABASES={"default": database | {"ENGINE": "django.db.backends.postgresql", "PORT": url.port}})
django.setup()

from import_export import resources  # noqa: E402 (it reads the settings)


class Order(models.Model):
    order_id = models.BigIntegerField(primary_key=True)
    customer, email, city, postcode, status, note = (models.TextField() for _ in range(6))
    quantity, weight = (models.IntegerField(null=True) for _ in range(2))
    amount = models.DecimalField(max_digits=18, decimal_places=2)
    ordered_on = models.DateField()
    gift = models.BooleanField()

    class Meta:
        app_label, db_table = "shop", "orders"

    def __str__(self):
        return str(self.order_id)


class Orders(resources.ModelResource):
    class Meta:
        model, import_id_fields, widgets = Order, ["order_id"], {"ordered_on": {"format": "%d/%m/%Y"}}
        use_bulk = force_init_instance = skip_diff = True

    def before_import_row(self, row, **_):
        validate_email(row["email"])


with connection.schema_editor() as editor:
    editor.create_model(Order)
started = time.perf_counter()
Orders().import_data(tablib.Dataset().load(path.read_text(), "csv"))
print(time.perf_counter() - started)
