"""Celery, and how executions share it."""

import os

from config.settings.base import DATA_DIR

BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or f"sqla+sqlite:///{BROKER_FILE}"
HAS_EMBEDDED_BROKER = CELERY_BROKER_URL.endswith(str(BROKER_FILE))
if HAS_EMBEDDED_BROKER:
    CELERY_BROKER_TRANSPORT_OPTIONS = {"connect_args": {"timeout": 30}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_CONCURRENCY = int(os.environ.get("HEADRACE_WORKERS") or 3)
# Ticks, notifications and the wizard's checks must not wait behind executions. A worker takes both unless told.
CELERY_TASK_QUEUES: dict[str, dict[str, str]] = {name: {"routing_key": name} for name in ("executions", "chores")}
CELERY_TASK_DEFAULT_QUEUE = "chores"
CELERY_TASK_ROUTES = {"pipelines.tasks.run_next": {"queue": "executions"}}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# A forked child hangs in Polars if its parent has run a query. A spawned one takes a while to import everything.
CELERY_WORKER_POOL_START_METHOD = "spawn"
CELERY_WORKER_PROC_ALIVE_TIMEOUT = 120
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BEAT_SCHEDULER = "django_celery_beat.schedulers:DatabaseScheduler"
CELERY_BEAT_SCHEDULE = {
    name: {"task": task, "schedule": seconds, "options": {"expire_seconds": max(seconds, 30)}}
    for name, task, seconds in [
        ("tick", "pipelines.tasks.tick", 5),
        ("sweep the embedded broker", "config.server.tasks.sweep_broker", 60),
        ("send notifications", "notifications.tasks.send_due", 10),
        ("forget old notifications", "notifications.tasks.forget_old", 3600),
        ("look for late deliveries", "pipelines.health.tasks.look_for_late_deliveries", 60),
        ("forget expired rejected rows", "pipelines.health.tasks.forget_expired_rows", 600),
        ("expire old data", "pipelines.retention.tasks.expire", 600),
        ("remove orphaned files", "pipelines.retention.tasks.remove_orphans", 6 * 3600),
    ]
}

EXECUTIONS_PER_CUSTOMER = int(os.environ.get("HEADRACE_WORKERS_PER_CUSTOMER") or max(1, CELERY_WORKER_CONCURRENCY - 1))
SILENCE_SECONDS = int(os.environ.get("HEADRACE_SILENCE_SECONDS") or 40)
TIME_LIMIT_MINUTES = int(os.environ.get("HEADRACE_TIME_LIMIT_MINUTES") or 120)
RETRY_SECONDS = [int(wait) for wait in os.environ.get("HEADRACE_RETRY_SECONDS", "2,8,30").split(",") if wait]
