"""A table's rows as events, and the same graph however they arrive."""

import math
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from stencil_core import Graph, GraphError
from stencil_core.graph.extension import add_to
from stencil_core.graph.updating import update_graph
from stencil_core.linalg.hashing import hash_numbers
from stencil_tables import Transforms, parse_mapping, read_tables
from stencil_tables.extracts import extract
from stencil_tables.hashes import hash_texts, in_role
from stencil_tables.sources.connections import connect_to_file
from tests.stencil_tables.helpers import as_csv

HEADER = "id", "user", "item", "at"
PURCHASES = [(n, "u", "x", f"2024-03-{n:02}") for n in range(1, 31)]
COUNTED = "source: user, target: item, time: at, count_repeats: true, damp: log1p"
RELEASED = Path(__file__).parents[1] / "data/purchases-0.2.0"
"""What 0.2.0 made of the first ten `PURCHASES`, by `COUNTED`."""

SALES = "id,user,item,shop,paid,note\n1,u,x,s,5,gift\n2,u,y,s,7,\n3,v,x,t,0,gift\n"
TWO_ENTRIES = """tables:
  - {file: sales.csv.gz, source: user, target: item, id: id, attributes: [paid, note], where: {paid: {gt: 0}}}
  - {file: likes.csv, source: user, target: item, relation: likes}
  - {file: sales.csv.gz, source: user, target: shop}
"""


def weights_of(graph, relation=0):
    chosen = graph.relations[relation]
    sources, targets = graph.nodes[chosen.source_type].ids, graph.nodes[chosen.target_type].ids
    return {(sources[row], targets[column]): weight for (row, column), weight in chosen.matrix.todok().items()}


@pytest.fixture
def extended(read):
    def extended(graph, content, keys, transforms=Transforms()):  # noqa: B008
        return add_to(graph, read(content, keys, transforms=transforms, earlier=graph).graph)

    return extended


@pytest.fixture
def updated(read):
    def updated(graph, content, keys, transforms=Transforms()):  # noqa: B008
        reading = read(content, keys, transforms=transforms, earlier=graph, is_update=True)
        return update_graph(graph, reading.as_update())

    return updated


def test_entries_that_read_one_table_share_its_rows(read_all):
    graph = read_all(TWO_ENTRIES, {"sales.csv.gz": SALES, "likes.csv": "user,item\nu,x\n"}).graph
    (sales,) = (table for table in graph.events if table.name == "sales")
    assert [links.events.tolist() for links in sales.links] == [[0, 1], [0, 1, 2]]
    assert {name: column.tolist() for name, column in sales.columns.items()} == {
        "paid": [5, 7, 0],
        "note": ["gift", None, "gift"],
    }
    assert [(one.name, one.target_type) for one in graph.relations] == [
        ("to", "item"),
        ("likes", "item"),
        ("to", "shop"),
    ]


def test_bare_pairs_need_no_events(read):
    assert read("a,b,w\nu,x,2\n", "source: a, target: b, weight: w").graph.events == []


def test_tables_have_distinct_names_that_outlast_their_files():
    mapping = parse_mapping(
        """tables:
      - {file: in/orders.2023.csv, source: a, target: b}
      - {file: orders.2024.csv, source: a, target: b, time: placed}
      - {file: orders.2024.csv, source: a, target: c}
      - {file: orders.2024.csv, source: a, target: d, time: sent}
      - {file: shop.db, table: sales.lines, source: a, target: b}
      - {file: shop.db, query: SELECT 1, source: a, target: b}"""
    )
    names = [table.layout.name for table in mapping.tables]
    assert names == ["orders", "orders-2", "orders-2", "orders-3", "sales.lines", "a-b"]
    assert parse_mapping(mapping.to_dict()) == mapping


def test_a_database_gives_each_entry_its_rows_in_one_order(tmp_path):
    with sqlite3.connect(path := tmp_path / "shop.db") as connection:
        connection.executescript(
            """CREATE TABLE "all.sales" (user, item, shop, paid); CREATE INDEX by_item ON "all.sales" (item, user);
            INSERT INTO "all.sales" VALUES ('u', 'z', 's', 1), ('v', 'a', 't', 2);"""
        )
    connection.close()
    place = {"file": "shop.db", "table": "all.sales", "source": "user"}
    mapping = parse_mapping({"tables": [place | {"target": "item"}, place | {"target": "shop", "attributes": "paid"}]})
    with connect_to_file(path, "shop.db") as database:
        moved, copies = extract(mapping, {"shop.db": database}, tmp_path)
    for reading in read_tables(mapping, {"shop.db": path}), read_tables(parse_mapping(moved.to_dict()), copies):
        (sales,) = reading.graph.events
        assert (sales.name, sales.columns["paid"].tolist()) == ("all.sales", [1, 2])
        assert sales.links[0].source.tolist() == sales.links[1].source.tolist()


