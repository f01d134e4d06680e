import os

from config.starting import importing

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
with importing():
    from django.core.wsgi import get_wsgi_application
    from django.urls import get_resolver

    application = get_wsgi_application()
    get_resolver().check()  # Imports the views now, rather than during somebody's first request.

    from config.server import broker
    from pipelines.warming import warm_up

    warm_up()
    broker.load_client()
