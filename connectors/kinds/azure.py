"""Blobs in a container of Azure Storage."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from connectors.kinds.base import kinds
from connectors.kinds.site import Endpoint
from connectors.kinds.stores.buckets import PART_BYTES, TAG, Bucket, BucketConfig, BucketName, refusal, underlying
from connectors.kinds.stores.guarded_http import endpoint_of, guarded_session
from connectors.kinds.stores.kind import FileStore, revealed
from connectors.kinds.stores.store import TIMEOUT, Entry, Sink

if TYPE_CHECKING:
    from azure.storage.blob import ContainerClient


class AzureConfig(BucketConfig):
    account: str = Field(title="Storage account", pattern=r"^[a-z0-9]{3,24}$")
    container: BucketName = Field(title="Container")
    account_key: SecretStr | None = Field(None, title="Account key")
    sas_token: SecretStr | None = Field(None, title="SAS token", description="In place of the account key.")


@contextmanager
def _translated() -> Iterator[None]:
    from azure.core.exceptions import AzureError, HttpResponseError
    from azure.storage.blob._shared.authentication import AzureSigningError

    try:
        yield
    except AzureSigningError:
        raise HeadraceError("login_refused", "This is no account key.", "Copy it again, whole.") from None
    except AzureError as error:
        if isinstance(error, HttpResponseError) and (error.status_code or 0) >= 300:
            code = getattr(error, "error_code", None)
            raise refusal(error.status_code or 0, getattr(code, "value", code)) from None
        raise underlying(error) from None


class _Container(Bucket):
    def __init__(self, client: "ContainerClient", root: str) -> None:
        super().__init__(root)
        self._client = client

    def objects(self, prefix: str, is_flat: bool) -> Iterator[Entry]:
        from azure.storage.blob import BlobProperties, BlobType

        with _translated():
            listing: Any = self._client.walk_blobs if is_flat else self._client.list_blobs
            for blob in listing(name_starts_with=prefix or None, include=["metadata"]):
                # Accounts with a hierarchical namespace list their folders as empty blobs.
                if isinstance(blob, BlobProperties) and "hdi_isfolder" not in (blob.metadata or ()):
                    still_for = math.inf if blob.blob_type == BlobType.BLOCKBLOB else 0  # The others grow in sight.
                    yield Entry(blob.name, blob.size, blob.last_modified.timestamp(), blob.etag, still_for)

    @_translated()
    def download(self, key: str, version: str, sink: Sink) -> None:
        from azure.core import MatchConditions

        etag, condition = '"' + version.strip('"') + '"', MatchConditions.IfNotModified
        for block in self._client.download_blob(key, etag=etag, match_condition=condition, decompress=False).chunks():
            sink(block)

    @_translated()
    def upload(self, file: Path, key: str, tag: str, replace: bool) -> None:
        with file.open("rb") as content:
            self._client.upload_blob(key, content, length=file.stat().st_size, metadata={TAG: tag}, overwrite=replace)

    @_translated()
    def tag(self, key: str) -> str | None:
        return self._client.get_blob_client(key).get_blob_properties().metadata.get(TAG)


@kinds.register("azure")
class Azure(FileStore[AzureConfig]):
    label = "Azure Blob Storage"
    description = "Files in a container, reached with the account's key or a SAS token."
    config_model = AzureConfig
    address_fields = ("account", "endpointUrl")
    extra = ("azure", "azure.storage.blob")

    @property
    def _url(self) -> str:
        return self.config.endpoint_url or f"https://{self.config.account}.blob.core.windows.net"

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint_of(self._url)]

    @contextmanager
    def connect(self) -> Iterator[_Container]:
        from azure.core.credentials import AzureNamedKeyCredential, AzureSasCredential
        from azure.core.pipeline.transport import RequestsTransport
        from azure.storage.blob import ContainerClient

        config = self.config
        credential: AzureNamedKeyCredential | AzureSasCredential | None = None
        if config.sas_token:  # The portal also hands it out at the end of an address.
            credential = AzureSasCredential(revealed(config.sas_token).strip().rpartition("?")[2])
        elif config.account_key:
            credential = AzureNamedKeyCredential(config.account, revealed(config.account_key).strip())
        with guarded_session(self.site, self._url, config.certificate) as session:
            transport = RequestsTransport(
                session=session, session_owner=False, connection_timeout=TIMEOUT, read_timeout=TIMEOUT
            )
            # By default the pauses between attempts add up to more than a minute.
            retries = {"retry_total": 2, "initial_backoff": 0, "increment_base": 1, "random_jitter_range": 1}
            sizes = dict.fromkeys(["max_single_put_size", "max_single_get_size"], PART_BYTES)
            options: dict[str, Any] = retries | sizes
            client = ContainerClient(self._url, config.container, credential, transport=transport, **options)
            yield _Container(client, config.root)
