from config.celery import app
from config.server import broker


@app.task  # type: ignore[untyped-decorator]
def sweep_broker() -> None:
    broker.sweep()
