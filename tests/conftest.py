import os
from importlib.util import find_spec

import pytest

IS_XDIST_WORKER = "PYTEST_XDIST_WORKER" in os.environ

# Test processes share the cores, and threads that spin while they wait would starve one another.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "0")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
if IS_XDIST_WORKER:  # the cores are full, so a second thread would only be waited for
    os.environ.setdefault("OMP_NUM_THREADS", "1")

# A service runs its jobs at a low priority. Unless all else is as low, other tests would starve them.
os.nice(19)

# The tests marked `gpu` run on a box with only the library's dependencies, so all else is imported where it is used.
if find_spec("hypothesis"):
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
    settings.load_profile("seeded")
if find_spec("fastapi"):
    pytest_plugins = ["tests.trained"]


# These poll while they idle, so they stop after the last test of a group that has used them.
POLLING_FIXTURES = {"service", "running_stack", "object_store"}
ENDS_POLLING = pytest.StashKey[bool]()


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the long forms, for which CI has no time")


def params_of(item):
    return item.callspec.params if hasattr(item, "callspec") else {}


def is_long(item):
    """A mark that names a backend holds for that one alone."""
    backend = params_of(item).get("running_stack") or params_of(item).get("service")
    return any(not mark.args or backend in mark.args for mark in item.iter_markers("long"))


def group_of(item):
    params = params_of(item)
    if "running_stack" in params:
        return f"names-{params['running_stack']}"
    if item.path.parent.name == "dashboard" and params.get("service") == "sqlite":
        return "dashboard"
    return params.get("service") or item.path.stem


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Keep tests that share a running service in one process, so that it starts once. Quick ones fill the end."""
    if not config.getoption("long"):
        config.hook.pytest_deselected(items=list(filter(is_long, items)))
        items[:] = [item for item in items if not is_long(item)]
    if not config.pluginmanager.hasplugin("xdist"):
        return
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
    slow = "tests/app", "tests/worker", "tests/soak", "tests/names", "tests/test_"
    items.sort(key=lambda item: not item.nodeid.startswith(slow))


def pytest_collection_finish(session):
    if not IS_XDIST_WORKER:  # groups then do not keep together
        return
    last_items = {group_of(item): item for item in session.items}
    for item in session.items:
        if POLLING_FIXTURES & set(item.fixturenames):
            last_items[group_of(item)].stash[ENDS_POLLING] = True


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    if nextitem and ENDS_POLLING in item.stash:
        return item.ihook.pytest_runtest_protocol(item=item, nextitem=None)  # with none to come, every fixture ends
    return None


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
