import pytest
from threadpoolctl import threadpool_limits

from stencil_core.outcomes import fit_forecaster
from tests.stencil_core.dated import SPEND, history_of, outcome, shop_rows


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """LightGBM's threads spin while they wait, which is slow beside other tests."""
    import lightgbm  # noqa: F401  (only a library that is loaded can be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="package")
def rows():
    return shop_rows()


@pytest.fixture(scope="package")
def history(rows):
    return history_of(rows)


@pytest.fixture(scope="package")
def churn(history):
    return fit_forecaster(history, "customer", outcome())


@pytest.fixture(scope="package")
def spend(history):
    return fit_forecaster(history, "customer", outcome(SPEND))
