from config.celery import app
from notifications import sending


@app.task  # type: ignore[untyped-decorator]
def send_due() -> None:
    sending.send_due()


@app.task  # type: ignore[untyped-decorator]
def forget_old() -> None:
    sending.forget_old()
