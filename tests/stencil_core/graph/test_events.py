"""Events are kept, and relations follow from them however the rows arrive."""

import io
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest

from stencil_core import Graph, GraphError, StencilError
from stencil_core.archive import read_archive
from stencil_core.graph.assembly import assemble
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.events import EventLinks, EventTable
from stencil_core.graph.extension import add_to, extend_graph
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import EdgeType
from stencil_core.graph.updating import update_graph, with_layers
from stencil_core.graph.updating.update import Removal, Update
from tests.stencil_core.graphs import edges, graph_of

BOUGHT, BOUGHT_FROM = EdgeType("customer", "to", "product"), EdgeType("customer", "to", "seller")


class Sale(NamedTuple):
    key: int
    customer: str
    product: str
    seller: str
    time: float
    quantity: float


def random_sales(count, seed=0):
    rng = np.random.default_rng(seed)
    return [
        Sale(key, f"c{rng.integers(4)}", f"p{rng.integers(3)}", f"s{rng.integers(3)}", key, rng.integers(1, 4))
        for key in range(1, count + 1)
    ]


def shop(sales, name="sales"):
    """As a table's reader gives it."""
    ids = {kind: sorted({getattr(sale, kind) for sale in sales}) for kind in ("customer", "product", "seller")}
    rows = {kind: np.array([ids[kind].index(getattr(sale, kind)) for sale in sales]) for kind in ids}
    events, quantities = np.arange(len(sales)), np.array([sale.quantity for sale in sales], dtype=float)
    table = EventTable(
        name,
        len(sales),
        [
            EventLinks(BOUGHT, events, rows["customer"], rows["product"], quantities, "log1p"),
            EventLinks(BOUGHT_FROM, events, rows["customer"], rows["seller"]),
        ],
        times=np.array([sale.time for sale in sales], dtype=float),
        keys=np.array([sale.key for sale in sales], dtype=np.uint64),
        columns={"note": Attribute.of("text", [f"note {sale.key}" for sale in sales])},
    )
    return assemble({kind: Nodes(listed) for kind, listed in ids.items()}, [table])


def edges_of(graph):
    """Each edge's weight and time, by its relation and ids."""
    found = {}
    for relation in graph.relations:
        sources, targets, weights, times = relation.edges()
        for place, (source, target) in enumerate(zip(sources, targets, strict=True)):
            ids = graph.nodes[relation.source_type].ids[source], graph.nodes[relation.target_type].ids[target]
            found[relation.name, *ids] = round(weights[place], 9), None if times is None else times[place]
    return found


def reopened(graph, access="copy"):
    file = io.BytesIO()
    graph.save(file)
    return Graph.load(file, access=access)


def as_update(graph):
    return Update(graph, [], Removal())


SALES = random_sales(30)


def test_a_pairs_weights_are_summed_and_then_damped():
    sales = [Sale(key, "c", "p", "s", key, 1) for key in range(1, 31)]
    assert edges_of(shop(sales)) == {("to", "c", "p"): (round(np.log(31), 9), 30), ("to", "c", "s"): (1, 30)}


@pytest.mark.parametrize("as_layer", [lambda graph: graph, as_update], ids=["extensions", "updates"])
def test_the_same_rows_give_the_same_graph_at_once_or_in_parts(as_layer):
    parts = [reopened(shop([sale], name=f"day{sale.key}")) for sale in SALES]
    whole = with_layers(parts[0], list(map(as_layer, parts[1:])))
    assert edges_of(whole) == edges_of(shop(SALES))
    (table,) = reopened(whole).events
    assert table.columns["note"].tolist() == [f"note {sale.key}" for sale in SALES]


def test_rows_that_are_sent_again_change_nothing_by_an_update_and_count_twice_by_an_extension():
    graph = shop(SALES)
    change = update_graph(graph, as_update(shop(SALES[3:20])))
    assert edges_of(change.graph) == edges_of(graph)
    assert not any(len(rows) for rows in change.reembedded.values())
    assert edges_of(add_to(graph, shop(SALES[3:20]))) == edges_of(shop(SALES + SALES[3:20]))


def test_an_update_moves_a_known_event_in_every_relation():
    mended = SALES[0]._replace(customer="c9", quantity=7)
    change = update_graph(shop(SALES), as_update(shop([mended])))
    assert edges_of(change.graph) == edges_of(shop([mended, *SALES[1:]]))
    assert [change.graph.nodes["customer"].ids[row] for row in change.reembedded["customer"]] == [SALES[0].customer]


def test_a_graph_with_only_relations_has_an_event_for_each_edge_and_is_not_damped_twice():
    earlier = shop(SALES[:20])
    earlier = reopened(Graph(earlier.nodes, earlier.relations))
    assert [table.count for table in earlier.event_tables()] == [one.matrix.nnz for one in earlier.relations]
    assert edges_of(add_to(earlier, shop(SALES[20:]))) == edges_of(shop(SALES))
    assert edges_of(update_graph(earlier, as_update(shop(SALES[20:]))).graph) == edges_of(shop(SALES))
    assert edges_of(update_graph(earlier, as_update(shop(SALES))).graph) == edges_of(shop(SALES))


