import io

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stencil_core import Graph, Stencil, StencilError
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.analysis.number_sets import NumberSet
from stencil_core.labels.fitting import fit_predictor
from stencil_core.labels.operators import Operators
from stencil_core.labels.predictions import Predictions
from stencil_core.model.devices import CPU
from stencil_core.tuning import labels as tuned
from tests.shops import edges

COUNT = 900
RNG = np.random.default_rng(0)
FAMILIES = np.arange(COUNT) // 6
"""Each is a clique, with a class drawn at random: only the labels of a node's family can tell it."""
CLASSES = RNG.integers(3, size=COUNT // 6)[FAMILIES]
FEATURES = RNG.normal(size=(COUNT, 4))
GRAPH = Graph.from_dict(
    {
        "nodes": {"n": {"ids": range(COUNT), "features": FEATURES}},
        "edges": [edges("n", "family", enumerate(FAMILIES.tolist()))],
    }
)
KNOWN = np.sort(RNG.permutation(COUNT)[:450])
HIDDEN = np.setdiff1d(np.arange(COUNT), KNOWN)


@pytest.fixture(scope="module")
def vectors():
    return Stencil(["n-family-n"], preset="fast", dimensions=8).fit(GRAPH).embed()


@pytest.fixture(autouse=True)
def short_training(monkeypatch):
    monkeypatch.setattr(tuned, "FEWEST_STEPS", 30)


def fitted(vectors, labels, rows=KNOWN, graph=GRAPH):
    return fit_predictor(graph, "n", vectors, LabelSet.fit(rows, labels, vectors.__getitem__))


def names(classes):
    return [f"c{number:03}" for number in classes]


def test_the_labels_around_a_node_give_what_its_vector_cannot(vectors):
    linear = LabelSet.fit(KNOWN, names(CLASSES[KNOWN]), vectors.__getitem__)
    predictor = fit_predictor(GRAPH, "n", vectors, linear)
    table = predictor.table(HIDDEN)
    accuracy = (table.argmax(axis=1) == CLASSES[HIDDEN]).mean()
    assert linear.scores["micro_f1"] < 0.6 < 0.9 < accuracy
    assert table.max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)
    assert set(predictor.scores["evaluation"]["baselines"]) == {"trees_on_features", "commonest_class"}
    assert predictor.scores["evaluation"]["not_ahead_of"] == []


def test_a_nodes_own_label_has_no_part_in_its_answer(vectors, monkeypatch):
    monkeypatch.setattr(tuned, "FEWEST_FOR_TREES", 100)
    changed = CLASSES[KNOWN].copy()
    changed[7] = (changed[7] + 1) % 3
    before, after = (fitted(vectors, names(classes)).table(KNOWN) for classes in (CLASSES[KNOWN], changed))
    np.testing.assert_array_equal(before[7], after[7])
    assert np.abs(before - after).max() > 0.05


def test_shuffled_labels_give_chance(vectors):
    evaluation = fitted(vectors, names(RNG.permutation(CLASSES[KNOWN]) % 2)).scores["evaluation"]
    assert (evaluation["metric"], evaluation["score"]) == ("auc", pytest.approx(0.5, abs=0.08))
    assert "commonest_class" in evaluation["not_ahead_of"]


def test_many_classes_are_coded_and_only_the_likeliest_kept(vectors):
    predictor = fitted(vectors, names(FAMILIES[KNOWN]))
    guesses = np.array(predictor.classes)[(table := predictor.table(HIDDEN)).argmax(axis=1)]
    assert (guesses == names(FAMILIES[HIDDEN])).mean() > 0.8
    assert predictor.predictions.columns.shape == (COUNT, tuned.KEPT_CLASSES)
    np.testing.assert_allclose(table.sum(axis=1), 1, atol=1e-5)
    predictor.predictions.save(file := io.BytesIO())
    np.testing.assert_array_equal(Predictions.load(file).table(HIDDEN, table.shape[1]), table)


def test_lists_of_labels_are_predicted_one_by_one(vectors):
    members = np.column_stack([CLASSES == 0, CLASSES > 0, FEATURES[:, 0] > 0])
    table = fitted(vectors, [names(np.flatnonzero(row)) for row in members[KNOWN]]).table(HIDDEN)
    assert (((table > 0.5) == members[HIDDEN]).mean(axis=0) > 0.85).all()


def test_numbers_beat_trees_on_the_features_and_their_intervals_cover(vectors):
    prices = 1e6 + 1000 * (2 * CLASSES + FEATURES[:, 0] + 0.3 * RNG.normal(size=COUNT))
    linear = NumberSet.fit(KNOWN, prices[KNOWN], vectors.__getitem__)
    predictor = fit_predictor(GRAPH, "n", vectors, linear)
    evaluation = predictor.scores["evaluation"]
    assert evaluation["score"] > evaluation["baselines"]["trees_on_features"] + 0.3
    for _, low, high in predictor.table(HIDDEN).T, linear.estimates(vectors[HIDDEN], HIDDEN).T:
        assert 0.85 < ((low < prices[HIDDEN]) & (prices[HIDDEN] < high)).mean() < 0.98


