"""Objects in Amazon S3, or in a service that speaks its protocol."""

import base64
import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import Field, SecretStr

from config.core.errors import HeadraceError
from connectors.kinds.base import kinds
from connectors.kinds.site import Endpoint
from connectors.kinds.stores.buckets import PART_BYTES, TAG, Bucket, BucketConfig, BucketName, refusal, underlying
from connectors.kinds.stores.guarded_http import endpoint_of, guard
from connectors.kinds.stores.kind import FileStore, revealed
from connectors.kinds.stores.store import BLOCK_BYTES, TIMEOUT, Entry, Sink


class S3Config(BucketConfig):
    bucket: BucketName = Field(title="Bucket")
    region: str = Field("us-east-1", title="Region", pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$", max_length=40)
    access_key_id: str | None = Field(
        None, title="Access key ID", description="Leave it empty for a public bucket.", pattern=r"^[!-~]{1,200}$"
    )
    secret_access_key: SecretStr | None = Field(None, title="Secret access key")
    session_token: SecretStr | None = Field(None, title="Session token", json_schema_extra={"advanced": True})


@contextmanager
def _translated() -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.parsers import ResponseParserError
    from urllib3.exceptions import HTTPError

    try:
        yield
    except ClientError as error:
        answer = error.response
        raise refusal(answer["ResponseMetadata"]["HTTPStatusCode"], answer.get("Error", {}).get("Code")) from None
    except (BotoCoreError, ResponseParserError, HTTPError) as error:
        raise underlying(error) from None


def _checked(body: bytes) -> dict[str, Any]:
    """MD5 is the one checksum that all these services know."""
    return {"Body": body, "ContentMD5": base64.b64encode(hashlib.md5(body, usedforsecurity=False).digest()).decode()}


class _Bucket(Bucket):
    def __init__(self, client: Any, config: S3Config) -> None:
        super().__init__(config.root)
        self._client, self._name = client, config.bucket

    def objects(self, prefix: str, is_flat: bool) -> Iterator[Entry]:
        pages = self._client.get_paginator("list_objects_v2")
        with _translated():
            for page in pages.paginate(Bucket=self._name, Prefix=prefix, **{"Delimiter": "/"} if is_flat else {}):
                for found in page.get("Contents", ()):
                    yield Entry(found["Key"], found["Size"], found["LastModified"].timestamp(), found["ETag"], math.inf)

    @_translated()
    def download(self, key: str, version: str, sink: Sink) -> None:
        with closing(self._client.get_object(Bucket=self._name, Key=key, IfMatch=version)["Body"]) as body:
            for block in body.iter_chunks(BLOCK_BYTES):
                sink(block)

    @_translated()
    def upload(self, file: Path, key: str, tag: str, replace: bool) -> None:
        client, place = self._client, {"Bucket": self._name, "Key": key}
        condition = {} if replace else {"IfNoneMatch": "*"}
        if file.stat().st_size <= PART_BYTES:
            client.put_object(**place, **condition, **_checked(file.read_bytes()), Metadata={TAG: tag})
            return
        # In parts by hand, since boto3's transfers take no condition.
        place["UploadId"] = client.create_multipart_upload(**place, Metadata={TAG: tag})["UploadId"]
        try:
            with file.open("rb") as content:
                parts = [
                    {
                        "PartNumber": number,
                        "ETag": client.upload_part(**place, **_checked(part), PartNumber=number)["ETag"],
                    }
                    for number, part in enumerate(iter(lambda: content.read(PART_BYTES), b""), 1)
                ]
            client.complete_multipart_upload(**place, **condition, MultipartUpload={"Parts": parts})
        except Exception:
            with suppress(Exception):
                client.abort_multipart_upload(**place)
            raise

    @_translated()
    def tag(self, key: str) -> str | None:
        metadata: dict[str, str] = self._client.head_object(Bucket=self._name, Key=key)["Metadata"]
        return {name.lower(): value for name, value in metadata.items()}.get(TAG)


@kinds.register("s3")
class S3(FileStore[S3Config]):
    label = "Amazon S3"
    description = "Files in a bucket of S3, or of a service like it, such as MinIO or Cloudflare R2."
    config_model = S3Config
    address_fields = ("endpointUrl",)
    extra = ("s3", "botocore")

    @property
    def endpoints(self) -> list[Endpoint]:
        config = self.config
        return [endpoint_of(config.endpoint_url or f"https://{config.bucket}.s3.{config.region}.amazonaws.com")]

    @contextmanager
    def connect(self) -> Iterator[_Bucket]:
        with _translated(), closing(self._client()) as client:
            # Amazon sends a client on to the bucket's region.
            only = self.endpoints[0] if self.config.endpoint_url else None
            guard(client._endpoint.http_session._manager, self.site, only, self.config.certificate)
            yield _Bucket(client, self.config)

    def _client(self) -> Any:
        from botocore import UNSIGNED
        from botocore.config import Config
        from botocore.session import Session

        config = self.config
        if bool(config.access_key_id) != bool(config.secret_access_key):
            raise HeadraceError("login_refused", "An access key has an ID and a secret.", "Enter both, or neither.")
        # The server's own variables, files and role are not the connector's to use.
        settings = {name: (None, None, default, to) for name, (_, _, default, to) in Session.SESSION_VARIABLES.items()}
        settings |= dict.fromkeys(["config_file", "credentials_file"], (None, None, os.devnull, None))
        return Session(settings).create_client(
            "s3",
            region_name=config.region,
            endpoint_url=config.endpoint_url,
            verify=True,
            aws_access_key_id=config.access_key_id,
            aws_secret_access_key=revealed(config.secret_access_key).strip() or None,
            aws_session_token=revealed(config.session_token).strip() or None,
            config=Config(
                signature_version="s3v4" if config.access_key_id else UNSIGNED,
                s3={
                    "addressing_style": "path" if config.endpoint_url else "auto",
                    "us_east_1_regional_endpoint": "regional",
                },
                ignore_configured_endpoint_urls=True,
                proxies={},
                connect_timeout=TIMEOUT,
                read_timeout=TIMEOUT,
                retries={"mode": "standard", "total_max_attempts": 3},
                request_checksum_calculation="when_required",
            ),
        )