@pytest.mark.parametrize("moment", [1, 12, 12.5, "1970-01-01T00:00:12Z", 99])
def test_a_graph_as_of_a_moment_is_that_of_its_rows_until_then(moment):
    seconds = 12 if isinstance(moment, str) else moment
    assert edges_of(shop(SALES).as_of(moment)) == edges_of(shop([sale for sale in SALES if sale.time <= seconds]))


@pytest.mark.parametrize("keep_nodes", [False, True])
def test_a_node_that_came_later_is_gone_or_has_no_edges(keep_nodes):
    graph = shop(SALES)
    graph.nodes["customer"] = replace(graph.nodes["customer"], times=np.array([0, np.nan, 50, 0]))
    earlier = reopened(graph).as_of(40, keep_nodes=keep_nodes)
    assert edges_of(earlier) == edges_of(shop([sale for sale in SALES if sale.customer != "c2"]))
    assert ("c2" in earlier.nodes["customer"].ids) == keep_nodes


def test_what_is_no_moment_is_refused():
    with pytest.raises(GraphError, match="'yesterday' is not a date or a time"):
        shop(SALES).as_of("yesterday")


def test_an_event_is_held_out_whole():
    graph = shop(SALES)
    rest = graph.without_events(graph.relations[0], np.array([0, 1]), np.array([2, 0]))
    kept = [sale for sale in SALES if (sale.customer, sale.product) not in {("c0", "p2"), ("c1", "p0")}]
    assert len(kept) < len(SALES)
    assert edges_of(rest) == edges_of(shop(kept))


def test_a_forgotten_node_leaves_nothing_in_the_columns_of_its_events():
    graph = update_graph(shop(SALES), {"remove": {"nodes": {"seller": ["s1"], "customer": ["c0"]}}}).graph
    notes = reopened(graph).events[0].columns["note"]
    expected = [None if sale.seller == "s1" else f"note {sale.key}" for sale in SALES if sale.customer != "c0"]
    assert notes.tolist() == expected
    assert set(notes.values.distinct) == set(expected)
    assert edges_of(graph.as_of(99)) == {
        edge: values for edge, values in edges_of(shop(SALES)).items() if not {"s1", "c0"} & set(edge)
    }


def test_a_json_edge_is_an_event_if_it_has_a_time_and_is_otherwise_replaced():
    def rating(weight, **time):
        return edges("user", "item", [("a", "x")], weights=[weight], **time)

    graph = graph_of(rating(2, times=[1]))
    for block, expected in [(rating(3, times=[1]), 3), (rating(3, times=[5]), 5), (rating(3), 3)]:
        updated = update_graph(graph, {"graph": {"edges": [block]}}).graph
        assert updated.relations[0].matrix.data.tolist() == [expected]
    assert edges_of(graph_of(rating(2, times=[1]), rating(3, times=[5])).as_of(4)) == {("to", "a", "x"): (2, 1)}


def test_weights_of_one_are_summed_too():
    block = edges("user", "item", [("a", "x")], weights=[1])
    extended = extend_graph(reopened(graph_of(block)), {"edges": [block]})
    assert edges_of(extended) == edges_of(graph_of(block, block)) == {("to", "a", "x"): (2, None)}


def test_an_edge_that_is_given_both_ways_keeps_its_weight_when_it_is_derived_again():
    forward = edges("user", "item", [("a", "x"), ("b", "x")], weights=[2, 3], times=[1, 9])
    backward = edges("item", "user", [("x", "a")], weights=[2])
    assert edges_of(graph_of(forward, backward).as_of(5)) == {("to", "a", "x"): (2, 1)}


@pytest.mark.parametrize(
    "damage",
    [
        {"source": np.full(30, 4)},
        {"events": np.full(30, -1)},
        {"target": np.zeros(29, dtype=int)},
        {"weights": np.full(30, np.nan)},
        {"damp": "sqrt"},
        {"edge_type": EdgeType("customer", "to", "nothing")},
    ],
)
def test_a_file_whose_events_do_not_fit_is_refused(damage):
    graph = shop(SALES)
    graph.events[0].links[0] = replace(graph.events[0].links[0], **damage)
    with pytest.raises(StencilError, match="damaged"):
        reopened(graph)


def test_the_stored_keys_of_events_are_those_of_format_4():
    file = io.BytesIO()
    shop(SALES).save(file)
    header, arrays = read_archive(file, "graph", 4)
    (table,) = header["events"]
    assert set(table) == {"name", "count", "links", "columns"}
    assert table["links"][0] == {"type": ["customer", "to", "product"], "damp": "log1p", "is_mirror": False}
    of_links = {f"events0.links0.{part}" for part in ("events", "source", "target", "weights")}
    assert {"events0.times", "events0.keys", "events0.columns.0", *of_links} < set(arrays)
