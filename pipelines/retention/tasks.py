from config.celery import app
from pipelines.retention import erasing, expiring, orphans


@app.task  # type: ignore[untyped-decorator]
def expire() -> None:
    expiring.expire()
    erasing.finish_interrupted()


@app.task  # type: ignore[untyped-decorator]
def remove_orphans() -> None:
    orphans.remove_orphans()
