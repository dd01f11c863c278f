from dataclasses import astuple

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, f1_score, normalized_mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from stencil_core import StencilError
from stencil_core.analysis.scores import score
from tests.stencil_core.helpers import refused

LABELS = np.array(list("aabc" * 15))
VECTORS = ((LABELS[:, None] == list("abc")) + np.random.default_rng(0).normal(0, 0.5, (60, 3))).astype(np.float32)


def test_scores_equal_scikit_learns_on_the_labelled_nodes():
    runs = []
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(60)
        known, hidden = order[:12], order[12:]
        guesses = KNeighborsClassifier(5).fit(VECTORS[known], LABELS[known]).predict(VECTORS[hidden])
        clusters = KMeans(3, n_init=10, random_state=seed).fit_predict(VECTORS)
        f1 = [f1_score(LABELS[hidden], guesses, average=average) for average in ("micro", "macro")]
        runs.append([*f1, normalized_mutual_info_score(LABELS, clusters), adjusted_rand_score(LABELS, clusters)])
    scores = score(np.vstack([-VECTORS[:7], VECTORS]), [None] * 7 + LABELS.tolist())
    assert astuple(scores) == pytest.approx([*np.mean(runs, axis=0), 60])


def test_many_labels_are_scored_on_a_sample():
    assert score(VECTORS, LABELS.tolist(), sample=20).scored_nodes == 20


@pytest.mark.filterwarnings("error")
def test_ten_identical_vectors_score_no_clustering_and_raise_no_warning():
    assert score(np.ones((10, 2), dtype=np.float32), list("ab" * 5)).nmi == 0


@pytest.mark.parametrize(
    ("labels", "found"),
    [([None] * 12, "0 in 0"), (list("ab" * 4), "8 in 2"), (["a"] * 12, "12 in 1"), (list("abcdefghijkl"), "12 in 12")],
)
def test_labels_that_cannot_be_scored_are_counted_in_the_error(labels, found):
    with refused(StencilError, f"there are {found}", "Label more nodes"):
        score(VECTORS[: len(labels)], labels)


def test_labels_must_match_the_vectors_in_number():
    with refused(StencilError, "60 vectors but 2 labels"):
        score(VECTORS, ["a", "b"])


def test_lists_of_one_class_score_as_the_classes_do():
    assert score(VECTORS, [[label] for label in LABELS.tolist()]) == score(VECTORS, LABELS.tolist())


def test_lists_are_scored_class_by_class():
    labels = [["a", "b"], ["a"]] * 100
    apart, alike = np.tile(np.eye(2, dtype=np.float32), (100, 1)), np.ones((200, 2), dtype=np.float32)
    assert astuple(score(apart, labels)) == (1, 1, None, None, 200)
    assert 0.75 < score(alike, labels).micro_f1 < 0.9


def test_a_large_sample_is_clustered_from_a_pool_of_starts_to_the_same_effect(monkeypatch):
    rng = np.random.default_rng(0)
    classes = rng.integers(8, size=1000)
    vectors = (rng.standard_normal((1000, 8)) + 3 * np.eye(8)[classes]).astype(np.float32)
    separate = score(vectors, list(map(str, classes)))
    monkeypatch.setattr("stencil_core.analysis.scores.SCORED_NODES", 1000)
    assert astuple(score(vectors, list(map(str, classes)))) == pytest.approx(astuple(separate), abs=0.005)
