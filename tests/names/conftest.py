import pytest

from tests.names.stack import Stack

pytest.register_assert_rewrite("tests.names.machine")


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def running_stack(request, tmp_path_factory):
    """Not the shared service, whose other tests would not bear its being killed and restored."""
    servers = map(request.getfixturevalue, ["postgres", "redis"] if request.param == "postgres" else [])
    with Stack(tmp_path_factory.mktemp(f"names-{request.param}"), *servers) as stack:
        yield stack


@pytest.fixture
def stack(running_stack):
    yield running_stack
    running_stack.release()
