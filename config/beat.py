"""For `celery --app config.beat beat`. It sends tasks by their names, so it needs no app but its own."""

from django.conf import settings

from config.celery import app

__all__ = ["app"]

settings.INSTALLED_APPS = ["django_celery_beat"]
