import uuid

import pytest
import trustme

from tests.connectors.kinds.stores.places import BUCKETS, DIRECTORIES, Directory, Link
from tests.support import buckets
from tests.support.file_servers import running_ftp, running_sftp
from tests.support.web_server import other_web, web  # noqa: F401


def _for_the_session(name, start):
    @pytest.fixture(scope="session", name=name)
    def server(tmp_path_factory):
        with start(tmp_path_factory.mktemp("store")) as running:
            yield running

    return server


_sftp = _for_the_session("sftp_server", running_sftp)
_ftp = _for_the_session("ftp_server", running_ftp)
_ftps = _for_the_session("ftps_server", lambda folder: running_ftp(folder, trustme.CA()))
_old_ftp = _for_the_session("ftp_without_MLSD_server", lambda folder: running_ftp(folder, without=["MLSD", "MLST"]))
_s3 = _for_the_session("s3_server", lambda _: buckets.running_s3())
_azure = _for_the_session("azure_server", lambda _: buckets.running_azure())
_gcs = _for_the_session("gcs_server", lambda _: buckets.running_gcs())


@pytest.fixture(params=DIRECTORIES + BUCKETS)
def place(request, tmp_path):
    """Empty, and of each kind in turn."""
    name = uuid.uuid4().hex
    if request.param == "folder":
        return Directory("folder", {"root": str(tmp_path / name)}, tmp_path / name)
    server = request.getfixturevalue(f"{request.param.replace(' ', '_')}_server")
    if request.param in DIRECTORIES:
        kind = "sftp" if request.param == "sftp" else "ftp"
        return Directory(kind, server.config | {"root": f"/{name}"}, server.folder / name)
    return {"s3": buckets.S3Bucket, "azure": buckets.AzureContainer, "gcs": buckets.GcsBucket}[request.param](
        server, name
    )


@pytest.fixture
def link(place):
    return Link(place)
