from itertools import combinations

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.evaluation.link_probe import hide_links
from stencil_core.evaluation.link_splits import LinkSplitter
from stencil_core.graph.assembly import assemble
from stencil_core.graph.events import EventLinks, EventTable
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeType
from stencil_core.propagation.random_walk import hops_of
from tests.shops import edges, shop

SIZES = {"customer": 150, "product": 200, "seller": 100}
PURCHASES = 1200


def purchases(is_timed):
    rng = np.random.default_rng(0)
    columns = {kind: rng.integers(size, size=PURCHASES) for kind, size in SIZES.items()}
    links = [
        EventLinks(EdgeType(one, "to", other), np.arange(PURCHASES), columns[one], columns[other])
        for one, other in combinations(SIZES, 2)
    ]
    table = EventTable("purchases", PURCHASES, links, times=rng.random(PURCHASES) if is_timed else None)
    return assemble({kind: Nodes(list(map(str, range(size)))) for kind, size in SIZES.items()}, [table], []), columns


def splits_of(graph, predict, seed=0):
    """The test, and two splits of what it leaves."""
    rng, hop = np.random.default_rng(seed), resolve_hop(graph, predict)
    test = LinkSplitter(graph, hop).evaluation_split(rng)
    training = LinkSplitter(test.graph, hop).training_splits(rng, with_new_items=True)
    return test, next(training), next(training)


def pairs_in(matrix):
    return set(zip(*(rows.tolist() for rows in matrix.nonzero()), strict=True))


def random_pairs(count, size, seed=0):
    return np.unique(np.random.default_rng(seed).integers(size, size=(count, 2)), axis=0).tolist()


@pytest.mark.parametrize("is_timed", [False, True])
def test_every_split_hides_whole_events(is_timed):
    graph, columns = purchases(is_timed)
    rows = list(zip(*(column.tolist() for column in columns.values()), strict=True))
    for split in splits_of(graph, "customer-product"):
        known = pairs_in(split.known.matrix)
        assert split.wanted.nnz > 100
        assert not known & pairs_in(split.wanted)
        left = [row for row in rows if row[:2] in known]
        assert pairs_in(split.graph.relations[1].matrix) <= {(customer, seller) for customer, _, seller in left}
        assert pairs_in(split.graph.relations[2].matrix) <= {(product, seller) for _, product, seller in left}


def test_with_times_the_test_cuts_every_relation_at_one_moment():
    rng = np.random.default_rng(0)
    pairs = {name: random_pairs(1500, 150, seed) for seed, name in enumerate(["item", "page"])}
    blocks = [edges("user", name, some, times=rng.random(len(some))) for name, some in pairs.items()]
    graph = Graph.from_dict({"edges": blocks})
    test, *_ = splits_of(graph, "user-item")
    bought = graph.relations[0]
    first_hidden = min(
        time for *pair, time in zip(*bought.matrix.nonzero(), bought.times, strict=True) if test.wanted[*pair]
    )
    assert 0.8 < max(relation.times.max() for relation in test.graph.relations) < first_hidden


def test_where_no_source_has_links_on_both_sides_of_a_moment_each_hides_its_own():
    pairs = random_pairs(1500, 150)
    graph = Graph.from_dict({"edges": [edges("order", "item", pairs, times=[order for order, _ in pairs])]})
    test, *_ = splits_of(graph, "order-item")
    assert test.held_out.startswith("the latest 15% of the links of")
    assert test.is_large_enough


def test_a_ranker_is_not_shown_the_view_just_before_a_hidden_purchase():
    pairs = random_pairs(1500, 150)
    times = np.random.default_rng(0).permutation(len(pairs)).astype(float)
    idle_views = random_pairs(1500, 150, seed=1)
    view_times = np.concatenate([times - 0.1, np.zeros(len(idle_views))])
    blocks = [
        edges("user", "item", pairs, relation="bought", times=times),
        edges("user", "item", pairs + idle_views, relation="viewed", times=view_times),
    ]
    for split in splits_of(Graph.from_dict({"edges": blocks}), "user-[bought]->item"):
        assert split.wanted.multiply(split.graph.relations[1].matrix).nnz < 0.1 * split.wanted.nnz


def test_a_relation_that_repeats_only_some_links_is_hidden_with_them():
    pairs = random_pairs(1500, 150)
    blocks = [edges("user", "item", pairs, relation="bought"), edges("user", "item", pairs[::4], relation="reviewed")]
    for split in splits_of(Graph.from_dict({"edges": blocks}), "user-[bought]->item"):
        assert pairs_in(split.graph.relations[1].matrix) < pairs_in(split.known.matrix)


def test_the_lines_of_an_order_are_hidden_with_the_links_that_they_restate():
    pairs = random_pairs(1500, 150)
    orders = [f"{user}/{number % 2}" for number, (user, _) in enumerate(pairs)]
    blocks = [
        edges("user", "item", pairs),
        edges("user", "order", {(user, order): None for (user, _), order in zip(pairs, orders, strict=True)}),
        edges("order", "line", [(order, line) for line, order in enumerate(orders)]),
        edges("line", "item", [(line, item) for line, (_, item) in enumerate(pairs)]),
    ]
    for split in splits_of(Graph.from_dict({"edges": blocks}), "user-item"):
        bought, ordered, lines, items = (relation.matrix for relation in split.graph.relations)
        assert pairs_in(ordered @ lines @ items) == pairs_in(bought)


def test_side_relations_that_restate_nothing_stay_whole():
    graph = Graph.from_dict(shop())
    for split in splits_of(graph, "user-item"):
        assert split.graph.relations[1:] == graph.relations[1:]


@pytest.mark.parametrize("seed", range(4))
def test_a_split_hides_links_from_both_ends_and_the_latest_first(seed):
    pairs = random_pairs(900, 80, seed)
    graph = Graph.from_dict({"edges": [edges("n", "n", pairs, times=np.random.default_rng(seed).random(len(pairs)))]})
    test, *training = splits_of(graph, "n-n", seed)
    assert (test.known.binary != test.known.binary.T).nnz == 0
    for split in training:
        assert (split.known.binary != split.known.binary.T).nnz == 0
        assert (split.known.binary + split.wanted + split.ignored != test.known.binary).nnz == 0

    test, *_ = splits_of(graph, "n-[to]->n", seed)
    times = np.zeros((80, 80))
    times[graph.relations[0].matrix.nonzero()] = graph.relations[0].times
    assert times[test.wanted.nonzero()].min() > times[test.known.matrix.nonzero()].max()


@pytest.mark.parametrize("is_timed", [False, True])
def test_the_vectors_hidden_links_go_by_whole_events(is_timed):
    graph, _ = purchases(is_timed)
    rest, hidden = hide_links(graph, hops_of(graph, "product"), np.random.default_rng(0))
    (table,) = rest.events
    assert {len(links) for links in table.links} == {table.count}
    assert table.count <= PURCHASES - len(hidden[0].starts) < PURCHASES - 50
    assert not rest.relations[0].matrix[hidden[0].ends, hidden[0].starts].any()
    if is_timed:
        assert table.count == np.count_nonzero(graph.events[0].times <= table.times.max())
