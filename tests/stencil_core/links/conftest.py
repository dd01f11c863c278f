import pytest

from stencil_core.tuning import links as tuned


@pytest.fixture(scope="module", autouse=True)
def short_training():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tuned, "FEWEST_STEPS", 150)
        patch.setattr(tuned, "EPOCHS", 1)
        patch.setattr(tuned, "MOST_ROUNDS", 3)
        yield
