import numpy as np
import pytest

from stencil_core.outcomes import DatedExamples
from stencil_core.outcomes.backtest import Guesses, backtest_scores
from stencil_core.outcomes.examples import Split

SIZE = 100
"""How many examples are fitted on, and how many after those are tested."""


def scores_of(values, guesses):
    examples = DatedExamples.of(np.tile(np.arange(SIZE), 2), np.repeat([0.0, 1.0], SIZE), list(values))
    is_tested = examples.times == 1
    table = np.tile(examples.values[is_tested, None], 3)
    return backtest_scores(examples, Split(is_fitted=~is_tested, is_tested=is_tested, description=""), table, guesses)


def test_a_baselines_ties_share_their_outcomes():
    previous = np.tile(np.repeat([0.0, 1.0], 50), 2)
    values = np.tile(np.repeat([0.0, 0.0, 4.0, 0.0], 25), 2)
    scores = scores_of(values, Guesses(last_period=previous, recency=np.zeros(2 * SIZE)))
    assert scores["observed_by_baseline"]["last_period"] == [2] * 5 + [0] * 5
    assert scores["observed_by_baseline"]["recency"] == [1] * 10


def test_a_longer_silence_than_any_before_is_ranked_with_the_longest():
    recency = np.concatenate([np.arange(SIZE), np.arange(SIZE) + 20.0])
    values = (1000 - recency).astype(float)
    scores = scores_of(values, Guesses(last_period=np.zeros(2 * SIZE), recency=recency))
    observed = scores["observed_by_baseline"]["recency"]
    assert observed == pytest.approx(sorted(observed, reverse=True))


def test_the_last_outcome_is_taken_to_come_again_where_no_fitted_example_had_one():
    outcomes = np.tile(np.repeat([0.0, 1.0], 50), 2)
    previous = np.concatenate([np.full(SIZE, np.nan), outcomes[SIZE:]])
    times = np.repeat([0.0, 1.0], SIZE)
    examples = DatedExamples.of(np.tile(np.arange(SIZE), 2), times, ["yes" if one else "no" for one in outcomes])
    split = Split(is_fitted=times == 0, is_tested=times == 1, description="")
    guesses = Guesses(last_period=previous, recency=np.zeros(2 * SIZE))
    scores = backtest_scores(examples, split, np.full((SIZE, 2), 0.5), guesses)
    assert scores["evaluation"]["baselines"]["last_period"] == 1
