import os
from importlib.util import find_spec

import pytest

# Test processes share the cores, and threads that spin while they wait would starve one another.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

# A service runs its jobs at a low priority. Unless all else is as low, other tests would starve them.
os.nice(19)

# The tests marked `gpu` run on a box with only the library's dependencies, so all else is imported where it is used.
if find_spec("hypothesis"):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
    settings.load_profile("seeded")
if find_spec("fastapi"):
    pytest_plugins = ["tests.trained"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep tests that share a running service in one process, so that it starts once. Quick ones fill the end."""
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        params = item.callspec.params if hasattr(item, "callspec") else {}
        backend = f"names-{params['running_stack']}" if "running_stack" in params else params.get("service")
        is_page = item.path.parent.name == "dashboard" and backend == "sqlite"
        group = "databases" if item.path.parent.name == "databases" else item.path.stem  # MySQL starts once
        item.add_marker(pytest.mark.xdist_group("dashboard" if is_page else backend or group))
    slow = "tests/app", "tests/worker", "tests/soak", "tests/names", "tests/test_"
    items.sort(key=lambda item: not item.nodeid.startswith(slow))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    needs_special_machine = item.get_closest_marker("gpu") or item.get_closest_marker("mounts")
    if report.skipped and os.environ.get("CI") and not needs_special_machine:
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres():
    from tests.servers import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    from tests.servers import MySql

    with MySql() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    from tests.servers import Redis

    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def object_store():
    from tests.servers import ObjectStore

    with ObjectStore() as server:
        yield server
