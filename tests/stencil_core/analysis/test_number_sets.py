import io

import numpy as np
import pytest
from sklearn.metrics import r2_score

from stencil_core.analysis.number_sets import NumberSet
from stencil_core.archive import write_archive

RNG = np.random.default_rng(0)
VECTORS = (RNG.normal(size=(900, 16)) / 4).astype(np.float32)
SIGNAL = 4 * VECTORS[:, 0].astype(float) + 0.2 * RNG.normal(size=900)
PRICES = np.exp(3 + 2 * SIGNAL)
ROWS = np.arange(900)


def fit(values):
    return NumberSet.fit(ROWS[:300], values[:300], VECTORS.__getitem__)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e90])
@pytest.mark.parametrize("free", [0, 5])
def test_log_normal_prices_are_predicted_closely_and_never_below_zero(unit, free):
    prices = unit * PRICES
    prices[np.argsort(prices[:300])[:free]] = 0
    value, low, high = fit(prices).estimates(VECTORS, ROWS).T
    assert ((low >= 0) & (low <= value) & (value <= high)).all()
    assert np.median(np.abs(value / (unit * PRICES) - 1)) < 0.35
    assert 0.85 < ((low <= prices) & (prices <= high)).mean() < 0.96


def test_amounts_that_are_often_zero_keep_their_mean_and_are_never_negative():
    spend = np.maximum(100 * SIGNAL, 0)
    estimates = fit(spend).estimates(VECTORS, ROWS)
    assert estimates.min() == 0
    assert estimates[:, 0].mean() == pytest.approx(spend.mean(), rel=0.2)


@pytest.mark.parametrize("values", [SIGNAL, 10 + SIGNAL, -PRICES], ids=["signed", "even", "negative"])
def test_other_numbers_are_fitted_as_they_are(values):
    found = fit(values)
    assert found.scale.log_shift is None
    assert (found.estimates(VECTORS, ROWS).min() < 0) == (values.min() < 0)


def test_a_far_vector_gets_no_absurd_amount():
    value, _, high = fit(PRICES).estimates(1e4 * np.eye(1, 16, dtype=np.float32), np.array([-1]))[0]
    assert value <= 2 * PRICES[:300].max()
    assert np.isfinite(high)


def test_random_numbers_get_their_true_r2_which_is_negative():
    values = np.random.default_rng(1).normal(size=900)
    found = fit(values)
    evaluation = found.scores["evaluation"]
    assert evaluation["score"] == pytest.approx(r2_score(found.values, found.estimates(VECTORS, ROWS)[:300, 0]))
    assert (evaluation["score"] < 0, evaluation["not_ahead_of"]) == (True, ["mean"])


def test_its_scale_is_saved():
    found = fit(PRICES)
    found.save(file := io.BytesIO())
    np.testing.assert_array_equal(NumberSet.load(file).estimates(VECTORS, ROWS), found.estimates(VECTORS, ROWS))


def test_a_set_of_version_1_has_no_scale_even_once_it_is_saved_again():
    arrays = {
        "rows": np.array([0]),
        "values": np.array([5.0]),
        "folds": np.array([-1], dtype=np.int8),
        "weights": np.array([[4.0, 1.0]]),
        "edges0": np.empty(0),
        "errors0": np.array([[-2.0, 3.0]]),
    }
    write_archive(old := io.BytesIO(), "number set", 1, {"scores": {}}, arrays)
    NumberSet.load(old).save(again := io.BytesIO())
    estimates = NumberSet.load(again).estimates(np.array([[-1]], dtype=np.float32), np.array([-1]))
    assert estimates.tolist() == [[-3, -5, 0]]
