"""Every input that is proposed, against loops over the rows that the graph was read from."""

from pathlib import Path

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.graph.moments import DAY, read_moment
from stencil_core.outcomes import History
from stencil_core.outcomes.candidates import candidate_aggregates, candidate_traits
from stencil_core.outcomes.inputs import Trait, inputs_as_of
from stencil_core.outcomes.sources import Schema
from tests.stencil_core.dated import at, history_of, rows_of, shop_rows

DAYS = 90


def mean(values):
    values = [value for value in values if not np.isnan(value)]
    return np.mean(values) if values else np.nan


def cell(row, column):
    value = row.get(column.name)
    if column.is_share:
        return float(value is None if column.marks_gaps else value == column.category)
    return np.nan if value is None else value


def plain_aggregate(aggregate, rows, day):
    known = sorted((row for row in rows if row["day"] <= day), key=lambda row: row["day"])
    inside = [row for row in known if row["day"] > day - aggregate.seconds / DAY][-aggregate.last :]
    if aggregate.column:
        values = [cell(row, aggregate.column) for row in inside]
        numbers = [value for value in values if not np.isnan(value)]
        return {
            "sum": sum(numbers),
            "mean": mean(numbers),
            "min": min(numbers, default=np.nan),
            "max": max(numbers, default=np.nan),
            "last": values[-1] if values else np.nan,
            "change": mean(numbers) - mean(cell(row, aggregate.column) for row in known),
        }[aggregate.statistic]
    days = sorted({row["day"] for row in inside})
    recency = (day - days[-1]) * DAY if days else np.nan
    gap = mean(np.diff(days)) * DAY
    wider = [row for row in known if row["day"] > day - 3 * aggregate.seconds / DAY]
    return {
        "count": len(inside),
        "occasions": len(days),
        "recency": recency,
        "tenure": (day - days[0]) * DAY if days else np.nan,
        "gap": gap,
        "lateness": recency / gap,
        "trend": len(inside) / len(wider) if wider else np.nan,
    }[aggregate.statistic]


class PlainShop:
    def __init__(self, rows):
        self.customers = {row["id"]: row for row in rows["customers"]}
        self.friends = {(row["first"], row["second"]) for row in rows["friends"]}
        orders = {row["id"]: row for row in rows["orders"]}
        aisles = {row["id"]: row["aisle"] for row in rows["products"]}
        lines = [
            row | {"customer": orders[row["order"]]["customer"], "aisle": aisles[row["product"]]}
            for row in rows["lines"]
        ]
        customers = [row | {"customer": row["id"]} for row in rows["customers"]]
        self.tables = {"order": rows["orders"], "lines": lines, "transfers": rows["transfers"], "customer": customers}

    def groups(self, source, customer, day):
        """The rows of each owner that answers for the customer."""
        rows = self.tables[source.route.table.name]
        if not source.route.keys:
            return [rows]
        if self.customers[customer]["day"] > day:
            return [] if source.neighbours else [[]]
        if source.partner:
            orders = [row for row in self.tables["order"] if row["customer"] == customer and row["day"] <= day]
            orders.sort(key=lambda row: row["day"])
            return [[row for row in rows if orders and row["store"] == orders[-1]["store"]]]

        if source.route.table.name == "customer" and source.is_own:
            pairs = [pair[::-1] if source.route.keys[0].is_reversed else pair for pair in self.friends]
            return [[row for row in rows if (row["id"], customer) in pairs]]

        owner = "customer"
        if source.route.table.name == "transfers":
            owner = "payer" if source.route.keys[0].is_reversed else "payee"
        if source.parents:
            region = self.customers[customer]["region"]
            return [[row for row in rows if self.customers[row[owner]]["region"] == region]]
        owners = [customer]
        if source.neighbours:
            pairs = [pair[::-1] if source.neighbours.is_reversed else pair for pair in self.friends]
            owners = [end for start, end in pairs if start == customer and self.customers[end]["day"] <= day]
        return [[row for row in rows if row[owner] == one] for one in owners]


@pytest.fixture(scope="module")
def small():
    rows = shop_rows(customers=30, days=DAYS, seed=1)
    history = history_of(rows)
    return rows, history, Schema(history, float(at(DAYS)))


