import pytest

from tests import projects
from tests.metabase.instances import MODELS


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    return projects.write(tmp_path_factory.mktemp("shop"), *projects.artifacts(MODELS))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return projects.project(tmp_path_factory.mktemp("shop"), MODELS)
