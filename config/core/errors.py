"""Errors that are meant for people: each names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class HeadraceError(Exception):
    """`code` is stable for programs. `cause` and `fix` are whole sentences, and hold no secret."""

    def __init__(self, code: str, cause: str, fix: str = "", *, retryable: bool = False) -> None:
        super().__init__(f"{cause} {fix}".strip())
        self.code = code
        self.retryable = retryable


class ReviewNeeded(HeadraceError):
    """Nothing is broken, but the delivery must not load until a person has looked at it."""


class Conflict(HeadraceError):
    """The request is sound, but the state of things forbids it."""


class Forbidden(HeadraceError):
    """The actor may see this, but not do it."""


@dataclass(frozen=True)
class Fault:
    path: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message


class Invalid(HeadraceError):
    """A document that is refused whole, with the place of each fault."""

    def __init__(self, *faults: Fault) -> None:
        super().__init__("invalid", " ".join(map(str, faults)))
        self.faults = faults

    @classmethod
    def at(cls, path: str, message: str) -> "Invalid":
        return cls(Fault(path, message))

    def under(self, path: str) -> "Invalid":
        """The same faults, seen from the document that holds this one at `path`."""
        return Invalid(*(Fault(".".join(filter(None, [path, fault.path])), fault.message) for fault in self.faults))


class Faults(list[Fault]):
    """Gathered over a whole document, so that its author hears of all at once."""

    @contextmanager
    def at(self, path: str) -> Iterator[None]:
        try:
            yield
        except Invalid as error:
            self.extend(error.under(path).faults)
