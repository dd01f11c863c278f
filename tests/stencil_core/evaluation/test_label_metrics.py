import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from stencil_core.evaluation.label_metrics import evaluate_classes, evaluate_numbers


def evaluate_two_classes(scores, is_positive):
    probabilities = np.column_stack([1 - scores, scores])
    members = np.column_stack([~is_positive, is_positive])
    return evaluate_classes("", {"score": probabilities}, members, np.ones(len(scores)))


def test_a_negative_r2_is_reported_as_it_is():
    truth, noise = np.random.default_rng(0).normal(size=(2, 100))
    evaluation = evaluate_numbers("", {"score": noise, "other": 2 * noise}, truth)
    assert evaluation.score == pytest.approx(r2_score(truth, noise))
    assert evaluation.baselines == {"other": pytest.approx(r2_score(truth, 2 * noise)), "mean": 0}
    assert evaluation.baselines["other"] < evaluation.score < 0
    assert evaluation.not_ahead_of == ["mean"]


def test_a_good_model_of_skewed_amounts_is_clearly_ahead_and_a_random_one_is_not():
    rng = np.random.default_rng(0)
    truth = rng.lognormal(sigma=3, size=300)
    good = {"score": truth * rng.lognormal(sigma=0.1, size=300)}
    assert evaluate_numbers("", good, truth).not_ahead_of == ["mean"]
    assert evaluate_numbers("", good, truth, log_shift=0).not_ahead_of == []
    assert evaluate_numbers("", {"score": rng.permutation(truth)}, truth, log_shift=0).not_ahead_of == ["mean"]


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_the_auc_is_scikit_learns(share):
    rng = np.random.default_rng(0)
    scores = rng.random(200).round(1)
    is_positive = rng.random(200) < share
    evaluation = evaluate_two_classes(scores, is_positive)
    assert evaluation.score == pytest.approx(roc_auc_score(is_positive, scores))
    assert evaluation.baselines == {"commonest_class": 0.5}


def test_one_guess_among_several_labels_is_not_called_accuracy():
    members = np.array([[True, True, False], [False, False, True]])
    evaluation = evaluate_classes("", {"score": np.array([[0.9, 0.1, 0.1]] * 2)}, members, np.ones(2))
    assert (evaluation.metric, evaluation.score) == ("precision@1", 0.5)


def test_random_scores_are_seldom_clearly_ahead_of_chance():
    rng = np.random.default_rng(0)
    is_positive = np.arange(200) < 100
    evaluations = [evaluate_two_classes(rng.random(200), is_positive) for _ in range(500)]
    # Once in forty is promised. Counting only the positives' spread would give once in thirteen.
    assert sum(not one.not_ahead_of for one in evaluations) < 22
