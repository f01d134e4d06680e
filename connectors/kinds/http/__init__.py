import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from config.core.destinations import Transaction
from config.core.errors import HeadraceError
from connectors.formats.limits import MB
from connectors.kinds.base import Direction, Kind, kinds
from connectors.kinds.fetches import Arrival, Fetch, Passed
from connectors.kinds.http.config import HttpConfig, endpoint_of
from connectors.kinds.http.request import HttpOutput, HttpRequest
from connectors.kinds.site import Endpoint

_MAX_DOCUMENT_BYTES = 64 * MB


@kinds.register("http")
class Http(Kind[HttpConfig]):
    label = "HTTP API"
    description = "Fetches records or a file from a web API, or posts rows to one."
    directions = ("input", "output")
    config_model = HttpConfig
    address_fields = ("baseUrl", "auth.tokenUrl")
    request_model = HttpRequest
    output_model = HttpOutput
    modes = ("append",)

    @property
    def endpoints(self) -> list[Endpoint]:
        return list(map(endpoint_of, self.config.addresses))

    def test(self, direction: Direction) -> None:
        from connectors.kinds.http.calls import Call, address
        from connectors.kinds.http.client import WATCHED, connected
        from connectors.kinds.http.complaints import Refused

        if direction == "output":
            self._require_proof()
        url = address(self.config.base_url, self.config.test_path or "", {}, {})
        with connected(self.config, self.site, time.sleep, WATCHED) as client:
            try:
                client.send(Call("GET", url))
            except Refused as refusal:
                # Few APIs serve anything at their base address.
                is_unserved = refusal.code == "request_refused" and refusal.reply.status in (400, 403, 404, 405, 501)
                if self.config.test_path or not is_unserved:
                    raise

    def fetch(self, request: HttpRequest, fetch: Fetch) -> Generator[Arrival | Passed, None, None]:
        from connectors.kinds.http.calls import first_call
        from connectors.kinds.http.client import WATCHED, Patience, connected
        from connectors.kinds.http.fetching import fetch_all

        call = first_call(self.config.base_url, request, fetch.variables)
        patience = Patience() if fetch.sample_rows is None else WATCHED
        with connected(self.config, self.site, fetch.pause, patience) as client:
            arrival = fetch_all(client, call, request, fetch)
        if not arrival:
            fetch.note("The API has no records.")
        yield arrival or Passed({}, is_empty_table=True)

    @contextmanager
    def begin(self, execution_id: str, ledger_schema: str | None) -> Iterator[Transaction]:
        from connectors.kinds.http.output import HttpTransaction

        self._require_proof()
        with ExitStack() as stack:
            yield HttpTransaction(self.config, self.site, execution_id, stack)

    def _require_proof(self) -> None:
        if not self.config.signing_secret and not self.config.auth:
            cause = "The connector has no signing secret, so the receiver could not tell who sends the rows."
            raise HeadraceError("secret_missing", cause, "Enter one in the output connector.")

    def download(self, url: str, folder: Path) -> Path:
        """A document such as the API's description. `url` may be a path, or lead to another server."""
        from connectors.kinds.http.calls import Call, address, linked
        from connectors.kinds.http.client import WATCHED, connected
        from connectors.kinds.http.wire import Sink

        base = address(self.config.base_url, "", {}, {})
        target = linked(base, url) if "://" in url else address(self.config.base_url, url, {}, {})
        sink = Sink(folder / "download", _MAX_DOCUMENT_BYTES)
        with connected(self.config, self.site, time.sleep, WATCHED) as client:
            client.send(Call("GET", target), sink)
        return sink.path
