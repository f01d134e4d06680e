import os

from celery import Celery
from kombu.transport.sqlalchemy import Transport

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

# The embedded broker's default of a second would be most of a small delivery's time. It is no transport option.
Transport.polling_interval = 0.05

app = Celery("headrace")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["pipelines", "config.server"])
