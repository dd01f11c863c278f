"""Graphs with many relations within one type, such as knowledge graphs."""

from io import BytesIO

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from stencil_core import Graph, Stencil
from stencil_core.graph.ranking import rank_metapaths
from stencil_core.model.extension import embed_new
from tests.shops import edges

PEOPLE = 240
CLASSES = np.arange(PEOPLE) % 2


def relation(name, pairs):
    return edges("n", "n", [(int(source), int(target)) for source, target in pairs]) | {"relation": name}


def graph_of(blocks, count):
    return Graph.from_dict({"nodes": {"n": {"ids": range(count)}}, "edges": blocks})


def opposed_tastes():
    """One class likes the first ten things and dislikes the other ten, and the other class the reverse."""
    rng = np.random.default_rng(0)
    people = np.arange(PEOPLE).repeat(3)
    liked, disliked = (PEOPLE + 10 * ((people + side) % 2) + rng.integers(10, size=len(people)) for side in (0, 1))
    return [
        relation("likes", zip(people, liked, strict=True)),
        relation("dislikes", zip(people, disliked, strict=True)),
        relation("knows", rng.integers(PEOPLE, size=(PEOPLE, 2))),
    ]


@pytest.mark.parametrize("options", [{"preset": "fast"}, {"steps": 3}], ids=["fast", "default"])
def test_relations_whose_sum_says_nothing_are_kept_apart(options):
    model = Stencil(["n-[knows]-n"], **options).fit(graph_of(opposed_tastes(), PEOPLE + 20))
    assert cross_val_score(LogisticRegression(C=100), model.embed()[:PEOPLE], CLASSES).mean() > 0.9


@pytest.mark.parametrize("name", ["likes", "knows"])
def test_a_new_node_is_embedded_from_its_subgraph_as_from_the_whole(name):
    blocks = opposed_tastes()
    count = PEOPLE + 20
    model = Stencil(["n-[knows]-n"], preset="fast").fit(graph_of(blocks, count))
    model.save(file := BytesIO())
    loaded = Stencil.load(BytesIO(file.getvalue()))
    grown = graph_of([*blocks, relation(name, [(count, PEOPLE), (count, 0)])], count + 1)
    extension = embed_new(loaded, grown, count, model.embed().__getitem__)
    np.testing.assert_allclose(extension.vectors, model.embed(grown)[count:], atol=1e-4)


@pytest.mark.parametrize("rare_count", [2, 4])
def test_rare_relations_that_agree_leave_most_of_the_weight_to_a_wide_one(rare_count):
    rng = np.random.default_rng(0)
    blocks = [relation("job", [(person, 600 + rng.integers(12)) for person in range(600)])]
    for number in range(rare_count):  # each within the same six families of five
        pairs = [(person, person - person % 5 + rng.integers(5)) for person in np.arange(30).repeat(2)]
        blocks.append(relation(f"kin{number}", pairs))
    metapaths = [f"n-[{block['relation']}]-n" for block in blocks]
    weights = Stencil(metapaths, preset="fast").fit(graph_of(blocks, 612)).metapath_weights
    assert weights["n-[job]-n"] > 0.6


def test_among_very_many_relations_the_largest_are_also_tried_out_and_back():
    rng = np.random.default_rng(0)
    blocks = [
        relation(name, [(person, PEOPLE + 8 * number + person % 8) for person in range(PEOPLE)])
        for number, name in enumerate(["born", "speaks"])
    ]
    blocks += [relation(f"minor{number}", rng.integers(PEOPLE, size=(4, 2))) for number in range(40)]
    tried = {ranked.metapath for ranked in rank_metapaths(graph_of(blocks, PEOPLE + 16), "n")}
    assert tried >= {"n-[born]-n", "n-[born]->n<-[born]-n", "n-[speaks]->n<-[speaks]-n"}