def test_a_row_has_one_key_in_any_format_and_order(read):
    keys = "source: a, target: b, weight: w, time: at, attributes: [paid, gift]"
    text = "a,b,w,at,paid,gift\n1,x,2.50,17.03.2024,3,yes\n2,x,1,18.03.2024,,no\n"
    days = [datetime(2024, 3, day, tzinfo=UTC) for day in (18, 17)]
    frame = {"a": [2.0, 1.0], "b": ["x", "x"], "w": [1, 2.5], "at": days, "paid": [None, 3], "gift": [False, True]}
    first, second = (read(content, keys).graph.events[0].keys.tolist() for content in (text, frame))
    assert first == second[::-1]
    assert len(set(first)) == 2


def test_rows_that_differ_in_any_value_differ_in_key(read):
    rows = ["1,2,3,4,5", "2,1,3,4,5", "1,2,4,3,5", "1,2,3,5,4", "1,2,3,4,", "1,2,5,4,3"]
    keys = "source: a, target: b, source_type: n, target_type: n, weight: w, time: at, attributes: c"
    assert len(set(read("\n".join(["a,b,w,at,c", *rows]), keys).graph.events[0].keys)) == len(rows)


def test_stored_keys_never_change(read):
    texts = pa.array(["skipped", "", "a", "a text of more than eight bytes", None])[1:]
    hashes = [*hash_texts(texts), *in_role(hash_numbers(np.array([1.5, np.nan])), "time")]
    row = read("a,b,w,at,c\nu,x,2,5,red\n", "source: a, target: b, weight: w, time: at, attributes: c")
    assert [*map(int, hashes), int(row.graph.events[0].keys[0])] == [
        0xE220A8397B1DCDAF,
        0x3E506E5796335AF0,
        0xB37B9609C91AE5A0,
        0,
        0x8ECD44CA47978F05,
        0,
        0x710B757F527D4D2E,
    ]


@pytest.mark.parametrize("keys", [COUNTED, f"{COUNTED}, id: id"], ids=["by values", "by id"])
@pytest.mark.parametrize("start", ["this release", "0.2.0"])
def test_thirty_purchases_weigh_the_same_however_they_arrive(read, extended, updated, keys, start):
    at_once = read(as_csv([HEADER, *PURCHASES]), keys).graph
    assert weights_of(at_once) == {("u", "x"): pytest.approx(math.log(31))}
    if start == "0.2.0":
        first, rest = Graph.load(RELEASED / "graph.npz"), PURCHASES[10:]
        transforms = Transforms.load(RELEASED / "transforms.npz")
    else:
        reading = read(as_csv([HEADER, PURCHASES[0]]), keys)
        first, transforms, rest = reading.graph, reading.transforms, PURCHASES[1:]
    by_extensions = by_updates = first
    for row in rest:
        by_extensions = extended(by_extensions, as_csv([HEADER, row]), keys, transforms)
        by_updates = updated(by_updates, as_csv([HEADER, row]), keys, transforms).graph
    for graph in by_extensions, by_updates:
        assert weights_of(graph) == pytest.approx(weights_of(at_once))
        assert graph.relations[0].times.tolist() == at_once.relations[0].times.tolist()
        for again in rest[3:5], PURCHASES:
            change = updated(graph, as_csv([HEADER, *again]), keys, transforms)
            assert weights_of(change.graph) == pytest.approx(weights_of(at_once))
            assert not any(map(len, change.reembedded.values()))


def test_an_update_replaces_the_weight_of_a_stated_pair(read, updated):
    keys = "source: a, target: b, weight: w, damp: log1p, split: {b: '|'}"
    graph = read("a,b,w\nu,x|y|z,5\n", keys).graph
    changed = updated(graph, "a,b,w\nu,x,9\nu,z,0\n", keys).graph
    assert weights_of(changed) == pytest.approx({("u", "x"): math.log(10), ("u", "y"): math.log(6)})


def test_an_update_replaces_the_row_of_its_key(read, updated):
    keys = "source: user, target: item, id: id, where: {paid: {gt: 0}}"
    graph = read(SALES + "4,v,y,t,1,\n", keys).graph
    changed = updated(graph, "id,user,item,paid\n1,u,z,5\n2,u,y,0\n", keys).graph
    assert weights_of(changed) == {("u", "z"): 1, ("v", "y"): 1}


def test_later_rows_may_lack_the_other_columns(read, extended):
    keys = "source: user, target: item, id: id, attributes: [paid, note]"
    graph = extended(read(SALES, keys).graph, "user,item,note\nv,y,7\n", keys)
    assert graph.events[0].columns["note"].tolist() == ["gift", None, "gift", "7"]
    assert "lacks the columns 'id', 'paid'" in graph.warnings[0]


def test_an_odd_cell_in_another_column_stops_nothing(read):
    rows = [("a", "b", "size"), *(("u", n, n) for n in range(9)), ("u", "x", "huge")]
    graph = read(as_csv(rows), "source: a, target: b, attributes: size").graph
    assert graph.events[0].columns["size"].kind == "text"
    assert "'size' is kept as text" in graph.warnings[0]


