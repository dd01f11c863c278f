import numpy as np

from stencil_core.evaluation.folds import draw_folds, draw_half_folds, train_test_split


def test_the_folds_are_those_that_stored_predictors_were_fitted_on():
    # They are not stored: a predictor's reasons draw them again.
    folds, halves = draw_half_folds(12)
    assert halves.tolist() == [9, 2, 7, 4, 5, 1, 0, 3, 6, 0, 8, 1]
    assert folds.tolist() == [half // 2 for half in halves]


def test_folds_are_of_even_size():
    assert np.bincount(draw_folds(103)).tolist() == [21, 21, 21, 20, 20]
    assert sorted(draw_folds(7, 7)) == list(range(7))


def test_a_split_has_each_label_once_and_follows_its_seed():
    train, test = train_test_split(50, 10, seed=1)
    assert (len(train), sorted([*train, *test])) == (10, list(range(50)))
    assert set(train) != set(train_test_split(50, 10, seed=2)[0])
