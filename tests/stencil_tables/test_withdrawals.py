"""What an update's tables take out of a graph, and what they must leave."""

import sqlite3
from contextlib import closing

import pytest

from stencil_core.graph.updating import update_graph
from stencil_tables import parse_mapping, read_tables
from stencil_tables.extracts import extract
from stencil_tables.sources.connections import connect_to_file
from tests.changes import whole_contents

HEADER = "id,user,item,at,n,state\n"
ROWS = HEADER + "1,u,x,2024-03-01,1,ok\n2,u,y,2024-03-02,2,ok\n3,v,x,2024-03-03,3,ok\n"
FORMS = ["", ", damp: log1p", ", id: id", ", time: at", ", attributes: [state]", ", time: at, attributes: [n, state]"]


def pairs_of(graph):
    return {key[1:] for key in whole_contents(graph) if key[0] == "to"}


@pytest.fixture
def updated(read):
    def updated(rows, keys, later_rows, later_keys=None):
        first = read(rows, keys)
        options = {"transforms": first.transforms, "earlier": first.graph, "is_update": True}
        first_mapping = parse_mapping(f"tables: [{{file: t.csv, {keys}}}]")
        later = read(later_rows, later_keys or keys, first_mapping=first_mapping, **options)
        return update_graph(first.graph, later.as_update()).graph

    return updated


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("row", ["1,u,x,2024-03-01,0,ok", "1,u,x,2024-03-01,1,void"])
def test_an_edge_goes_when_its_row_weighs_nothing_or_fails_the_filter(updated, form, row):
    keys = f"source: user, target: item, weight: n, where: {{state: ok}}{form}"
    assert pairs_of(updated(ROWS, keys, f"{HEADER}{row}\n")) == {("u", "y"), ("v", "x")}


@pytest.mark.parametrize("form", FORMS)
def test_a_filter_that_only_picks_the_rows_to_send_removes_nothing(updated, form):
    keys = f"source: user, target: item, weight: n{form}, where: {{state: ok"
    later_rows = ROWS.replace("3,ok", "3,void").replace("1,ok", "1,void")
    graph = updated(ROWS, keys + "}", later_rows, keys + ", at: {gt: 2024-03-01}}")
    assert pairs_of(graph) == {("u", "x"), ("u", "y")}


@pytest.mark.parametrize("row", ["9,u,x,2024-03-09,0,ok", "9,u,x,2024-03-09,1,void", "9,u,x,2024-03-01,-1,ok"])
def test_another_event_of_a_pair_withdraws_nothing(updated, row):
    keys = "source: user, target: item, weight: n, time: at, where: {state: ok}"
    graph = updated(ROWS, keys, f"{HEADER}{row}\n3,v,x,2024-03-03,3,ok\n")
    assert pairs_of(graph) == {("u", "x"), ("u", "y"), ("v", "x")}


def test_a_node_goes_when_its_row_fails_the_filter(updated):
    keys = "type: sale, id: id, links: item, where: {state: ok}"
    graph = updated(ROWS, keys, f"{HEADER}1,u,x,,1,void\n9,u,x,,1,void\n")
    assert list(graph.nodes["sale"].ids) == ["2", "3"]
    assert graph.warnings == ["'t.csv': 1 of the graph's nodes now fail its 'where', and were removed."]
    picked = updated(ROWS, keys, ROWS, keys.replace("ok}", "ok, id: {gt: 2}}"))
    assert list(picked.nodes["sale"].ids) == ["1", "2", "3"]


