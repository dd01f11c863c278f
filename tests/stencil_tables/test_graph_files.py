import gzip

import networkx
import pandas as pd
import pytest

from stencil_tables import TableError, draft_mapping
from tests.stencil_tables.helpers import drafted_reading, edges_of, relations_of, sizes_of

FACTS = [
    (f"p{n}", relation, f"{tail}{n % 3}")
    for n in range(8)
    for relation, tail in (("born_in", "city"), ("works_at", "firm"))
]
SAVINGS = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig") + b"\r\n",
    lambda text: gzip.compress(text.encode()),
]


@pytest.fixture(params=SAVINGS, ids=["plain", "windows", "gzip"])
def graph_of(request, write):
    return lambda texts: drafted_reading(write({name: request.param(text) for name, text in texts.items()})).graph


def lines(form, rows):
    return "".join(form.format(*row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("facts.csv", "head,relation,tail\n" + lines("{},{},{}", FACTS)),
        ("facts.csv", "subject;predicate;object\n" + lines("{};{};{}", FACTS)),
        ("facts.csv", "tail,relation,head\n" + lines("{2},{1},{0}", FACTS)),
        ("train.txt", lines("{}\t{}\t{}", FACTS)),
        ("train.txt", lines("{0} {2} {1}", FACTS)),
        ("facts.nt", "# Facts\n" + lines("<http://x.org/{}> <http://x.org/ns#{}> _:{} .", FACTS)),
    ],
)
def test_triples_have_a_relation_for_each_name(graph_of, name, text):
    graph = graph_of({name: text})
    assert (sizes_of(graph), relations_of(graph)) == (
        {"entity": 14},
        {"entity born_in entity": 8, "entity works_at entity": 8},
    )
    assert len(set(graph.relations[0].matrix.nonzero()[0])) == 8  # from the people, and not to them


def test_literals_are_names_and_features(graph_of):
    label, age = "http://www.w3.org/2000/01/rdf-schema#label", "http://x.org/age"
    text = "".join(
        f'<x:{n}> <x:/knows> <x:{(n + 1) % 4}> .\n<x:{n}> <{label}> "Zo\\u00EB {n}"@en .\n'
        f'<x:{n}> <{age}> "{n}"^^<x:int> .\n'
        for n in range(4)
    )
    nodes = graph_of({"people.nt": text}).nodes["entity"]
    assert (nodes.ids[1], nodes.names[1], nodes.features[1].tolist()) == ("x:1", "Zoë 1", [1])


def test_a_line_that_is_no_triple_is_named(write):
    with pytest.raises(TableError, match="row 2: this is no triple"):
        draft_mapping(write({"t.nt": "<x:a> <x:b> <x:c> .\n<x:a> <x:b>\n"}))


NEO4J = {
    "films.csv": "filmId:ID,title,year:int,tags:string[],:LABEL\nf1,Up,2009,a;b,Film\nf2,Heat,1995,a,Film;Classic\n",
    "people.csv": "personId:ID,name,:LABEL\np1,Ann Lee,Person\np2,Bo Wu,Person\n",
    "roles.csv": ":START_ID,role,:END_ID,:TYPE\np1,Ellie,f1,ACTED_IN\np2,Neil,f2,ACTED_IN\np1,,f2,DIRECTED\n",
}
SPACES = {
    "a.csv": "id:ID(Film),title\n1,Up\n2,Heat\n",
    "b.csv": "id:ID(Person),name\n1,Ann Lee\n2,Bo Wu\n",
    "c.csv": ":START_ID(Person),:END_ID(Film),:TYPE\n1,1,ACTED_IN\n2,2,ACTED_IN\n1,2,DIRECTED\n",
}
HEADER_FILES = {
    "films-header.csv": "filmId:ID;title;:LABEL\n",
    "films-part1.csv": "f1;Up;Film\n",
    "films-part2.csv": "f2;Heat;Film\n",
    "people_header.csv": "personId:ID,name,:LABEL",
    "people.csv": "ann,Ann Lee,Person\nbo,Bo Wu,Person\n",
    "header.csv": ":START_ID,role,:END_ID,:TYPE\n",
    "roles.csv": "ann,Ellie,f1,ACTED_IN\nbo,Neil,f2,ACTED_IN\nann,,f2,DIRECTED\n",
}
RUN_TOGETHER = SPACES | {
    "b.csv": ":ID(Person),:ID(Person),name\naa,11,Ann Lee\naa,22,Bo Wu\n",
    "c.csv": ":START_ID(Person),:END_ID(Film),:TYPE\naa11,1,ACTED_IN\naa22,2,ACTED_IN\naa11,2,DIRECTED\n",
}
COMPOSITE = SPACES | {
    "b.csv": "team:ID(Person),number:ID(Person),name,:LABEL\na,11,Ann Lee,Person\na1,1,Bo Wu,Person\n",
    "c.csv": ":START_ID(Person),:START_ID(Person),:END_ID(Film),:TYPE\n"
    "a,11,1,ACTED_IN\na1,1,2,ACTED_IN\na,11,2,DIRECTED\n",
}
APOC = {
    "all.csv": "_id,_labels,name,title,_start,_end,_type\n0,:Film,,Up,,,\n1,:Film,,Heat,,,\n2,:Person,Ann Lee,,,,\n"
    "3,:Person,Bo Wu,,,,\n,,,,2,0,ACTED_IN\n,,,,3,1,ACTED_IN\n,,,,2,1,DIRECTED\n"
}
GREMLIN = {
    "v.csv": "~id,~label,title:String,name:String\n1,Film,Up,\n2,Film,Heat,\n3,Person,,Ann Lee\n4,Person,,Bo Wu\n",
    "e.csv": "~id,~from,~to,~label\n5,3,1,ACTED_IN\n6,4,2,ACTED_IN\n7,3,2,DIRECTED\n",
}


