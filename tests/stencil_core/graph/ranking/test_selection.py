from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from stencil_core import Graph
from stencil_core.errors import MetapathError
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.ranking import choose_metapaths, rank_metapaths
from stencil_core.graph.relations import Relation
from stencil_core.tuning.ranking import MOST_CHOSEN, MOST_COARSE
from tests.stencil_core.graphs import edges, graph_of, library
from tests.stencil_core.helpers import refused

COUNT = 600
ROWS = np.arange(COUNT)
CLASSES = ROWS % 3
NOISE = np.random.default_rng(0).normal(size=(COUNT, 40)).astype(np.float32)
FEATURES = NOISE + 1.5 * NOISE[CLASSES]
WORDS = sparse.csr_array((FEATURES > 2).astype(np.float32))
ABSENT = -1


def within_classes(seed):
    return np.random.default_rng(seed).integers(30, size=COUNT) * 3 + CLASSES


def at_random(groups, seed=100):
    return np.random.default_rng(seed).integers(groups, size=COUNT)


def items(features=FEATURES, **groupings):
    """Items, each in one group of every grouping."""
    nodes, relations = {"item": Nodes(list(map(str, ROWS)), features=features)}, []
    for kind, groups in groupings.items():
        rows = np.flatnonzero(groups != ABSENT)
        nodes[kind] = Nodes(list(map(str, range(groups.max() + 1))))
        matrix = sparse.coo_array((np.ones(len(rows)), (rows, groups[rows])), shape=(COUNT, len(nodes[kind])))
        relations.append(Relation("item", "in", kind, matrix.tocsr()))
    return Graph(nodes, relations)


def verdicts(graph):
    """The groupings that are chosen, and the reason for each."""
    ranked = {entry.metapath.split("-")[1]: entry for entry in rank_metapaths(graph, "item")}
    return {kind for kind in ranked if ranked[kind].chosen}, {kind: entry.reason for kind, entry in ranked.items()}


@pytest.mark.parametrize(
    "features",
    [FEATURES, WORDS, FEATURES * np.logspace(-6, 9, 40, dtype=np.float32)],
    ids=["numbers", "words", "any units"],
)
def test_features_tell_a_real_view_from_random_ones(features):
    chosen, reasons = verdicts(items(features, fine=at_random(90), coarse=at_random(3, 101), real=within_classes(1)))
    assert chosen == {"real"}
    assert "with the features" in reasons["real"]
    assert all("no more alike than random nodes" in reasons[kind] for kind in ("fine", "coarse"))


@pytest.mark.parametrize(
    "features",
    [
        None,
        NOISE,
        np.ones((COUNT, 2), dtype=np.float32),
        sparse.eye_array(COUNT, format="csr", dtype=np.float32),
        sparse.csr_array((COUNT, 2**31 - 1), dtype=np.float32),
    ],
    ids=["none", "noise", "constant", "one-hot", "empty"],
)
def test_views_judge_each_other_where_features_cannot(features):
    chosen, reasons = verdicts(items(features, junk=at_random(90), real=within_classes(1), region=CLASSES))
    assert chosen == {"real", "region"}
    assert "features" not in reasons["real"]


def test_the_features_of_another_type_can_judge():
    graph = items(None, real=within_classes(1), junk=at_random(90), profile=ROWS)
    graph.nodes["profile"] = replace(graph.nodes["profile"], features=FEATURES)
    assert verdicts(graph)[0] == {"real"}


def test_a_groups_own_features_do_not_vouch_for_it():
    graph = items(NOISE, clerk=at_random(3), real=within_classes(1), region=CLASSES)
    graph.nodes["clerk"] = replace(graph.nodes["clerk"], features=FEATURES[:3])
    assert verdicts(graph)[0] == {"real", "region"}


def test_two_views_that_disagree_are_both_kept():
    chosen, reasons = verdicts(items(None, first=at_random(90), second=at_random(90, 101)))
    assert chosen == {"first", "second"}
    assert "kept unchecked" in reasons["first"]


