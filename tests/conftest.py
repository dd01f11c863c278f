import os

import pytest
from hypothesis import settings

from tests.servers import ObjectStore, Postgres, Redis

# Test processes share the cores, and threads that spin while they wait would starve one another.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep tests that share a running service in one process, so that it starts once."""
    for item in items:
        backend = item.callspec.params.get("service") if hasattr(item, "callspec") else None
        item.add_marker(pytest.mark.xdist_group(backend or item.path.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def object_store():
    with ObjectStore() as server:
        yield server
