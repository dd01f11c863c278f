import io

import numpy as np
import pytest

from stencil_core import StencilError
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.evaluation.label_metrics import predicted_classes


def blobs(count=3000, classes=3, noise=1.2, width=16):
    rng = np.random.default_rng(0)
    numbers = rng.integers(classes, size=count)
    vectors = np.eye(width)[numbers] * 2 + rng.normal(size=(count, width)) * noise
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), list(map(str, numbers))


def fit(vectors, labels):
    return LabelSet.fit(np.arange(len(labels)), labels, vectors.__getitem__)


@pytest.mark.parametrize("noise", [0.6, 1.5])
def test_probabilities_match_how_often_they_are_right(noise):
    vectors, labels = blobs(noise=noise)
    found = fit(vectors, labels[:300])
    shares = found.probabilities(vectors[300:], np.arange(300, 3000))
    accuracy = (shares.argmax(axis=1).astype(str) == labels[300:]).mean()
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
    assert found.scores["micro_f1"] == pytest.approx(accuracy, abs=0.06)
    assert np.sum(found.scores["confusion"], axis=1).tolist() == [labels[:300].count(name) for name in "012"]


def test_a_nodes_own_label_has_no_part_in_its_probabilities():
    vectors, labels = blobs(40)
    first, second = (fit(vectors, [own, *labels[1:]]).probabilities(vectors[:1], np.array([0])) for own in "01")
    np.testing.assert_array_equal(first, second)


def test_lists_get_independent_probabilities():
    vectors, labels = blobs(300, noise=0.3)
    found = fit(vectors, [{"0": ["a"], "1": ["a", "b"], "2": ["c"]}[label] for label in labels])
    shares = found.probabilities(np.eye(16, dtype=np.float32)[[1]], np.array([-1]))
    assert (predicted_classes(shares, are_independent=True).tolist(), found.scores["confusion"]) == (
        [[True, True, False]],
        None,
    )


@pytest.mark.parametrize("count", [2, 3, 5])
def test_the_fewest_labels_give_finite_probabilities(count):
    vectors = blobs(10, width=300)[0]
    shares = fit(vectors, ["a", "b", "a", "b", "b"][:count]).probabilities(vectors, np.arange(10))
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_one_label_a_class_places_the_rest():
    vectors, labels = blobs(200, noise=0.15)
    rows = np.sort([labels.index(name) for name in "012"])
    shares = LabelSet.fit(rows, [labels[row] for row in rows], vectors.__getitem__).probabilities(
        vectors, np.full(200, -1)
    )
    assert shares.argmax(axis=1).astype(str).tolist() == labels


def test_one_class_is_refused():
    with pytest.raises(StencilError, match="1 class"):
        fit(blobs(5)[0], ["a"] * 5)


def test_it_is_saved_whole():
    vectors, labels = blobs(50)
    found = fit(vectors, labels[:30]).relabelled(np.arange(40), np.array([40]), ["new"])
    found.save(file := io.BytesIO())
    loaded, rows = LabelSet.load(io.BytesIO(file.getvalue())), np.arange(50)
    assert loaded.known(rows) == [*labels[:30], *[None] * 10, "new", *[None] * 9]
    np.testing.assert_array_equal(loaded.probabilities(vectors, rows), found.probabilities(vectors, rows))


@pytest.mark.parametrize("each", [2, 3])
def test_a_few_clean_labels_score_perfectly_and_claim_no_certainty(each):
    vectors, labels = blobs(60, noise=0.15)
    rows = np.sort(np.concatenate([np.flatnonzero(np.array(labels) == name)[:each] for name in "012"]))
    found = LabelSet.fit(rows, [labels[row] for row in rows], vectors.__getitem__)
    assert found.scores["micro_f1"] == 1
    assert found.probabilities(vectors, np.arange(60)).max() < 0.99


def groups(sizes, noise):
    """Unit vectors around a random centre for each group, sorted by group."""
    rng, numbers = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    vectors = rng.normal(size=(len(sizes), 64))[numbers] + rng.normal(size=(len(numbers), 64)) * noise
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), list(map(str, numbers))


def test_two_labels_find_their_group_beside_forty():
    vectors, labels = groups([200] * 3, noise=0.5)
    rows = np.r_[0:40, 200:240, 400:402]
    found = LabelSet.fit(rows, [labels[row] for row in rows], vectors.__getitem__)
    is_right = found.probabilities(vectors, np.arange(600)).argmax(axis=1).astype(str) == labels
    assert is_right.reshape(3, 200).mean(axis=1).min() > 0.9


def test_five_labels_among_100_000_are_learned():
    vectors, labels = groups([99_995, 105], noise=0.5)
    found = fit(vectors, labels[:100_000])
    is_rare = found.probabilities(vectors, np.arange(len(vectors)))[:, 1] > 0.5
    assert (is_rare[:99_995].sum(), is_rare[100_000:].mean() > 0.8) == (0, True)
    assert np.sum(found.scores["confusion"], axis=1).tolist() == [9995, 5]


@pytest.mark.parametrize("as_label", [str, lambda number: [str(number)]], ids=["classes", "lists"])
def test_a_sample_that_favours_a_rare_class_keeps_its_true_share(as_label):
    vectors, numbers = blobs(50_000)[0], np.repeat([0, 1], [48_000, 2000])
    found = fit(vectors, list(map(as_label, numbers)))
    assert found.probabilities(vectors, np.full(50_000, -1))[:, 1].mean() == pytest.approx(0.04, abs=0.005)
    assert found.scores["micro_f1"] == pytest.approx(0.96, abs=0.005)
    assert found.scores["calibration_error"] < 0.01
