import io
import os
import secrets
import subprocess

import pytest
from botocore.exceptions import ClientError
from django.core.files.base import ContentFile, File
from django.core.files.storage import default_storage

from config.server.service_urls import bucket_options
from config.web.storage import replace_file
from tests.support.buckets import S3Bucket, running_s3
from tests.support.server import MANAGE

COLUMNS = [{"key": "id", "type": "integer", "unique": True}, {"key": "seats", "type": "integer"}]
FILE = "id,seats\n1,10\n2,many\n3,30\n"


@pytest.fixture(scope="module")
def s3():
    with running_s3() as url:
        yield url


@pytest.fixture
def bucket(s3, settings):
    made = S3Bucket(s3, f"files-{secrets.token_hex(4)}")
    settings.STORAGE_URL = made.storage_url
    own = {"BACKEND": "config.server.bucket.BucketStorage", "OPTIONS": bucket_options(settings.STORAGE_URL)}
    settings.STORAGES = settings.STORAGES | {"default": own}
    return made


def test_an_upload_its_rejected_rows_and_a_fix_need_only_the_bucket(api, staff, postgres, bucket, settings):
    on_disk = set(settings.MEDIA_ROOT.rglob("*"))
    output = api.connector("output", "postgresql", postgres.config)
    pipeline = api.pipeline(COLUMNS, output, errorConfig={"errorThreshold": 50})
    execution = api.deliver(pipeline, FILE)
    address = f"/executions/{execution['id']}"
    assert api.errors(execution) == [(3, "seats", "many")]
    assert b"2,many" in b"".join(staff.get(f"{address}/rejected?download=csv"))
    assert api.http.get(f"/v1/deliveries/{execution['deliveryId']}/file").text == FILE

    assert 'value="many"' in staff.get(f"{address}/fix").text
    staff.post(f"{address}/fix", {"row": 3, "cell-1": "20"})
    staff.post(f"{address}/load-fixed")
    assert postgres.run("select * from people order by id") == [(1, 10), (2, 20), (3, 30)]
    assert {name.rpartition("/")[0] for name in bucket.files()} == {"headrace/deliveries", "headrace/quarantine"}
    assert set(settings.MEDIA_ROOT.rglob("*")) == on_disk

    api.http.delete(f"/v1/pipelines/{pipeline['id']}")
    api.http.delete(f"/v1/connectors/{pipeline['inputConnectorId']}")
    assert bucket.files() == {}


def test_a_reader_seeks_in_an_object_and_never_mixes_two_versions(bucket):
    content = os.urandom(2**21)
    replace_file("record", ContentFile(content))
    with default_storage.open("record") as file:
        file.seek(-8, io.SEEK_END)
        assert file.read() == content[-8:]
        file.seek(5)
        assert file.read(2**20) == content[5 : 5 + 2**20]
        replace_file("record", ContentFile(content[::-1]))
        file.seek(0)
        with pytest.raises(ClientError, match="PreconditionFailed"):
            file.read(1)
    assert bucket.files() == {"headrace/record": content[::-1]}


@pytest.mark.parametrize("in_bucket", [False, True])
def test_a_file_stays_whole_while_it_is_replaced_and_if_that_fails(request, in_bucket):
    if in_bucket:
        request.getfixturevalue("bucket")
    seen = []

    class Breaking(io.BytesIO):
        def read(self, size=-1):
            with default_storage.open("replaced/record") as file:
                seen.append(file.read())
            raise OSError("No space left on device")

    replace_file("replaced/record", ContentFile(b"old"))
    with pytest.raises(OSError, match="No space"):
        replace_file("replaced/record", File(Breaking(b"new")))
    assert set(seen) == {b"old"}
    assert default_storage.listdir("replaced") == ([], ["record"])


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        (
            "s3://key:hunter2@files",
            "also set DATABASE_URL, CELERY_BROKER_URL, HEADRACE_SECRET_KEY, HEADRACE_ENCRYPTION",
        ),
        ("s3://key:hunter2/x@files", "Write a slash in the secret as %2F"),
    ],
)
def test_a_set_up_that_machines_could_not_share_does_not_start(url, advice):
    own = {"HEADRACE_STORAGE_URL": url, "DJANGO_SETTINGS_MODULE": "config.settings"}
    done = subprocess.run([*MANAGE, "migrate"], env=os.environ | own, capture_output=True, text=True)
    assert done.returncode and advice in done.stderr and "hunter2" not in done.stderr


def test_the_built_in_database_is_refused_where_machines_share_no_disk(api, request):
    pipeline = api.pipeline(COLUMNS)
    request.getfixturevalue("bucket")
    assert "a file on one machine" in api.deliver(pipeline, FILE)["message"]
    another = {"name": "Rows", "direction": "output", "kind": "sqlite"}
    assert api.http.post("/v1/connectors", json=another).json()["code"] == "not_shared"