def test_log_normal_prices_are_predicted_closely_and_never_below_zero(vectors):
    prices = np.exp(3 + 2 * FEATURES[:, 0])
    rows = KNOWN[:300]
    predictor = fit_predictor(GRAPH, "n", vectors, NumberSet.fit(rows, prices[rows], vectors.__getitem__))
    value, low, high = predictor.table(np.arange(COUNT)).T
    assert low.min() > 0
    assert np.median(np.abs(value / prices - 1)) < 0.5
    assert 0.85 < ((low < prices) & (prices < high)).mean() < 0.98
    assert "mean" not in predictor.scores["evaluation"]["not_ahead_of"]


def test_a_negative_number_that_comes_after_the_linear_fit_changes_the_scale(vectors):
    rows = KNOWN[:60]
    linear = NumberSet.fit(rows, np.exp(2 * FEATURES[rows, 0]), vectors.__getitem__)
    later = linear.relabelled(np.arange(COUNT), HIDDEN[:1], [-5.0])
    assert linear.scale.log_shift == 0
    assert np.isfinite(fit_predictor(GRAPH, "n", vectors, later).table(np.arange(COUNT))).all()


def test_the_better_of_the_predictor_and_the_linear_model_answers():
    models = set()
    for seed in range(6):
        rng = np.random.default_rng(seed)
        vectors = (rng.normal(size=(COUNT, 8)) / 3).astype(np.float32)
        rows = KNOWN[:80]
        is_positive = vectors[rows, 0] + 0.5 * rng.normal(size=80) > 0.3
        linear = LabelSet.fit(rows, names(is_positive.astype(int)), vectors.__getitem__)
        predictor = fit_predictor(GRAPH, "n", vectors, linear)

        score = predictor.scores["evaluation"]["score"]
        assert score >= linear.scores["auc"] - 1e-9
        assert score == pytest.approx(roc_auc_score(is_positive, predictor.table(rows)[:, 1]))
        assert f"the linear model {linear.scores['auc']:.1%}" in predictor.model_reason
        is_linear = np.allclose(predictor.table(HIDDEN), linear.probabilities(vectors[HIDDEN], HIDDEN))
        assert predictor.model == ("linear" if is_linear else "graph")
        models.add(predictor.model)
    assert models == {"graph", "linear"}


def test_the_predictor_answers_once_there_is_a_class_that_the_linear_model_lacks(vectors):
    linear = LabelSet.fit(KNOWN[:60], names(CLASSES[KNOWN[:60]]), vectors.__getitem__)
    later = linear.relabelled(np.arange(COUNT), HIDDEN[:2], ["new", "new"])
    predictor = fit_predictor(GRAPH, "n", vectors, later)
    assert (predictor.model, predictor.classes[-1]) == ("graph", "new")


@pytest.mark.parametrize("labelled", [40, 60])
def test_a_class_with_two_labels_is_found(labelled):
    rng, groups = np.random.default_rng(0), np.arange(600) // 200
    pairs = [(n, int(20 * groups[n] + tag)) for n in range(600) for tag in rng.integers(20, size=4)]
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(600)}}, "edges": [edges("n", "tag", pairs)]})
    rows = np.array([*range(labelled), *range(200, 200 + labelled), 400, 401])
    predictor = fitted(Stencil(["n-tag-n"], preset="fast").fit(graph).embed(), names(groups[rows]), rows, graph)
    assert (predictor.table(np.arange(402, 600)).argmax(axis=1) == 2).mean() >= 0.8


def test_too_few_labels_are_refused(vectors):
    with pytest.raises(StencilError, match="There are 9 labels"):
        fitted(vectors, names(np.arange(9) % 2), KNOWN[:9])
    with pytest.raises(StencilError, match="they must differ"):
        NumberSet.fit(KNOWN, np.ones(len(KNOWN)), vectors.__getitem__)


@pytest.mark.parametrize(("family_size", "rounds"), [(2, 4), (30, 2), (300, 1)])
def test_a_large_set_is_spread_until_most_nodes_reach_plenty(monkeypatch, family_size, rounds):
    monkeypatch.setattr(tuned, "MOST_TRAINED", 100)
    families = edges("n", "family", enumerate((np.arange(COUNT) // family_size).tolist()))
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(COUNT)}}, "edges": [families]})
    operators = Operators(graph, "n", [], CPU)
    assert operators.rounds(operators.joint, label_count=450, most=4) == rounds
    assert operators.rounds(operators.joint, label_count=100, most=4) == 4
