import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from stencil_core import Graph, GraphError
from tests.stencil_core.graphs import contents, edges, graph_of, weights_of
from tests.stencil_core.helpers import json_values, refused, written

NAN, INFINITY = float("nan"), float("inf")
CSR = {"indptr": [0, 1, 2], "indices": [0, 2], "values": [1, 2], "width": 3}
WRITTEN = edges("paper", "author", [("p1", "ann"), ("p2", "ann")])

ids = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1, max_size=3)
pairs = st.lists(st.tuples(st.sampled_from("abcd") | ids, st.sampled_from("abc")), min_size=1, max_size=8)


def read(paper=None, **block):
    return graph_of(WRITTEN | block, paper={"ids": ["p1", "p2"], **(paper or {})})


@pytest.mark.parametrize(
    ("paper", "parts"),
    [
        ({"ids": ["p1", "p2", "p1"]}, [".ids repeats the id 'p1'", "at 0 and 2", "once"]),
        ({"ids": [7, "7"]}, [".ids repeats the id '7'"]),
        ({"ids": ["p1", "p\0"]}, [".ids[1]", "NUL", "Remove"]),
        ({"ids": ["p1", "\ud800"]}, [".ids[1]", "surrogate"]),
        ({"ids": ["p1", ""]}, [".ids[1] is empty"]),
        ({"ids": ["p1", 1.5]}, [".ids[1] is 1.5", "text or an integer"]),
        ({"ids": ["p1", None]}, [".ids[1] is null"]),
        ({"ids": "p1"}, [".ids must be a list"]),
        ({"ids": None, "labels": ["a"]}, ["gives labels but no ids"]),
        ({"lables": []}, ["unknown key 'lables'", "Did you mean 'labels'?"]),
        ({"labels": ["a"]}, [".labels has length 1", "ids has length 2"]),
        ({"labels": ["a", "\0"]}, [".labels[1]", "NUL"]),
        ({"names": ["a", "b", "c"]}, [".names has length 3", "ids has length 2"]),
        ({"names": ["\0", "b"]}, [".names[0]", "NUL"]),
        ({"features": [[1]]}, [".features has length 1", "ids has length 2"]),
        ({"features": [[1, 2], [3]]}, [".features is ragged", "row 1", "same width"]),
        ({"features": [[], []]}, [".features has no columns"]),
        ({"features": [1, 2]}, [".features[0] must be a list"]),
        ({"features": [[1], ["2"]]}, [".features[1][0] is '2'", "finite number"]),
        ({"features": [[1], [NAN]]}, [".features[1][0] is nan", "finite number"]),
        ({"features": [[-INFINITY], [1]]}, [".features[0][0] is -inf"]),
        ({"features": [[1], [1e39]]}, [".features[1][0]", "3.4e38"]),
        ({"features": [[1], [10**400]]}, [".features[1][0]", "3.4e38"]),
        ({"features": np.array([[1], [NAN]])}, [".features[1][0] is nan"]),
        ({"features": np.array([[1], [INFINITY]], dtype=np.float16)}, [".features[1][0] is inf"]),
        ({"features": sparse.csr_array([[1], [NAN]])}, [".features", "nan"]),
        ({"features": CSR | {"indptr": [0, 2]}}, [".features.indptr has length 2", "3 entries"]),
        ({"features": CSR | {"indptr": [1, 1, 2]}}, [".features.indptr runs from 1"]),
        ({"features": CSR | {"indptr": [0, 1, 1]}}, [".features.indptr", "from 0 to 2"]),
        ({"features": CSR | {"indptr": [0, 3, 2]}}, [".features.indptr[2]", "never fall"]),
        ({"features": CSR | {"indices": [0, 3]}}, [".features.indices[1] is 3", "0 to 2"]),
        ({"features": CSR | {"indices": [-1, 0]}}, [".features.indices[0] is -1"]),
        ({"features": CSR | {"indices": [0, 0.5]}}, [".features.indices[1]", "integer"]),
        ({"features": CSR | {"indices": [0, 2**64]}}, [".features.indices[1]", "integer"]),
        ({"features": CSR | {"values": [1]}}, [".features.values has length 1", "indices has length 2"]),
        ({"features": CSR | {"values": [1, NAN]}}, [".features.values[1] is nan"]),
        ({"features": CSR | {"width": 0}}, [".features.width is 0"]),
        ({"features": CSR | {"width": None}}, [".features lacks the key 'width'"]),
    ],
)
def test_bad_nodes_are_refused_with_cause_and_place(paper, parts):
    with refused(GraphError, "graph.nodes.paper", *parts):
        read(paper)


