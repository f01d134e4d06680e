import pytest

from tests.pipelines.engine.jobs import built_in


@pytest.fixture
def database(tmp_path):
    return built_in(tmp_path)
