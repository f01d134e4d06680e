"""Each version keeps opening what earlier ones have stored."""

import shutil
import subprocess
import sys

import pytest
from django.core.management import call_command

from tests.stored.installation import FOLDERS, ROOT, this_version_s_folder


@pytest.mark.parametrize(
    "folder", sorted({*FOLDERS.glob("[0-9]*"), this_version_s_folder()}), ids=lambda path: path.name
)
def test_a_stored_data_folder_is_migrated_and_its_pipelines_run(folder, tmp_path):
    command = [sys.executable, "-m", "tests.stored.go_on", shutil.copytree(folder, tmp_path / "data")]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_no_change_of_a_model_lacks_its_migration(db):
    call_command("makemigrations", check=True, dry_run=True)