@pytest.mark.parametrize(
    ("block", "parts"),
    [
        ({"source": ["p1", "p9"]}, [".source[1] is 'p9'", "ids of 'paper'", "Add it"]),
        ({"target_type": "paper"}, [".target[0] is 'ann'", "ids of 'paper'"]),
        ({"target": ["ann"]}, [".target has length 1", "source has length 2"]),
        ({"target": ["ann", "b\0"]}, [".target[1]", "NUL"]),
        ({"target": None}, ["lacks the key 'target'"]),
        ({"relation": "\0"}, [".relation", "NUL"]),
        ({"source_type": "\0"}, [".source_type", "NUL"]),
        ({"weight": [1, 1]}, ["unknown key 'weight'", "Did you mean 'weights'?"]),
        ({"weights": [1]}, [".weights has length 1", "source has length 2"]),
        ({"weights": [1, -2]}, [".weights[1] is negative", "0 or more"]),
        ({"weights": [NAN, 1]}, [".weights[0] is nan"]),
        ({"weights": [1, INFINITY]}, [".weights[1] is inf"]),
        ({"weights": [1, None]}, [".weights[1] is null"]),
    ],
)
def test_bad_edges_are_refused_with_cause_and_place(block, parts):
    with refused(GraphError, "graph.edges[0]", *parts):
        read(**block)