def test_every_aggregate_agrees_with_a_loop_over_the_rows(small):
    rows, history, schema = small
    aggregates = candidate_aggregates(schema, "customer", 6 * DAY, with_context=True)
    rng = np.random.default_rng(0)
    customers = [f"c{number}" for number in rng.integers(30, size=25)]
    days = rng.integers(-3, DAYS + 10, 25)
    matrix = inputs_as_of(history, "customer", aggregates, rows_of(history, customers), at(days))

    shop = PlainShop(rows)
    sources = {one.source for one in aggregates}
    for customer, day, found in zip(customers, days, matrix, strict=True):
        groups = {source: shop.groups(source, customer, day) for source in sources}
        expected = [mean(plain_aggregate(one, group, day) for group in groups[one.source]) for one in aggregates]
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-6)

    own = sorted(source.route.table.name for source in sources if source.is_own)
    assert own == ["customer", "customer", "lines", "order", "transfers", "transfers"]
    assert all(any(getattr(source, way) for source in sources) for way in ("parents", "partner", "neighbours"))
    assert any(one.column and one.column.of for one in aggregates)
    assert any(shop.customers[customer]["day"] > day for customer, day in zip(customers, days, strict=True))


def test_an_input_does_not_depend_on_who_else_is_asked_about():
    rows = shop_rows(customers=30, days=DAYS)
    rows["orders"] = [row | {"amount": 11.77 + int(row["customer"][1:])} for row in rows["orders"]]
    history = history_of(rows)
    aggregates = candidate_aggregates(Schema(history, history.now), "customer", 10 * DAY)
    moments = np.full(30, history.now)
    together = inputs_as_of(history, "customer", aggregates, np.arange(30), moments)
    for row in 7, 18, 29:
        alone = inputs_as_of(history, "customer", aggregates, np.array([row]), moments[:1])
        np.testing.assert_allclose(alone[0], together[row], rtol=1e-6)


def test_traits_are_the_nodes_own_and_its_parents_once_it_exists(small):
    rows, history, schema = small
    traits = {one.column.name if one.column else one.kind: one for one in candidate_traits(schema, "customer")}
    assert set(traits) == {"age", "plan", "size"}  # and no feature, since those were scaled on all rows
    customer = rows["customers"][6]
    moments = at([customer["day"] - 1, customer["day"] + 4])
    chosen = [traits["age"], traits["plan"], traits["size"]]
    before, after = inputs_as_of(history, "customer", chosen, rows_of(history, ["c6", "c6"]), moments)
    assert np.isnan(before).all()
    assert after.tolist() == [4 * DAY, customer["plan"] == traits["plan"].column.category, 3]


def test_the_season_is_the_time_since_the_year_began(history):
    moments = np.array([read_moment(date, "") for date in ("1955-02-01", "2024-01-01", "2024-12-31")])
    seasons = inputs_as_of(history, "customer", [Trait((), "season")], np.zeros(3, np.intp), moments)
    assert (seasons[:, 0] / DAY).tolist() == [31, 0, 365]


def test_json_edges_with_times_are_rows_and_their_weights_a_column():
    rng = np.random.default_rng(0)
    users, items, days, weights = (rng.integers(1, high, 150).tolist() for high in (8, 4, 40, 9))
    edges = {"source": list(map(str, users)), "target": list(map(str, items)), "weights": weights, "times": at(days)}
    history = History(Graph.from_dict({"edges": [{"source_type": "user", "target_type": "item", **edges}]}))
    sources = candidate_aggregates(Schema(history, history.now), "user", 5 * DAY)
    # Which of two rows of one moment is the later is not defined.
    aggregates = [one for one in sources if one.source.is_own and not one.last and one.statistic != "last"]
    assert {one.column.name for one in aggregates if one.column} == {"weight"}

    matrix = inputs_as_of(history, "user", aggregates, np.arange(7), np.full(7, at(30)))
    for user, found in zip(history.graph.nodes["user"].ids, matrix, strict=True):
        rows = [{"day": days[n], "weight": weights[n]} for n in range(150) if str(users[n]) == user]
        np.testing.assert_allclose(found, [plain_aggregate(one, rows, 30) for one in aggregates], rtol=1e-5, atol=1e-6)


def test_a_graph_of_release_0_2_0_has_a_row_for_each_dated_edge():
    graph = Graph.load(Path(__file__).parents[2] / "data/purchases-0.2.0/graph.npz")
    relation = next(relation for relation in graph.relations if relation.times is not None)
    history, node_type = History(graph), relation.source_type
    moment = float(np.median(relation.times))
    count = next(
        one
        for one in candidate_aggregates(Schema(history, history.now), node_type, DAY)
        if one.source.route.keys[0].edge_type == relation.edge_type and one.statistic == "count" and one.seconds > 1e9
    )
    nodes = np.arange(len(graph.nodes[node_type]))
    found = inputs_as_of(history, node_type, [count], nodes, np.full(len(nodes), moment))
    expected = np.bincount(relation.edges().source[relation.times <= moment], minlength=len(nodes))
    assert found[:, 0].tolist() == expected.tolist()