SHOP = """
CREATE TABLE users (id, age);
CREATE TABLE likes (user, item);
CREATE TABLE sales (id, user, item, at);
INSERT INTO users VALUES ('u', 20), ('v', 30), ('w', 40), ('z', 45), ('t', 50);
INSERT INTO likes VALUES ('u', 'x'), ('u', 'y'), ('v', 'x'), ('w', 'y'), ('guest', 'x');
INSERT INTO sales VALUES (1, 'u', 'x', 1), (2, 'u', 'x', 2), (3, 'v', 'y', 3), (4, 'v', 'x', 4);
"""
DELETIONS = """
DELETE FROM users WHERE id = 'w';
DELETE FROM likes WHERE user = 'w' OR item = 'y';
DELETE FROM sales WHERE id = 2;
"""
USERS = "{file: shop.db, table: users, type: user, id: id, features: [{age: number}]}"
LIKES = "{file: shop.db, table: likes, source: user, target: item, relation: likes}"
SALES = "{file: shop.db, table: sales, source: user, target: item, time: at}"


class Shop:
    def __init__(self, folder, entries, *, is_copied):
        self._folder = folder
        self._is_copied = is_copied
        self.run(SHOP)
        self._mapping, self.first = self.read(entries)

    def run(self, script):
        with closing(sqlite3.connect(self._folder / "shop.db")) as connection:
            connection.executescript(script)

    def read(self, entries, **options):
        mapping = parse_mapping(f"tables: [{', '.join(entries)}]")
        files = {mapping.files[0]: self._folder / "shop.db"}
        if self._is_copied:  # as the command does
            with connect_to_file(self._folder / "shop.db", "shop.db") as database:
                mapping, files = extract(mapping, {mapping.files[0]: database}, self._folder)
            mapping = parse_mapping(mapping.to_dict())
        return mapping, read_tables(mapping, files, **options)

    def updated(self, entries):
        options = {"transforms": self.first.transforms, "earlier": self.first.graph, "is_update": True}
        _, reading = self.read(entries, first_mapping=self._mapping, **options)
        return update_graph(self.first.graph, reading.as_update()).graph


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize("sales", [SALES, SALES.replace("time:", "id: id, time:")])
def test_rows_that_a_table_has_lost_go(tmp_path, sales, is_copied):
    entries = [USERS, LIKES, sales]
    shop = Shop(tmp_path, entries, is_copied=is_copied)
    assert whole_contents(shop.updated(entries)) == whole_contents(shop.first.graph)
    shop.run(DELETIONS)
    _, fresh = shop.read(entries, transforms=shop.first.transforms)
    graph = shop.updated(entries)
    assert whole_contents(graph) == whole_contents(fresh.graph)
    assert not any("not there" in warning for warning in graph.warnings)


def test_a_node_that_only_other_tables_name_stays(tmp_path):
    shop = Shop(tmp_path, [USERS, LIKES, SALES], is_copied=True)
    shop.run(DELETIONS)
    assert list(shop.updated([USERS]).nodes["user"].ids) == ["u", "v", "z", "t", "guest"]


def as_query(entry):
    table = entry.split("table: ")[1].split(",")[0]
    return entry.replace(f"table: {table}", f"query: SELECT * FROM {table}, table_name: {table}")


@pytest.mark.parametrize(
    ("first", "later", "script", "warning"),
    [
        (str, as_query, DELETIONS, None),
        (str, lambda entry: entry.replace("user, id:", "user, where: {age: {lt: 35}}, id:"), "", None),
        (as_query, as_query, DELETIONS, "it is a query"),
        (str, lambda entry: entry.replace("shop.db", "changes.db"), DELETIONS, "not known to be the table"),
        (str, str, "DELETE FROM users WHERE age > 25", "most of its rows"),
    ],
)
def test_rows_stay_where_a_source_may_give_only_some(tmp_path, first, later, script, warning):
    entries = [USERS, LIKES, SALES]
    shop = Shop(tmp_path, list(map(first, entries)), is_copied=True)
    shop.run(script)
    graph = shop.updated(list(map(later, entries)))
    assert whole_contents(graph) == whole_contents(shop.first.graph)
    kept = [text for text in graph.warnings if "They stay" in text]
    assert all(warning in text for text in kept)
    assert bool(kept) == bool(warning)
