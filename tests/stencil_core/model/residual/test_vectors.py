"""What the residual adds to the head: all relations, degrees, directions and a node's own detail."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from stencil_core import Graph, Stencil
from stencil_core.analysis.neighbor_search import NeighborSearch
from stencil_core.features.kinds import ColumnKind
from stencil_core.graph.example import example_job
from stencil_core.graph.ranking import choose_metapaths
from tests.shops import edges

both_presets = pytest.mark.parametrize("options", [{"preset": "fast"}, {"steps": 10}], ids=["fast", "default"])


def embed(blocks, count, metapaths=None, features=None, **options):
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(count), "features": features}}, "edges": blocks})
    return Stencil(metapaths or choose_metapaths(graph, "n"), **options or {"preset": "fast"}).fit(graph).embed()


def accuracy(vectors, classes):
    return cross_val_score(LogisticRegression(C=100, max_iter=500), vectors, classes).mean()


@both_presets
def test_in_a_chain_the_next_node_is_nearer_than_the_far_end(options):
    a, b, _, d = embed([edges("n", "n", [(0, 1), (1, 2), (2, 3)])], 4, ["n-n"], **options)
    assert a @ b > max(-0.5, a @ d)


@both_presets
def test_senders_are_told_from_receivers(options):
    rng = np.random.default_rng(0)
    sources = rng.integers(300, size=6000) + 300 * (rng.random(6000) > 0.85)
    targets = rng.integers(300, size=6000) + 300 * (rng.random(6000) < 0.85)
    vectors = embed([edges("n", "n", zip(sources.tolist(), targets.tolist(), strict=True))], 600, **options)
    assert accuracy(vectors, np.arange(600) < 300) >= 0.95


def test_a_relation_that_no_metapath_walks_still_counts():
    classes, scores = np.arange(400) % 4, []
    for rng in map(np.random.default_rng, range(3)):
        blocks = [edges("n", f"kind{k}", [(n, int(rng.integers(40))) for n in range(400)]) for k in range(7)]
        blocks.append(edges("n", "shelf", [(n, n % 4 + 4 * int(rng.integers(2))) for n in range(400)]))
        scores.append(accuracy(embed(blocks, 400, ["n-kind0-n"]), classes))
    assert np.mean(scores) > 0.9


def test_neighbours_of_the_opposite_class_lift_weak_features():
    rng, classes = np.random.default_rng(0), np.arange(600) % 2
    features = rng.normal(size=(600, 20)) + 0.25 * classes[:, None]
    pairs = [(n, 2 * int(other) + 1 - n % 2) for n in range(600) for other in rng.integers(300, size=5)]
    assert (
        accuracy(features, classes)
        < 0.75
        < 0.9
        < accuracy(embed([edges("n", "n", pairs)], 600, None, features), classes)
    )


@both_presets
@pytest.mark.parametrize("are_links_clustered", [False, True])
def test_what_only_the_features_tell_is_kept(options, are_links_clustered):
    rng, classes = np.random.default_rng(0), np.arange(800) // 200
    features = rng.normal(size=(800, 32)) + 0.5 * rng.normal(size=(4, 32))[classes]
    features[:, :8] += 2 * np.eye(8)[np.arange(800) % 8]
    ends = 8 * rng.integers(100, size=(800, 4)) + (
        np.arange(800)[:, None] % 8 if are_links_clustered else rng.integers(8, size=(800, 4))
    )
    vectors = embed(
        [edges("n", "n", [(n, int(end)) for n in range(800) for end in ends[n]])], 800, ["n-n"], features, **options
    )
    assert accuracy(vectors, classes) > accuracy(features, classes) - 0.02
    if not are_links_clustered:
        ours, plain = (cross_val_score(KNeighborsClassifier(15), x, classes).mean() for x in (vectors, features))
        assert ours > plain - 0.03


@both_presets
@pytest.mark.parametrize("has_features", [True, False])
def test_the_order_of_the_rows_does_not_matter(options, has_features):
    rng, job = np.random.default_rng(0), example_job(200)
    metapaths, given = [*job["metapaths"], "paper-author-paper-venue-paper"], job["graph"]
    if not has_features:
        del given["nodes"]["paper"]["features"]

    def shuffled(columns, order):
        return {
            key: [value[row] for row in order] if isinstance(value, list) else value for key, value in columns.items()
        }

    order = rng.permutation(200)
    other = {
        "nodes": {"paper": shuffled(given["nodes"]["paper"], order)},
        "edges": [shuffled(block, rng.permutation(len(block["source"]))) for block in reversed(given["edges"])],
    }
    first, second = (Stencil(metapaths, **options).fit(Graph.from_dict(graph)).embed() for graph in (given, other))
    assert (first[order] * second).sum(axis=1).min() > 0.999


@pytest.mark.parametrize("has_features", [True, False])
def test_a_node_of_which_nothing_is_known_has_no_neighbours_and_is_none(has_features):
    given = example_job(60)["graph"]
    papers = given["nodes"]["paper"]
    blanks = [f"blank{number}" for number in range(100)]
    given["nodes"]["paper"] = {
        "ids": papers["ids"] + blanks,
        "features": papers["features"] + [[0] * 32] * 100 if has_features else None,
    }
    model = Stencil(["PAP"], preset="fast").fit(graph := Graph.from_dict(given))
    model.align(np.arange(60), model.embed()[:60, ::-1])
    of_blank, of_known = NeighborSearch(graph, {"paper": model.embed()}).neighbors(["blank0", "p0"], 59)
    assert (of_blank, {found.node for found in of_known}) == ([], set(papers["ids"][1:]))


@pytest.mark.parametrize("word_count", [0, 40])
def test_a_tables_one_number_does_not_lead_the_vectors(word_count):
    """Films of one director are about as long, so the links bear the number out."""
    rng = np.random.default_rng(0)
    directors = np.arange(400) // 4
    durations = 100 + 20 * rng.normal(size=100)[directors] + 5 * rng.normal(size=400)
    words = rng.random((400, word_count)) < 0.05
    words |= (directors[:, None] % 40 == np.arange(word_count)) & (rng.random((400, 1)) < 0.5)
    actors = rng.integers(30, size=400) + 30 * (directors % 5)
    blocks = [edges("n", kind, enumerate(ends.tolist())) for kind, ends in (("d", directors), ("a", actors))]
    graph = Graph.from_dict({"nodes": {"n": {"ids": range(400)}}, "edges": blocks})
    features = np.column_stack([durations, words]).astype(np.float32)
    kinds = np.array([ColumnKind.NUMBER] + [ColumnKind.CATEGORY] * word_count, dtype=np.int8)
    graph.nodes["n"] = replace(graph.nodes["n"], features=features, column_kinds=kinds)
    vectors = Stencil(["n-d-n", "n-a-n"], preset="fast").fit(graph).embed()
    explained = LinearRegression().fit(durations[:, None], vectors).predict(durations[:, None])
    assert explained.var(axis=0).sum() < 0.12 * vectors.var(axis=0).sum()
