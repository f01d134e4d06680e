from config.celery import app


@app.task  # type: ignore[untyped-decorator]
def send_due() -> None:
    from notifications import sending

    sending.send_due()


@app.task  # type: ignore[untyped-decorator]
def forget_old() -> None:
    from notifications import sending

    sending.forget_old()