def films():
    graph = networkx.DiGraph()
    graph.add_nodes_from([(1, {"type": "Film", "title": "Up"}), (2, {"type": "Film", "title": "Heat"})])
    graph.add_nodes_from([("a", {"type": "Person", "name": "Ann Lee"}), ("b", {"type": "Person", "name": "Bo Wu"})])
    graph.add_edges_from([("a", 1), ("b", 2)], relation="ACTED_IN")
    graph.add_edge("a", 2, relation="DIRECTED")
    return graph


def assert_is_films(graph):
    assert {kind: nodes.names for kind, nodes in graph.nodes.items()} == {
        "Film": ["Up", "Heat"],
        "Person": ["Ann Lee", "Bo Wu"],
    }
    assert relations_of(graph) == {"Person ACTED_IN Film": 2, "Person DIRECTED Film": 1}


@pytest.mark.parametrize(
    "texts",
    [NEO4J, SPACES, APOC, GREMLIN, {"films.graphml": "\n".join(networkx.generate_graphml(films()))}],
    ids=["neo4j", "id spaces", "apoc", "gremlin", "graphml"],
)
def test_an_export_gives_its_types_and_relations(graph_of, texts):
    assert_is_films(graph_of(texts))


@pytest.mark.parametrize("texts", [HEADER_FILES, RUN_TOGETHER, COMPOSITE], ids=["headers", "run together", "composite"])
def test_neo4js_header_files_and_ids_of_several_columns_are_read(graph_of, texts):
    assert_is_films(graph_of(texts))


def test_a_header_file_needs_its_rows(write):
    with pytest.raises(TableError, match=r"'roles-header\.csv' is a header with no rows"):
        draft_mapping(write(NEO4J | {"roles-header.csv": ":START_ID,:END_ID\n"}))


def test_a_type_past_the_sample_is_found(write, monkeypatch):
    monkeypatch.setattr("stencil_tables.sources.text_samples.SAMPLED_ROWS", 3)
    assert_is_films(drafted_reading(write(GREMLIN)).graph)


def test_networkx_graphs_and_data_frames_stand_for_files():
    assert_is_films(drafted_reading({"films": films()}).graph)
    karate = drafted_reading({"karate": networkx.karate_club_graph()}, label="club")
    assert (len(edges_of(karate)), edges_of(karate)["0", "1"], karate.graph.nodes["node"].labels[0]) == (
        78,
        4,
        "Mr. Hi",
    )
    assert len(edges_of(drafted_reading({"grid": networkx.grid_2d_graph(3, 3)}))) == 12
    plays = pd.DataFrame({"user": [1, 1, 2, None], "artist": ["x", "y", "x", "y"]})
    assert set(edges_of(drafted_reading({"plays": plays}))) == {("1", "x"), ("1", "y"), ("2", "x")}


