"""Log lines as JSON or for a terminal. An error's own text may quote a cell or a secret, so it is left out."""

import json
import logging
import re
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_subject: ContextVar[Mapping[str, str] | None] = ContextVar("subject", default=None)
# What these say is about the installation, and whoever runs it needs to know.
_QUOTED = {"OSError", "ImportError", "OperationalError", "InterfaceError", "ImproperlyConfigured", "BotoCoreError"}


@contextmanager
def about(**ids: str) -> Iterator[None]:
    """Put these on every line that is logged meanwhile, by any library."""
    before = _subject.set({**(_subject.get() or {}), **ids})
    try:
        yield
    except Exception as error:
        error.__dict__.setdefault("log_subject", _subject.get())  # It is logged further up.
        raise
    finally:
        _subject.reset(before)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record))


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        time, level, name, message = (fields.pop(key) for key in ("time", "level", "logger", "message"))
        trace = fields.pop("trace", "")
        ids = "".join(f" {key}={value}" for key, value in fields.items())
        lines = f"{time} {level} {name} {message}{ids}\n{trace}".rstrip()
        # Nothing in a message can pass for a line of its own, or steer the terminal.
        return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", lines).replace("\n", "\n  ")


def _fields(record: logging.LogRecord) -> dict[str, str]:
    error = record.exc_info[1] if record.exc_info else None
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _message(record, error),
        **(_subject.get() or getattr(error, "log_subject", {})),
    }
    return fields | {"trace": _trace(error)} if error else fields


def _message(record: logging.LogRecord, error: BaseException | None) -> str:
    if record.name == "py.warnings":
        place = record.getMessage().partition("Warning: ")[0]
        return record.getMessage().strip() if place.endswith(("Security", "Deprecation")) else f"{place}Warning"
    if isinstance(record.args, Mapping) and "exc" in record.args:  # Celery's line on a failed task.
        return str(record.msg) % {**record.args, "exc": _named(error) if error else "an error"}
    if isinstance(record.args, tuple) and record.args:
        return str(record.msg) % tuple(_named(arg) if isinstance(arg, BaseException) else arg for arg in record.args)
    return _named(record.msg) if isinstance(record.msg, BaseException) else record.getMessage()


def _named(error: BaseException) -> str:
    is_quoted = any(kind.__name__ in _QUOTED for kind in type(error).__mro__)
    return type(error).__name__ + (": " + str(error).strip().partition("\n")[0] if is_quoted else "")


def _trace(error: BaseException | None) -> str:
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    frames = ("".join(traceback.format_tb(each.__traceback__)) + _named(each) for each in reversed(chain))
    return "\n".join(f"Traceback (most recent call last):\n{each}" for each in frames)