def tables_of(keys, *files):
    return "tables: [" + ", ".join(f"{{file: {file}, source: user, target: item, {keys}}}" for file in files) + "]"


def test_weights_are_damped_together_in_any_number_of_files(read_all):
    keys = "weight: count, damp: log1p, time: at"
    files = {"jan.csv": "user,item,count,at\nu,x,3,1\n", "feb.csv": "user,item,count,at\nu,x,3,2\n"}
    at_once = read_all(tables_of(keys, *files), files).graph
    first = read_all(tables_of(keys, "jan.csv"), {"jan.csv": files["jan.csv"]}).graph
    in_parts = add_to(first, read_all(tables_of(keys, "feb.csv"), {"feb.csv": files["feb.csv"]}, earlier=first).graph)
    for graph in at_once, at_once.as_of(2), in_parts:
        assert weights_of(graph) == {("u", "x"): pytest.approx(math.log(7))}


def test_a_new_table_does_not_replace_the_rows_of_one_that_comes_with_it(read_all):
    graph = read_all(tables_of("id: id", "web.csv"), {"web.csv": "id,user,item\n1,u,x\n"}).graph
    files = {"web.csv": "id,user,item\n2,u,y\n", "store.csv": "id,user,item\n1,v,x\n"}
    reading = read_all(tables_of("id: id", *files), files, transforms=Transforms(), earlier=graph, is_update=True)
    assert set(weights_of(update_graph(graph, reading.as_update()).graph)) == {("u", "x"), ("u", "y"), ("v", "x")}


def test_known_rows_under_a_name_that_could_mean_two_tables_are_refused(read_all, updated):
    files = {"web.csv": "user,item,at\nu,x,1\n", "store.csv": "user,item,at\nv,y,1\n"}
    graph = read_all(tables_of("time: at, count_repeats: true", *files), files).graph
    keys = "source: user, target: item, time: at, count_repeats: true"
    with pytest.raises(GraphError, match="has keys of rows in 'web'"):
        updated(graph, files["web.csv"], keys)
    assert weights_of(updated(graph, files["web.csv"], f"{keys}, table_name: web").graph) == weights_of(graph)
    assert weights_of(updated(graph, "user,item,at\nu,x,2\n", keys).graph)["u", "x"] == 2


def test_an_update_may_hold_only_cancelled_rows(read, updated):
    keys = "source: user, target: item, id: id, where: {paid: {gt: 0}}"
    changed = updated(read(SALES, keys).graph, "id,user,item,paid\n1,u,x,0\n", keys).graph
    assert weights_of(changed) == {("u", "y"): 1}


def test_a_renamed_file_keeps_the_kinds_of_its_columns(read, extended):
    keys = "source: user, target: item, attributes: note"
    graph = extended(read(SALES, keys, file="sales.csv").graph, "user,item,note\nv,y,7\n", keys)
    assert graph.events[0].columns["note"].tolist() == ["gift", None, "gift", "7"]


@pytest.mark.parametrize("loses_edges_first", [False, True])
def test_a_forgotten_id_leaves_the_rows_that_have_no_edge_of_it(read_all, loses_edges_first):
    mapping = """tables:
      - {file: sales.csv, source: user, target: item, weight: paid, attributes: buyer}
      - {file: sales.csv, source: item, target: shop}
    """
    sales = "user,item,shop,paid,buyer\nann,x,s,0,ann\nann,y,s,3,ann\nbob,y,t,1,bob\n"
    graph = read_all(mapping, {"sales.csv": sales}).graph
    if loses_edges_first:
        her_edges = {"source_type": "user", "target_type": "item", "source": ["ann"]}
        graph = update_graph(graph, {"remove": {"edges": [her_edges]}}).graph
    graph = update_graph(graph, {"remove": {"nodes": {"user": ["ann"]}}}).graph
    assert graph.events[0].columns["buyer"].tolist() == [None, None, "bob"]


def test_lines_that_are_sent_again_without_their_order_change_nothing(read_all):
    join = "join: {file: orders.csv, by: order, take: [user, at]}, time: at, weight: count"
    mapping = f"""tables:
      - {{file: lines.csv, source: order, target: item, {join}}}
      - {{file: lines.csv, source: user, target: item, {join}}}
    """
    lines = "order,item,count\na,x,2\n"
    first = read_all(mapping, {"orders.csv": "order,user,at\na,u,1\n", "lines.csv": lines})
    later = {"orders.csv": "order,user,at\nb,v,2\n", "lines.csv": lines + "b,y,1\n"}
    reading = read_all(mapping, later, transforms=first.transforms, earlier=first.graph, is_update=True)
    graph = update_graph(first.graph, reading.as_update()).graph
    assert weights_of(graph, 0) == {("a", "x"): 2, ("b", "y"): 1}
    assert weights_of(graph, 1) == {("u", "x"): 2, ("v", "y"): 1}
    assert any("leaves out 1 of its rows" in warning for warning in reading.graph.warnings)