@pytest.mark.parametrize(
    ("value", "part"),
    [
        ({}, "graph is empty"),
        ({"nodes": {"paper": {"ids": ["p1"]}}}, "graph is empty"),
        ({"edges": [edges("a", "b", [])]}, "graph is empty"),
        ({"edges": [WRITTEN | {"weights": [0, 0]}]}, "weight above 0"),
        ([], "graph must be an object"),
        ({"links": []}, "graph has the unknown key 'links'"),
        ({"nodes": []}, "graph.nodes must be an object"),
        ({"nodes": {"a\0": {}}}, "node type in graph.nodes holds a NUL"),
        ({"edges": WRITTEN}, "graph.edges must be a list"),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(value, part):
    with refused(GraphError, part):
        Graph.from_dict(value)


@pytest.mark.parametrize(
    "block", [{"source": ["p1", "x" * 9999]}, {"x" * 9999: 1}, {"weights": [1, [0] * 9999]}, {"target": "x" * 9999}]
)
def test_a_long_value_is_not_echoed(block):
    with pytest.raises(GraphError, match=r"^.{,400}$"):
        read(**block)


def test_ids_are_kept_exactly():
    odd = ["007", "7", "NA", "a/b", " 7", "null", "É"]
    graph = graph_of(edges("paper", "author", [(node, "ann") for node in odd]))
    assert graph.nodes["paper"].ids == odd


def test_an_integer_means_its_decimal_text():
    assert graph_of(edges("paper", "author", [(7, 1), ("7", 2)])).nodes["paper"].ids == ["7"]


def test_ids_are_scoped_by_type():
    assert graph_of(edges("paper", "author", [("x", "x")])).node_count == 2


def test_a_type_with_no_ids_gets_its_nodes_from_the_edges():
    assert read().nodes["author"].ids == ["ann"]


def test_isolated_nodes_are_kept_in_their_listed_order():
    assert read({"ids": ["p2", "alone", "p1"]}).nodes["paper"].ids == ["p2", "alone", "p1"]


def test_names_need_not_be_unique():
    assert read({"names": ["Same", "Same"]}).nodes["paper"].names == ["Same", "Same"]


@pytest.mark.parametrize("features", [CSR, np.array([[1, 0, 0], [0, 0, 2]]), sparse.coo_matrix([[1, 0, 0], [0, 0, 2]])])
def test_every_form_of_features_reads_as_the_same_rows(features):
    assert contents(read({"features": features})) == contents(read({"features": [[1, 0, 0], [0, 0, 2]]}))


@st.composite
def bodies(draw):
    links = draw(pairs)
    papers = list(dict.fromkeys(source for source, _ in links))

    def each(values, count):
        return st.lists(values, min_size=count, max_size=count)

    rows = draw(each(each(st.floats(-8, 8, width=32), 2), len(papers)))
    paper = {
        "ids": papers,
        "names": draw(each(st.none() | ids, len(papers))),
        "labels": draw(each(st.none() | ids, len(papers))),
        "features": draw(st.sampled_from([None, rows, sparse.csr_array(np.array(rows))])),
    }
    block = edges("paper", "author", links, relation=draw(ids), weights=draw(each(st.integers(1, 9), len(links))))
    return {"nodes": {"paper": paper}, "edges": [block]}


@given(bodies())
def test_the_graph_holds_each_pairs_summed_weight(body):
    (block,), expected = body["edges"], {}
    for *pair, weight in zip(block["source"], block["target"], block["weights"], strict=True):
        expected[*pair] = expected.get(tuple(pair), 0) + weight
    graph = Graph.from_dict(body)
    assert weights_of(graph, graph.relations[0]) == expected


@given(bodies())
def test_a_saved_graph_loads_the_same(body):
    graph = Graph.from_dict(body)
    loaded = Graph.load(written(graph.save))
    assert (contents(loaded), loaded.warnings) == (contents(graph), graph.warnings)
    assert [nodes.ids for nodes in loaded.nodes.values()] == [nodes.ids for nodes in graph.nodes.values()]


@given(pairs, st.data())
def test_the_order_repeats_and_blocks_of_edges_do_not_matter(links, data):
    shuffled = data.draw(st.permutations(links + links[::2]))
    graph = graph_of(edges("paper", "author", shuffled[:2]), edges("paper", "author", shuffled[2:]))
    assert contents(graph) == contents(graph_of(edges("paper", "author", links)))


@given(pairs, st.data())
def test_the_direction_of_unnamed_edges_does_not_matter(links, data):
    ways = [data.draw(st.sampled_from([">", "<", "<>"])) for _ in links]
    forward = [link for link, way in zip(links, ways, strict=True) if ">" in way]
    backward = [link[::-1] for link, way in zip(links, ways, strict=True) if "<" in way]
    graph = graph_of(edges("paper", "author", forward), edges("author", "paper", backward))
    assert [weights_of(graph, relation) for relation in graph.relations] == [dict.fromkeys(links, 1)]


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


FULL = {
    "graph": {
        "nodes": {
            "paper": {"ids": ["p1", "p2"], "names": ["a", "b"], "labels": ["x", None], "features": CSR},
            "author": {"ids": ["ann"], "features": [[1, 2]]},
        },
        "edges": [WRITTEN | {"relation": "by", "weights": [1, 2]}],
    }
}


@settings(max_examples=400)
@given(st.sampled_from(list(places(FULL))[1:]), json_values)
def test_any_json_in_any_place_gives_a_graph_or_a_graph_error(path, value):
    parent = body = copy.deepcopy(FULL)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    try:
        graph = Graph.from_dict(body["graph"])
    except GraphError:
        return
    assert contents(Graph.load(written(graph.save))) == contents(graph)
