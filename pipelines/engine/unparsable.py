"""What sqlglot cannot parse, in words for whoever wrote it."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlglot.errors import ParseError, SqlglotError


def too_deep(noun: str) -> ValueError:
    return ValueError(f"The {noun} is nested too deeply.")


@contextmanager
def parsing(noun: str) -> Iterator[None]:
    try:
        yield
    except ParseError as error:
        place = f' at "{error.errors[0]["highlight"]}"' if error.errors else ""
        raise ValueError(f"The {noun} cannot be read{place}. Check its brackets, commas and operators.") from None
    except SqlglotError:
        raise ValueError(f"The {noun} cannot be read. Check that each quote is closed.") from None
    except RecursionError:
        raise too_deep(noun) from None
