"""Objects in Google Cloud Storage."""

import json
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from connectors.kinds.base import kinds
from connectors.kinds.site import Endpoint
from connectors.kinds.stores.buckets import PART_BYTES, TAG, Bucket, BucketConfig, BucketName, refusal, underlying
from connectors.kinds.stores.guarded_http import endpoint_of, guarded_session
from connectors.kinds.stores.kind import FileStore, revealed
from connectors.kinds.stores.store import TIMEOUT, Entry, Sink

_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
_RETRY_SECONDS = 5


class GcsConfig(BucketConfig):
    bucket: BucketName = Field(title="Bucket")
    service_account_key: SecretStr | None = Field(
        None,
        title="Service account key",
        description="All that is in its JSON file. Leave it empty for a public bucket.",
        json_schema_extra={"multiline": True},
    )


@contextmanager
def _translated() -> Iterator[None]:
    from google.api_core.exceptions import GoogleAPICallError, GoogleAPIError
    from google.auth.exceptions import GoogleAuthError, RefreshError
    from google.cloud.storage.exceptions import DataCorruption
    from requests import RequestException
    from urllib3.exceptions import HTTPError

    try:
        yield
    except RefreshError:
        fix = "Check that the key and its account still exist, or make a new key."
        raise HeadraceError("login_refused", "Google refused the service account's key.", fix) from None
    except GoogleAPICallError as error:
        raise refusal(int(error.code or 0), None) from None
    except (GoogleAPIError, GoogleAuthError, DataCorruption, RequestException, HTTPError) as error:
        raise underlying(error) from None


class _Bucket(Bucket):
    def __init__(self, bucket: Any, root: str) -> None:
        from google.cloud.storage.retry import DEFAULT_RETRY

        super().__init__(root)
        self._bucket = bucket
        self._limits = {"timeout": TIMEOUT, "retry": DEFAULT_RETRY.with_timeout(_RETRY_SECONDS)}

    def objects(self, prefix: str, is_flat: bool) -> Iterator[Entry]:
        try:
            with _translated():
                for blob in self._bucket.list_blobs(prefix=prefix, delimiter="/" if is_flat else None, **self._limits):
                    # `updated` also moves when only the metadata does.
                    yield Entry(blob.name, blob.size, blob.time_created.timestamp(), str(blob.generation), math.inf)
        except FileNotFoundError:
            raise refusal(404, "NoSuchBucket") from None

    @_translated()
    def download(self, key: str, version: str, sink: Sink) -> None:
        file = SimpleNamespace(write=sink)
        self._bucket.blob(key).download_to_file(file, raw_download=True, if_generation_match=version, **self._limits)

    @_translated()
    def upload(self, file: Path, key: str, tag: str, replace: bool) -> None:
        blob = self._bucket.blob(key, chunk_size=PART_BYTES)
        blob.metadata = {TAG: tag}
        blob.upload_from_filename(str(file), if_generation_match=None if replace else 0, **self._limits)

    @_translated()
    def tag(self, key: str) -> str | None:
        blob = self._bucket.blob(key)
        blob.reload(**self._limits)
        return dict(blob.metadata or {}).get(TAG)


@kinds.register("gcs")
class Gcs(FileStore[GcsConfig]):
    label = "Google Cloud Storage"
    description = "Files in a bucket, reached with a service account's key."
    config_model = GcsConfig
    address_fields = ("endpointUrl",)
    extra = ("gcs", "google.cloud.storage")

    @property
    def _url(self) -> str:
        return self.config.endpoint_url or "https://storage.googleapis.com"

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint_of(self._url)]

    @contextmanager
    def connect(self) -> Iterator[_Bucket]:
        from google.auth.credentials import AnonymousCredentials
        from google.cloud.storage import Client

        with ExitStack() as stack:
            session: Any = stack.enter_context(guarded_session(self.site, self._url, self.config.certificate))
            session.is_mtls = False
            if self.config.service_account_key:
                session.auth = self._signer(stack)
            # The session signs. Left to itself, the client would look for the server's own credentials.
            nobody = AnonymousCredentials()  # type: ignore[no-untyped-call]
            client = Client(None, nobody, session, client_options={"api_endpoint": self._url})
            client._bucket_metadata_cache = None  # It would ask about the bucket from a thread, only for tracing.
            yield _Bucket(client.bucket(self.config.bucket), self.config.root)

    def _signer(self, stack: ExitStack) -> Any:
        from google.auth.transport.requests import Request
        from google.oauth2.service_account import Credentials

        try:
            # Only a service account's: other kinds of key file name programs to run and files to read.
            key = json.loads(revealed(self.config.service_account_key))
            credentials = Credentials.from_service_account_info(key, scopes=[_SCOPE])  # type: ignore[no-untyped-call]
            session = stack.enter_context(guarded_session(self.site, key["token_uri"], self.config.certificate))
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            fix = "Paste all of the JSON file that Google Cloud gave for the service account."
            raise HeadraceError("key_unreadable", "The service account key cannot be read.", fix) from None

        def sign(request: Any) -> Any:
            if not credentials.valid:
                credentials.refresh(partial(Request(session), timeout=TIMEOUT))
            request.headers["Authorization"] = f"Bearer {credentials.token}"
            return request

        return sign
