import atexit
import os
import shutil
import tempfile

# Outside the data folder, where PostgreSQL's own user can reach it.
SYSTEM_TEMP = tempfile.gettempdir()
os.environ["HEADRACE_DATA_DIR"] = tempfile.mkdtemp(prefix="headrace-tests-")
atexit.register(shutil.rmtree, os.environ["HEADRACE_DATA_DIR"], ignore_errors=True)
os.environ["HEADRACE_RETRY_SECONDS"] = ""
for name in ("DATABASE_URL", "CELERY_BROKER_URL"):
    os.environ.pop(name, None)

from config.settings import *  # noqa: E402, F403

tempfile.tempdir = SYSTEM_TEMP
DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}  # noqa: F405
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each test client lists all static files.
CELERY_TASK_ALWAYS_EAGER = True
CELERY_TASK_EAGER_PROPAGATES = True
