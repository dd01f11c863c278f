import io
from dataclasses import replace

import pytest
from scipy import sparse

from stencil_core import Graph, GraphError
from stencil_core.graph.growth import read_addition
from stencil_core.graph.updating import Change, change_of, in_memory, update_graph, with_layers
from stencil_core.graph.updating.update import Update
from tests.changes import Library, contents


def stored(thing, load, **options):
    thing.save(file := io.BytesIO())
    return load(file, **options)


def block(source, target=None, **more):
    return {"source_type": "paper", "target_type": "author", "source": source, **more} | (
        {"target": target} if target else {}
    )


@pytest.mark.parametrize("seed", range(30))
def test_any_run_of_changes_gives_the_graph_of_the_final_data(seed):
    library, layers = Library(seed), []
    graph = Graph.from_dict(library.graph())
    if seed % 3 == 0:
        graph.nodes["paper"] = replace(papers := graph.nodes["paper"], features=sparse.csr_array(papers.features))
    first = stored(graph, Graph.load, access="lazy")
    for _ in range(8):
        if library.random.random() < 0.3:
            layers.append(stored(read_addition(graph, library.extension()["graph"]), Graph.load))
            graph = with_layers(graph, layers[-1:])
            continue
        request, changed = library.update()
        layers.append(stored(Update.read(graph, request), Update.load))
        change = update_graph(graph, request)
        for kind, nodes in change.graph.nodes.items():
            assert [graph.nodes[kind].ids[row] for row in change.kept[kind]] == nodes.ids[: len(change.kept[kind])]
            assert {nodes.ids[row] for row in change.to_embed(kind)} == changed & set(nodes.ids)
        graph = change.graph
    afresh = contents(Graph.from_dict(library.graph()))
    assert contents(graph) == contents(in_memory(with_layers(first, layers))) == afresh
    assert contents(stored(in_memory(with_layers(first, layers)), Graph.load)) == afresh


def test_an_edge_is_removed_from_either_end_with_its_time():
    graph = Graph.from_dict({"edges": [block(["p", "p", "q", "q"], ["a", "b", "a", "b"], times=[1, 2, 3, 4])]})
    backwards = {"source_type": "author", "target_type": "paper", "source": ["a", "z"], "target": ["q", "q"]}
    change = update_graph(graph, {"remove": {"edges": [backwards]}})
    assert change.graph.relations[0].times.tolist() == [1, 2, 4]
    assert change.graph.warnings == ["1 of the edges to remove were not there."]
    del backwards["target"]
    assert update_graph(graph, {"remove": {"edges": [backwards]}}).graph.relations[0].times.tolist() == [2, 4]


def test_a_node_is_retired_only_once_it_has_lost_most_of_its_edges():
    graph = Graph.from_dict({"edges": [block(list("pppqqq"), list("abcabc"))]})
    request = {"remove": {"edges": [block(list("ppq"), list("aba"))]}, "graph": {"edges": [block(["p"], ["d"])]}}
    assert update_graph(graph, request).retired == {"paper": ["p"], "author": ["a"]}
    same = update_graph(
        graph, {"remove": {"edges": [block(["p"])]}, "graph": {"edges": [block(list("ppp"), list("abc"))]}}
    )
    assert not any(map(len, [*same.reembedded.values(), *same.retired.values()]))


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "nothing to change"),
        ({"remove": {"nodes": {"paper": ["ghost"]}}}, "no 'paper' to remove with these ids: 'ghost'"),
        ({"remove": {"nodes": {"papers": ["p0"]}}}, "Did you mean 'paper'"),
        ({"remove": {"nodes": ["p0"]}}, "a list of ids for each type"),
        ({"remove": {"nodes": {"author": [f"a{n}" for n in range(6)]}}}, "would leave no 'author' nodes"),
        ({"remove": {"edges": [block(["p0"]) | {"target": None}]}}, "target is null"),
        ({"remove": {"edges": [block(["p0"], ["a0"], relation="read")]}}, "no relation"),
        ({"graph": {"nodes": {"paper": {"ids": ["p0"], "features": [[1]]}}}}, "given 1 feature columns, but have 4"),
        ({"graph": {"nodes": {"paper": {"ids": ["p0"], "attributes": {"year": ["old"]}}}}}, "'year' holds numbers"),
        ({"graph": {"nodes": {"paper": {"ids": ["p0"], "attributes": {"Year": [1]}}}}}, "'year', not 'Year'"),
        ({"graph": {"nodes": {"paper": {"ids": ["p0"], "labels": [1.5], "label_kind": "number"}}}}, "Give one kind"),
    ],
)
def test_a_bad_update_is_refused(request_, cause):
    with pytest.raises(GraphError, match=cause):
        update_graph(Graph.from_dict(Library(0).graph()), request_)


@pytest.mark.parametrize("seed", range(10))
def test_changes_that_are_joined_tell_which_nodes_stay_and_which_differ(seed):
    library = Library(seed)
    first = Graph.from_dict(library.graph())
    whole, touched, removed = Change.of_growth(first, first), set(), set()
    for _ in range(4):
        request, changed = library.update()
        whole = whole.followed_by(change_of(whole.graph, Update.read(whole.graph, request)))
        touched |= changed
        removed |= {node for ids in request["remove"]["nodes"].values() for node in ids}
    graph = in_memory(whole.graph)
    assert graph.edge_count == first.edge_count + whole.edges.added - whole.edges.removed
    before, after = contents(first), contents(graph)
    for kind, nodes in graph.nodes.items():
        staying = [node for node in first.nodes[kind].ids if node not in removed]
        assert [first.nodes[kind].ids[row] for row in whole.kept[kind]] == staying == list(nodes.ids)[: len(staying)]
        assert {nodes.ids[row] for row in whole.reembedded[kind]} == touched & set(staying)
        differing = {node for node in staying if before[kind, node] != after[kind, node]}
        assert differing <= {nodes.ids[row] for row in whole.changed(kind)}
