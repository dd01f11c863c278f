"""The update that turns one reading of some tables into another."""

import io
import random

import pytest

from stencil_core import Graph
from stencil_core.errors import SchemaError
from stencil_core.graph.updating import update_graph
from stencil_core.graph.updating.difference import difference
from stencil_core.graph.updating.update import Update
from tests.changes import Library, whole_contents
from tests.stencil_tables.helpers import as_csv

MAPPING = """tables:
  - {file: users.csv, type: user, id: id, name: name, label: {spend: number}, time: joined, links: town,
     features: [{age: number}, {town: category}], attributes: [{age: number}, {tags: list}], split: {tags: "|"}}
  - {file: items.csv, type: item, id: id, label: aisle}
  - {file: likes.csv, source: user, target: item, relation: likes, weight: stars}
  - {file: visits.csv, source: user, target: item, relation: saw, time: at, count_repeats: true, damp: log1p}
  - {file: sales.csv, source: user, target: item, relation: bought, id: id, weight: paid, attributes: [{note: text}]}
  - {file: sales.csv, source: user, target: shop}
"""
DAYS = ["", "2024-03-01", "2024-03-02"]
USERS = [f"u{number}" for number in range(9)]
ITEMS = [f"i{number}" for number in range(7)]
CHOICES = {
    "users.csv": {
        "id": USERS,
        "name": ["", "Ann", "Bo"],
        "spend": ["", 1, 2.5],
        "joined": DAYS,
        "town": ["", "a", "b", "c"],
        "age": ["", 20, 30],
        "tags": ["", "x", "x|y"],
    },
    "items.csv": {"id": ITEMS, "aisle": ["", "tea", "jam"]},
    "likes.csv": {"user": USERS, "item": ITEMS, "stars": [0, 1, 2]},
    "visits.csv": {"user": USERS[:3], "item": ITEMS[:2], "at": DAYS},  # so few, that rows repeat
    "sales.csv": {
        "id": ["", *range(20)],
        "user": USERS,
        "item": ITEMS,
        "shop": ["", "s", "t"],
        "paid": [0, 5, 7],
        "note": ["", "gift", "late"],
    },
}


def random_tables(seed):
    """Ever new states of the tables, each with some rows added, changed, deleted and moved."""
    chance = random.Random(seed)

    def new_row(name):
        return [chance.choice(values) for values in CHOICES[name].values()]

    tables = {name: [new_row(name) for _ in range(12)] for name in CHOICES}
    while True:
        yield {name: as_csv([list(CHOICES[name]), *rows]) for name, rows in tables.items()}
        for name in chance.sample(list(tables), chance.randint(1, 4)):
            rows = tables[name]
            chance.shuffle(rows)
            rows[: chance.randint(0, 2)] = [new_row(name) for _ in range(chance.randint(0, 3))]
            column = chance.randrange(len(CHOICES[name]))
            rows[-1][column] = new_row(name)[column]


def applied(old, new):
    file = io.BytesIO()
    difference(old, new).save(file)
    file.seek(0)
    update = Update.load(file)
    return old if update.is_empty else update_graph(old, update).graph


@pytest.mark.parametrize("seed", range(6))
def test_the_difference_gives_the_new_graph(read_all, seed):
    states = random_tables(seed)
    first = read_all(MAPPING, next(states))
    graph = first.graph
    for _ in range(8):
        fresh = read_all(MAPPING, next(states), transforms=first.transforms).graph
        graph = applied(graph, fresh)
        assert whole_contents(graph) == whole_contents(fresh)
        assert difference(graph, fresh).is_empty


@pytest.mark.parametrize("seed", range(3))
def test_graphs_from_json_have_a_difference_too(seed):
    library = Library(seed)
    graph = Graph.from_dict(library.graph())
    for _ in range(6):
        library.update()
        fresh = Graph.from_dict(library.graph())
        graph = applied(graph, fresh)
        assert whole_contents(graph) == whole_contents(fresh)


def test_a_difference_holds_only_what_has_changed(read):
    keys = "source: user, target: item, time: at, count_repeats: true"
    rows = "user,item,at\nu,x,1\nu,x,1\nv,x,2\nv,y,3\nw,y,4\nw,x,5\n"
    old = read(rows, keys).graph
    update = difference(old, read(rows.replace("u,x,1\n", "", 1).replace("w,x,5\n", ""), keys).graph)
    assert {kind: nodes.ids for kind, nodes in update.graph.nodes.items()} == {"user": ["u"], "item": ["x"]}
    assert [table.count for table in update.graph.events] == [1]
    assert update_graph(old, update).edges == (0, 1, 1)


FORMS = ["", ", weight: n", ", weight: n, damp: log1p", ", time: n", ", attributes: [n]", ", attributes: [{n: text}]"]


@pytest.mark.parametrize("before", FORMS)
def test_a_table_may_be_mapped_in_another_way(read, before):
    old = read("a,b,n\nu,x,1\nu,x,2\nv,y,3\nu,y,1\n", f"source: a, target: b{before}").graph
    block = {"source_type": "a", "target_type": "b", "source": ["v"], "target": ["x"], "times": [9]}
    for earlier in old, update_graph(old, {"graph": {"edges": [block]}}).graph:
        for after in FORMS:
            new = read("a,b,n\nu,x,1\nu,x,2\nv,y,4\n", f"source: a, target: b{after}").graph
            assert whole_contents(applied(earlier, new)) == whole_contents(new)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("links: [g, n]", "node types 'n' are new or gone"),
        ("links: {in: {type: g, columns: g}}", "relations"),
        ("links: g, features: [{n: number}]", "feature columns"),
        ("links: g, attributes: [{n: text}]", "have text in 'n', and had numbers"),
    ],
)
def test_what_no_update_can_change_is_named(read, keys, cause):
    rows = "id,g,n\nu,x,1\nv,x,2\n"
    old = read(rows, "type: a, id: id, links: g, attributes: [n]").graph
    with pytest.raises(SchemaError, match=cause):
        difference(old, read(rows, f"type: a, id: id, {keys}").graph)
