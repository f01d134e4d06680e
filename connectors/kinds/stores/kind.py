"""What the kinds that keep files have in common."""

from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, contextmanager
from ssl import SSLCertVerificationError
from typing import Annotated

from pydantic import Field, SecretStr

from config.core.destinations import Transaction
from config.core.errors import HeadraceError
from connectors.kinds.base import ConfigT, Direction, Kind
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.stores.giving import FileOutput, Giving
from connectors.kinds.stores.paths import PathText, shown
from connectors.kinds.stores.store import TIMEOUT, Store
from connectors.kinds.stores.taking import FileRequest, Taking
from connectors.writing.transaction import FinishedFile, file_transaction

Host = Annotated[str, Field(title="Host", max_length=253, pattern=r"^[A-Za-z0-9_.:-]+$")]
RemoteRoot = Annotated[
    PathText, Field(title="Folder", description="Pipelines reach only what is below it. Empty means the user's home.")
]
SETTLE_SECONDS = 10
SettleSeconds = Annotated[
    float,
    Field(
        title="Wait for uploads, in seconds",
        description="A file is taken once it has not changed for so long. Raise it where uploads stall.",
        ge=0,
        le=600,
        json_schema_extra={"advanced": True, "direction": "input"},
    ),
]


class FileStore(Kind[ConfigT]):
    directions = ("input", "output")
    request_model = FileRequest
    takes = "The first run loads every file that matches, oldest first. Later runs take only new and changed files."
    output_model = FileOutput
    modes = ("append",)

    def connect(self) -> AbstractContextManager[Store]:
        """The context turns its library's errors into a HeadraceError or an OSError."""
        raise NotImplementedError

    def test(self, direction: Direction) -> None:
        with self._opened() as store:
            store.check(direction)

    def fetch(self, request: FileRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        with self._opened() as store:
            settle_seconds = getattr(self.config, "settle_seconds", SETTLE_SECONDS)
            yield from Taking(store, request, fetch, settle_seconds).arrivals()

    def begin(self, execution_id: str, ledger_schema: str | None) -> AbstractContextManager[Transaction]:
        giving = Giving(self.site.notes)

        def deliver(file: FinishedFile) -> None:
            with self._opened() as store:  # Only now, since servers hang up on a connection that idles.
                giving.deliver(store, file)

        def was_put(key: str) -> bool:
            with self._opened() as store:
                return giving.was_put(store, key)

        return file_transaction(self.site.notes, execution_id, giving.plan, deliver, was_put)

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        try:
            with self.connect() as store:
                yield store
        except PermissionError as error:
            cause = f"{self.label}: access was refused ({_reason(error)})."
            raise HeadraceError("access_refused", cause, "Check the connector's credentials and rights.") from None
        except (OSError, EOFError) as error:
            fix = "Check the connector's settings, and that the server is up."
            raise HeadraceError("store_failed", f"{self.label}: {_reason(error)}.", fix, retryable=True) from None


def login_refused(user: str, secret: str = "password") -> HeadraceError:
    cause = f'The server refused the user "{user}" or its {secret}.'
    return HeadraceError("login_refused", cause, "Correct them in the connector, and try again.")


def revealed(secret: SecretStr | None) -> str:
    return secret.get_secret_value() if secret else ""


def no_root(root: str) -> HeadraceError:
    return HeadraceError("root_missing", f'There is no folder "{root}".', "Create it, or correct the connector.")


def _reason(error: OSError | EOFError) -> str:
    if isinstance(error, SSLCertVerificationError):
        return f"the server's certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, TimeoutError):
        return f"the server did not answer for {TIMEOUT} seconds"
    return shown(getattr(error, "strerror", None) or str(error) or "the server closed the connection")[:300].rstrip(".")
