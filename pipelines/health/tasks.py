from config.celery import app
from pipelines.health import lateness, waiting


@app.task  # type: ignore[untyped-decorator]
def look_for_late_deliveries() -> None:
    lateness.check_all()


@app.task  # type: ignore[untyped-decorator]
def forget_expired_rows() -> None:
    waiting.forget_expired()
