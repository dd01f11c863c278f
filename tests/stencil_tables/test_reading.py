import io
import json

import pytest

from stencil_core.graph.graph import Graph
from stencil_tables import TableError

UNTIDY = "Plays\na,b,w\nu,x,1\n\n,x,1\nu,y,\nu,z,0\na,b,w\nu,x,2\nv,x,3\n"


def test_every_row_is_accounted_for(read):
    assert json.loads(json.dumps(read(UNTIDY, "source: a, target: b, weight: w").counts)) == [
        {
            "file": "t.csv",
            "relation": "a-[to]->b",
            "rows_above_header": 1,
            "empty_rows": 1,
            "repeated_headers": 1,
            "rows": 6,
            "rows_without_id": 1,
            "rows_without_weight": 1,
            "zero_weights": 1,
            "repeated_edges": 1,
            "edges": 2,
        }
    ]


def test_what_was_skipped_is_warned_of_with_its_row(read):
    assert read(UNTIDY, "source: a, target: b, weight: w").graph.warnings == [
        "'t.csv': skipped 1 row above the header.",
        "'t.csv': skipped 1 repeat of the header (at row 8).",
        "'t.csv': skipped 1 row with an empty id (at row 5).",
        "'t.csv': skipped 1 row with no weight (at row 6).",
        "'t.csv': left out 1 edge of weight 0 (at row 7).",
        "'t.csv': merged 1 repeated edge.",
    ]


@pytest.mark.parametrize(
    ("text", "keys", "warning"),
    [
        ("id,g\n1,x\n,y\n,z\n", "", "skipped 2 rows with an empty id (first at row 3)"),
        ("id,g\n1,x\n", "label: G", "the label 'G' is also a link or a feature, so scores will be too high"),
        ("id,g\n1,x\nTotal,\n", "", "row 3 became the node 'Total'; remove it if it sums up the others"),
    ],
)
def test_a_doubtful_node_table_is_warned_of(read, text, keys, warning):
    assert read(text, f"type: n, id: id, links: g, {keys}").graph.warnings == [f"'t.csv': {warning}."]


def test_files_and_the_mapping_are_matched(read_all):
    mapping, text = "tables: [{file: edges.csv, source: a, target: b}]", "a,b\n1,2\n"
    warnings = read_all(mapping, {"edges.csv": text, "notes.txt": ""}).graph.warnings
    assert warnings == ["'notes.txt' is not in the mapping, and was not read."]
    with pytest.raises(TableError, match=r"'edges\.csv', which was not given\. Did you mean 'edge\.csv'"):
        read_all(mapping, {"edge.csv": text})


def test_a_graph_needs_edges(refusal):
    assert "Give a node table 'links'" in refusal("id\n1\n", "type: n, id: id")


def test_the_graph_can_be_stored(read):
    text = "id,name,size,g,tag\n1,J\0,5,x|y,t\n2,,,,t\n"
    graph = read(text, "type: n, id: id, name: name, features: size, label: g, links: tag, split: {g: '|'}").graph
    file = io.BytesIO()
    graph.save(file)
    file.seek(0)
    nodes = Graph.load(file).nodes["n"]
    assert (nodes.names, nodes.labels) == (["J\ufffd", None], [["x", "y"], None])