@pytest.mark.parametrize(
    "top",
    [
        "",
        "# Directed graph\n# Nodes: 9 Edges: 8\n# FromNodeId\tToNodeId\n",
        "% sym unweighted\n% 8 9 9\n",
        "source,target\n",
    ],
)
def test_a_plain_edge_list_is_one_type(graph_of, top):
    form = "{},{}" if "," in top else "{}\t{}" if "\t" in top else "{} {}"
    graph = graph_of({"web.edges": top + lines(form, [(n, n + 1) for n in range(8)])})
    assert (sizes_of(graph), graph.edge_count) == ({"node": 9}, 8)


def test_ratings_with_no_header_are_known_by_their_shape(graph_of):
    graph = graph_of(
        {"ratings.dat": lines("{}::{}::{}::{}", [(n % 4, 100 + n % 5, 1 + n % 5, 978301000 + n) for n in range(20)])}
    )
    assert (relations_of(graph), graph.relations[0].times.min()) == ({"user to item": 20}, 978301000)


def test_recbole_files_join_items_to_their_entities(graph_of):
    texts = {
        "m.inter": "user_id:token\titem_id:token\trating:float\n1\t1\t5\n1\t2\t3\n2\t2\t4\n",
        "m.item": 'item_id:token\tmovie_title:token_seq\tclass:token_seq\n1\t"Up" Again\tKids Comedy\n'
        "2\tHeat\tComedy\n",
        "m.link": "item_id:token\tentity_id:token\n1\tm.0a\n2\tm.0b\n",
        "m.kg": "head_id:token\trelation_id:token\ttail_id:token\nm.0a\tactor\tm.0z\n"
        "m.0b\tactor\tm.0z\nm.0a\tsequel\tm.0b\n",
    }
    graph = graph_of(texts)
    assert relations_of(graph) == {"user to item": 3, "item actor entity": 2, "item sequel item": 1}
    assert (graph.nodes["item"].names, graph.nodes["item"].features.shape) == (['"Up" Again', "Heat"], (2, 1))


PAIRS = [(n, (n * n + 1) % 11 + 1, n % 3 + 1) for n in range(1, 12) if (n * n + 1) % 11 + 1 != n]


@pytest.mark.parametrize(
    "texts",
    [
        {"g.edgelist": lines("{} {} {{'weight': {}}} ", PAIRS)},
        {"g.mtx": "%%MatrixMarket matrix coordinate real general\n%---\n11 11 10\n" + lines("{} {} {}", PAIRS)},
        {"out.g": "% asym posweighted\n" + lines("{} {} {} 1082040961", PAIRS)},
        {
            "nodes.csv": "Id,Label,timeset\n" + lines("{0},Name {0},", [(n,) for n in range(1, 12)]),
            "edges.csv": "Source,Target,Type,Id,Label,timeset,Weight\n" + lines("{0},{1},Undirected,{0},,,{2}", PAIRS),
        },
    ],
    ids=["networkx", "matrix market", "konect", "gephi"],
)
def test_each_programs_edge_list_gives_the_same_edges(graph_of, texts):
    graph = graph_of(texts)
    ((relation,), (nodes,)) = graph.relations, graph.nodes.values()
    found = {(int(nodes.ids[i]), int(nodes.ids[j]), weight) for (i, j), weight in relation.matrix.todok().items()}
    assert found == set(PAIRS)


def test_an_edge_list_may_have_times_or_two_sides(graph_of):
    (relation,) = graph_of({"g.txt": lines("{} {} 108204096{}", PAIRS)}).relations
    assert (set(relation.matrix.data), relation.times.min()) == ({1}, 1082040961)
    assert set(graph_of({"out.g": "% bip unweighted\n" + lines("{} {}", PAIRS)}).nodes) == {"left", "right"}


def test_a_drawings_marks_are_no_features_and_an_edge_needs_no_caption():
    drawn = networkx.path_graph(12)
    for node, data in drawn.nodes(data=True):
        data |= {"x": node, "y": -node, "r": node % 2, "g": 0, "b": 0, "labels": ":Odd" if node % 2 else ":Even"}
    networkx.set_edge_attributes(drawn, {(0, 1): "knows", (1, 2): "knows"}, "label")
    graph = drafted_reading({"g": drawn}).graph
    assert (sizes_of(graph), sum(relations_of(graph).values())) == ({"Even": 6, "Odd": 6}, 11)
    assert all(nodes.features is None and nodes.labels is None for nodes in graph.nodes.values())
