from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from stencil_core import Graph
from stencil_core.analysis.clusters import choose_k
from stencil_core.analysis.content import Content
from stencil_core.analysis.descriptions import describe_clusters
from stencil_core.analysis.duplicates import candidate_pairs, find_duplicates
from stencil_core.analysis.outliers import Outliers
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.example import example_job
from stencil_core.graph.nodes import Nodes

TOPICS = np.arange(600) % 4


def bibliography(**fields):
    graph = Graph.from_dict(example_job(600)["graph"])
    graph.nodes["paper"] = replace(graph.nodes["paper"], **fields)
    return graph


def test_a_model_number_matches_however_it_is_written():
    names = ["Sony Turntable PS-LX350H", "Sony Turntable PSLX300", "sony pslx350h", "Amélie", "Amelie!", None]
    content = Content(Nodes(list("abcdef"), names))
    nearest = [content.nearest(content.rows.take(np.array([row])), 1, None, {row}) for row in (2, 3, 5)]
    assert [[match.position for match in found] for found in nearest] == [[0], [4], []]
    assert content.scores(content.of_texts(["AMELIE"], None)).round(4).tolist() == [0, 0, 0, 1, 1, 0]


def test_a_columns_units_change_nothing():
    features = np.random.default_rng(0).normal(size=(50, 20)).astype(np.float32)
    rescaled = features * np.logspace(-3, 3, 20, dtype=np.float32)
    first, second = (Content(Nodes(list(map(str, range(50))), features=one)) for one in (features, rescaled))
    np.testing.assert_allclose(first.rows.numbers, second.rows.numbers, atol=1e-4)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_planted_duplicates_come_first_from_a_few_of_the_pairs(is_sparse):
    rng = np.random.default_rng(0)
    features = rng.random((600, 2000)) < 0.01 if is_sparse else rng.normal(size=(600, 32))
    features = features.astype(np.float32)
    features[590:] = features[:10] * (rng.random(features[:10].shape) < 0.9 if is_sparse else 1.02)
    graph = bibliography(features=features, names=None)
    found = find_duplicates(graph, "paper", 10)
    assert sorted((one.first, one.second) for one in found) == [(row, 590 + row) for row in range(10)]
    assert all(one.shared_features for one in found)
    assert len(candidate_pairs(Content(graph.nodes["paper"]))[0]) < 20 * 600


def test_nodes_with_another_topics_features_are_the_outliers():
    features = (np.eye(4)[TOPICS].repeat(8, axis=1) * (np.random.default_rng(0).random((600, 32)) < 0.6)).astype("f4")
    features[:12] = features[101:113]
    outliers = Outliers(bibliography(features=features), "paper")
    assert roc_auc_score(np.arange(600) < 12, np.nan_to_num(outliers.scores)) > 0.95
    worst = next(one for one in outliers.worst(20, [f"w{n // 8}-{n}" for n in range(32)]) if one.row < 12)
    assert {name[1] for name in worst.unusual_features + worst.missing_features} >= {str(TOPICS[worst.row + 101])}
    assert worst.row not in worst.neighbors


def test_clusters_are_described_by_what_sets_them_apart():
    attributes = {"year": Attribute.of("number", 2000 + 5 * TOPICS), "open": Attribute.of("boolean", [True] * 600)}
    first, *_, last = describe_clusters(bibliography(attributes=attributes), "paper", TOPICS)
    year, *others = first.traits
    assert (year.source, year.value, year.share) == ("year", "≤ 2005", 1) or year.value == "≤ 2000"
    assert any(one.kind == "linked" and one.value.startswith("Databases") and one.lift > 2 for one in others)
    assert "Graphics" in last.title
    assert all(one.source != "open" for one in first.traits)
    by_chance = describe_clusters(bibliography(), "paper", np.random.default_rng(0).integers(4, size=600))
    assert sum(len(one.traits) for one in by_chance) <= 8


@pytest.mark.parametrize("k", [2, 5, 12])
def test_k_is_the_number_of_groups(k):
    vectors = np.eye(16)[np.arange(600) % k] + np.random.default_rng(0).normal(0, 0.1, (600, 16))
    assert choose_k(vectors.astype(np.float32)) == k
    assert [choose_k(np.ones((count, 4), np.float32)) for count in (1, 3, 50)] == [1, 2, 2]


def test_nodes_in_no_clear_groups_get_an_overview_and_not_two_halves():
    vectors = np.random.default_rng(0).normal(size=(600, 16)) * np.linspace(2, 0.5, 16) ** 2
    assert 8 <= choose_k(vectors.astype(np.float32)) <= 16