def test_of_near_twins_one_is_chosen():
    copy = np.where(ROWS % 50 == 0, at_random(3), CLASSES)
    chosen, reasons = verdicts(items(region=CLASSES, copy=copy, real=within_classes(1)))
    (kept,), (dropped,) = chosen - {"real"}, {"region", "copy"} - chosen
    assert "real" in chosen
    assert f"much as 'item-{kept}-item'" in reasons[dropped]


def test_coarse_views_are_limited():
    halves = {f"half{number}": (number == CLASSES).astype(int) for number in range(3)}
    chosen, reasons = verdicts(items(real=within_classes(1), **halves))
    (dropped,) = set(halves) - chosen
    assert "real" in chosen
    assert len(chosen) == 1 + MOST_COARSE
    assert "swamp" in reasons[dropped]


@pytest.mark.parametrize(("groups", "reason"), [(CLASSES, "coarse"), (within_classes(2), "much less alike")])
def test_a_weak_view_is_left_out(groups, reason):
    weak = np.where(at_random(100) < 70, at_random(groups.max() + 1, 101), groups)
    chosen, reasons = verdicts(items(real=within_classes(1), weak=weak))
    assert chosen == {"real"}
    assert reason in reasons["weak"]


def test_the_chosen_are_limited_and_come_first():
    ranked = rank_metapaths(items(**{f"real{seed}": within_classes(seed) for seed in range(7)}), "item")
    assert [entry.chosen for entry in ranked] == [True] * MOST_CHOSEN + [False] * 2
    assert [entry.score for entry in ranked] == sorted((entry.score for entry in ranked), reverse=True)
    assert f"At most {MOST_CHOSEN}" in ranked[-1].reason


def test_hubs_and_views_of_few_or_no_nodes_are_left_out():
    rare = np.where(ROWS < 6, CLASSES, ABSENT)
    chosen, reasons = verdicts(items(None, hub=ROWS * 0, rare=rare, serial=ROWS, real=within_classes(1)))
    assert chosen == {"real"}
    assert "all nodes alike" in reasons["hub"]
    assert "Only 6 of 600" in reasons["rare"]
    assert "no two" in reasons["serial"]


def test_a_view_is_kept_for_nodes_that_no_other_covers():
    first, second, third = (np.where((ROWS < 400) == (seed < 3), within_classes(seed), ABSENT) for seed in (1, 2, 3))
    chosen, reasons = verdicts(items(None, first=first, second=second, third=third))
    assert chosen == {"first", "second", "third"}
    assert "no better metapath covers" in reasons["third"]


def test_isolated_nodes_lower_only_the_coverage():
    (entry,) = rank_metapaths(items(real=np.where(ROWS < 60, CLASSES, ABSENT)), "item")
    assert (entry.chosen, entry.extent.coverage) == (True, 0.1)


def test_labels_make_no_difference():
    graph = items(real=within_classes(1), junk=at_random(90))
    before = rank_metapaths(graph, "item")
    graph.nodes["item"] = replace(graph.nodes["item"], labels=list(map(str, at_random(90))))
    assert rank_metapaths(graph, "item") == before


@pytest.mark.parametrize("target", ["paper", "author", "venue"])
def test_every_type_of_a_tiny_graph_gets_a_choice(target):
    assert choose_metapaths(library(), target)
    assert all(0 <= entry.score <= 1 for entry in rank_metapaths(library(), target))


def test_two_nodes_and_a_hub_are_enough():
    graph = graph_of(edges("paper", "author", [(0, 0), (1, 0)]), paper={"ids": [0, 1], "features": [[1], [2]]})
    assert choose_metapaths(graph, "paper") == ["paper-author-paper"]


@pytest.mark.parametrize("pairs", [[(0, 0)], [(0, 0), (1, 1)]])
def test_a_target_whose_nodes_share_nothing_stands_alone(pairs):
    ranked = rank_metapaths(graph_of(edges("paper", "author", pairs)), "paper")
    assert [(entry.metapath, entry.chosen) for entry in ranked] == [
        ("paper alone", True),
        ("paper-author-paper", False),
    ]


def test_an_unknown_target_is_refused():
    with refused(MetapathError, "'film' is not a node type"):
        rank_metapaths(library(), "film")
