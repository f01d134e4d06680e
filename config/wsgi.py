import gc
import os

from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
application = get_wsgi_application()
# Import the views now, rather than during somebody's first request.
get_resolver().check()
gc.freeze()  # Each full collection would walk all that was imported, for 0.1 s.
