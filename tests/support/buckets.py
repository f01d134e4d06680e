"""Emulators of S3, Azure Blob Storage and Google Cloud Storage on loopback, and a bucket in each."""

import base64
import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager

import boto3
from azure.storage.blob import ContainerClient
from gcp_storage_emulator.server import create_server
from google.auth.credentials import AnonymousCredentials
from google.cloud import storage
from moto.server import ThreadedMotoServer

from tests.docs.manual import example
from tests.support.programs import free_port, installed

AZURE_ACCOUNT, AZURE_KEY = "acme", base64.b64encode(b"a key for the emulator alone").decode()


@contextmanager
def running_s3():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    try:
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    finally:
        server.stop()


@contextmanager
def headrace_storage():
    """The environment of an installation that keeps its files in a bucket. It also needs a database and a broker."""
    with running_s3() as url:
        bucket = S3Bucket(url, f"files-{secrets.token_hex(4)}")
        yield {
            "HEADRACE_STORAGE_URL": bucket.storage_url,
            "HEADRACE_SECRET_KEY": secrets.token_urlsafe(50),
            "HEADRACE_ENCRYPTION_KEYS": secrets.token_urlsafe(32) + "=",
        }


@contextmanager
def running_gcs():
    with create_server("127.0.0.1", port := free_port(), in_memory=True):
        yield f"http://127.0.0.1:{port}"


@contextmanager
def running_azure():
    program = installed("azurite-blob", "It comes with the npm package azurite.")
    options = ["--inMemoryPersistence", "--skipApiVersionCheck", "--disableTelemetry", "--silent"]
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", str(port := free_port()), *options]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            while not _is_listening(port):
                assert process.poll() is None, "Azurite did not start."
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/{AZURE_ACCOUNT}"
        finally:
            process.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class S3Bucket:
    kind = "s3"

    def __init__(self, url, name):
        own = {"SECRET": "se%2Fcret", "bucket/prefix": f"{name}/headrace", "https://s3.example.com": url}
        (setting,) = example("deploying.md", "HEADRACE_STORAGE_URL=").filled(own).command("s3://")
        self.name, self.storage_url = name, setting.partition("=")[2]
        self.config = {"endpointUrl": url, "bucket": name, "accessKeyId": "AKIAACME", "secretAccessKey": "s3cret"}
        keys = {"aws_access_key_id": "tests", "aws_secret_access_key": "tests"}
        self.client = boto3.client("s3", "us-east-1", endpoint_url=url, **keys)
        self.client.create_bucket(Bucket=name)

    def put(self, path, content):
        self.client.put_object(Bucket=self.name, Key=path, Body=content)

    def remove(self, path):
        self.client.delete_object(Bucket=self.name, Key=path)

    def files(self):
        keys = [found["Key"] for found in self.client.list_objects_v2(Bucket=self.name).get("Contents", ())]
        return {key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys}


class AzureContainer:
    kind = "azure"

    def __init__(self, url, name):
        self.config = {"endpointUrl": url, "container": name, "account": AZURE_ACCOUNT, "accountKey": AZURE_KEY}
        self.client = ContainerClient(url, name, {"account_name": AZURE_ACCOUNT, "account_key": AZURE_KEY})
        self.client.create_container()

    def put(self, path, content):
        self.client.upload_blob(path, content, overwrite=True)

    def remove(self, path):
        self.client.delete_blob(path)

    def files(self):
        return {blob.name: self.client.download_blob(blob.name).readall() for blob in self.client.list_blobs()}


class GcsBucket:
    kind = "gcs"

    def __init__(self, url, name):
        self.config = {"endpointUrl": url, "bucket": name}
        client = storage.Client("tests", AnonymousCredentials(), client_options={"api_endpoint": url})
        self.bucket = client.create_bucket(name)

    def put(self, path, content):
        self.bucket.blob(path).upload_from_string(content)

    def remove(self, path):
        self.bucket.blob(path).delete()

    def files(self):
        return {blob.name: self.bucket.blob(blob.name).download_as_bytes() for blob in self.bucket.list_blobs()}
