from dataclasses import replace

import numpy as np
import pytest

from stencil_core import Graph, Stencil, StencilError
from stencil_core.evaluation.link_probe import hide_links
from stencil_core.graph.example import example_job
from stencil_core.model.evaluation import evaluate, probed_nodes, warn_of
from stencil_core.propagation.random_walk import hops_of
from stencil_core.tuning import analysis as tuned
from tests.shops import edges

JOB = example_job(400)
GRAPH = Graph.from_dict(JOB["graph"])


def evaluated(graph, metapaths=JOB["metapaths"], preset="fast", **options):
    return evaluate(Stencil(metapaths, preset=preset, **options).fit(graph), graph)


def relabelled(labels):
    return replace(GRAPH, nodes=GRAPH.nodes | {"paper": replace(GRAPH.nodes["paper"], labels=labels)})


def test_with_labels_the_vectors_stand_beside_features_propagation_and_the_commonest_class():
    found = evaluated(GRAPH)
    assert (found.metric, found.baselines["commonest_class"]) == ("accuracy", 0.25)
    assert 0.6 < found.baselines["features"] < 0.9 < min(found.score, found.baselines["propagation"])
    assert not {"features", "commonest_class"} & set(found.not_ahead_of)


def test_shuffled_labels_give_chance_and_a_warning():
    found = evaluated(relabelled(np.random.default_rng(0).permutation(GRAPH.nodes["paper"].labels).tolist()))
    assert found.score == pytest.approx(0.25, abs=0.07)
    assert "'commonest_class' (25.0%)" in warn_of(found)[0]


def test_a_score_on_lists_of_labels_says_that_one_guess_is_counted():
    found = evaluated(relabelled([[label, f"tag{n % 7}"] for n, label in enumerate(GRAPH.nodes["paper"].labels)]))
    assert found.metric == "precision@1"
    assert found.score > 0.8


@pytest.mark.parametrize("graph", [GRAPH, GRAPH.without_labels()], ids=["labels", "links"])
def test_the_baselines_are_the_same_whatever_the_jobs_settings(graph):
    found = []
    for options in {}, {"dimensions": 8}, {"seed": 1}, {"preset": "paper", "steps": 2}:
        probed = probed_nodes(graph.nodes["paper"])
        model = Stencil(JOB["metapaths"], **{"preset": "fast"} | options).fit(graph, baselines=probed)
        found.append(evaluate(model, graph, probed=probed).baselines)
    assert found[1:] == [pytest.approx(found[0])] * 3


def test_a_fit_with_no_settings_fills_in_the_baselines():
    probed = probed_nodes(GRAPH.nodes["paper"])
    Stencil(JOB["metapaths"], preset="fast").fit(GRAPH, baselines=probed)
    assert set(probed.vectors) == {"features", "propagation"}


@pytest.mark.parametrize(
    ("preset", "options", "most"), [("fast", {}, 400), ("paper", {"steps": 5}, 400), ("fast", {}, 300)]
)
def test_with_no_labels_held_out_links_are_found(preset, options, most, monkeypatch):
    monkeypatch.setattr(tuned, "REFITTED_NODES", most)
    found = evaluated(GRAPH.without_labels(), preset=preset, **options)
    assert (found.metric, set(found.baselines)) == ("auc", {"features", "propagation", "popular", "random"})
    assert found.score > 0.58 > found.baselines["popular"]


@pytest.mark.parametrize("other", ["n", "tag"])
def test_random_links_give_chance_even_where_a_second_relation_repeats_them(other):
    pairs = np.random.default_rng(0).integers(500, size=(4000, 2)).tolist()
    blocks = [
        edges("n", other, pairs, relation="a"),
        edges(other, "n", [pair[::-1] for pair in pairs[1:]], relation="b"),
    ]
    found = evaluated(Graph.from_dict({"edges": blocks}), ["n-[a]-n" if other == "n" else "n-[a]-tag-[a]-n"])
    assert found.score == pytest.approx(0.5, abs=0.04)
    assert "random" in found.not_ahead_of


def test_hidden_links_are_gone_and_nothing_else():
    rest, hidden = hide_links(GRAPH, hops_of(GRAPH, "paper"), np.random.default_rng(0))
    assert sum(len(links.starts) for links in hidden) > 100
    papers_degrees = sum(relation.matrix.sum(axis=1) for relation in rest.relations)
    for before, after, links in zip(GRAPH.relations, rest.relations, hidden, strict=True):
        starts, ends = (before.matrix - after.matrix).nonzero()
        has_other_links = (papers_degrees[starts] > 0) & (after.matrix.sum(axis=0)[ends] > 0)
        assert has_other_links.mean() > 0.9
        assert np.array_equal([starts[has_other_links], ends[has_other_links]], [links.starts, links.ends])


def test_a_graph_with_too_few_links_cannot_be_evaluated():
    with pytest.raises(StencilError, match="Too few links"):
        evaluated(Graph.from_dict(example_job(24)["graph"]).without_labels())
