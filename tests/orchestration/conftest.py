import gc
import shutil
from pathlib import Path

import dagster as dg
import pytest

from tests.orchestration.deployment import Deployment

PRIVATE = {"telemetry": {"enabled": False}, "nux": {"enabled": False}}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="module", autouse=True)
def no_garbage_left():
    """Dagster's connections log a traceback when collected. Python 3.11 fails if that is inside `ast.parse`."""
    yield
    gc.collect()


@pytest.fixture(scope="session")
def refreshed_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    with dg.DagsterInstance.ephemeral(settings=PRIVATE) as instance:
        assert Deployment(folder, instance).run("refresh_snapshots").success
    return folder


@pytest.fixture
def instance(tmp_path):
    """On disk, because a sensor cannot add partitions to an instance in memory."""
    (tmp_path / "home").mkdir()
    with dg.DagsterInstance.local_temp(str(tmp_path / "home"), overrides=PRIVATE) as instance:
        yield instance


@pytest.fixture
def empty(tmp_path, instance):
    """The example's deployment before its first refresh."""
    return Deployment(tmp_path / "store", instance)


@pytest.fixture
def site(tmp_path, instance, refreshed_store):
    """The example's deployment, with both snapshots."""
    return Deployment(shutil.copytree(refreshed_store, tmp_path / "store"), instance)
