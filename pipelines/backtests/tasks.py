from config.celery import app


@app.task  # type: ignore[untyped-decorator]
def work() -> None:
    from pipelines.backtests import working

    working.work()
