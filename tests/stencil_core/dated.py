"""A small shop whose customers order at their own rates and then leave, as lists of rows and as a `History`."""

import csv
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from stencil_core.graph.moments import DAY
from stencil_core.outcomes import History, Outcome
from stencil_tables import parse_mapping, read_tables

START = datetime(2022, 1, 1, tzinfo=UTC).timestamp()
CHURN = {"table": "orders", "aggregate": "count", "within": "30 days", "is": {"eq": 0}}
SPEND = {"table": "orders", "aggregate": "sum", "column": "amount", "within": "30 days"}
_DATES = ("day", "last_order")


def at(day):
    return START + DAY * np.asarray(day, dtype=float)


def outcome(base=CHURN, **changes):
    return Outcome.read(base | changes)


def shop_rows(customers=200, days=360, seed=0):
    """Every `day` is whole, so rows tie and fall on the ends of windows."""
    rng = np.random.default_rng(seed)
    rows = {name: [] for name in ("customers", "orders", "lines", "transfers", "friends")}
    rows["regions"] = [{"id": f"r{number}", "size": number + 1} for number in range(4)]
    rows["products"] = [{"id": f"p{number}", "aisle": "abc"[number % 3]} for number in range(9)]
    for number in range(customers):
        plan, joined = rng.choice(["free", "paid"]), int(rng.integers(days // 2))
        rows["customers"].append({"id": f"c{number}", "day": joined, "plan": plan, "region": f"r{number % 4}"})
        left = min(days, joined + 1 + int(rng.exponential(days * (2 if plan == "paid" else 0.4))))
        count = rng.poisson((left - joined) * rng.gamma(2, 0.03))
        for day in rng.integers(joined, left + 1, count).tolist():
            store = number % 5 if rng.random() < 0.8 else rng.integers(5)
            _add_order(rows, rng, customer=f"c{number}", store=f"s{store}", day=day)
    for _ in range(2 * customers):
        payer, payee, first, second = (rows["customers"][one] for one in rng.choice(customers, 4, replace=False))
        day = int(rng.integers(max(payer["day"], payee["day"]), days + 1))
        rows["transfers"].append({"payer": payer["id"], "payee": payee["id"], "day": day, "sum": rng.integers(1, 50)})
        rows["friends"].append({"first": first["id"], "second": second["id"]})
    return rows


def _add_order(rows, rng, **order):
    order["id"] = f"o{len(rows['orders'])}"
    order["amount"] = None if rng.random() < 0.1 else round(rng.lognormal(3, 0.5), 2)
    order["channel"] = rng.choice(["web", "phone", "shop"])
    rows["orders"].append(order)
    for product in rng.choice(9, rng.integers(3), replace=False):
        line = {"order": order["id"], "product": f"p{product}", "day": order["day"], "units": rng.integers(1, 5)}
        rows["lines"].append(line)


def history_of(rows):
    """A customer's attributes are all its other columns."""
    own = [name for name in rows["customers"][0] if name not in ("id", "day", "region")]
    regional = [name for name in rows["regions"][0] if name != "id"]
    dated = {"time": "day"}
    tables = {
        "regions": _nodes("region", regional),
        "products": _nodes("product", ["aisle"]),
        "customers": _nodes("customer", own) | dated | {"links": {"region": "region"}, "features": ["plan"]},
        "orders": _nodes("order", ["amount", "channel"])
        | dated
        | {"links": {"customer": "customer", "store": "store"}},
        "lines": _edges("order", "order", "product", "product") | dated | {"attributes": ["units"]},
        "transfers": _edges("payer", "customer", "payee", "customer") | dated | {"attributes": ["sum"]},
        "friends": _edges("first", "customer", "second", "customer") | {"relation": "knows"},
    }
    tables = {name: table for name, table in tables.items() if rows[name]}
    with tempfile.TemporaryDirectory() as folder:
        files = {f"{name}.csv": _write(Path(folder, f"{name}.csv"), rows[name]) for name in tables}
        mapping = parse_mapping({"tables": [{"file": f"{name}.csv", **table} for name, table in tables.items()]})
        graph = read_tables(mapping, files).graph
    return History(graph, {"orders": "order", "customers": "customer", "products": "product"})


def rows_of(history, ids):
    row_of = {node: row for row, node in enumerate(history.graph.nodes["customer"].ids)}
    return np.array([row_of[node] for node in ids])


def _nodes(node_type, attributes):
    return {"type": node_type, "id": "id", "attributes": attributes}


def _edges(source, source_type, target, target_type):
    return {"source": source, "source_type": source_type, "target": target, "target_type": target_type}


def _write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row in rows:
            days = {name: row[name] for name in _DATES if row.get(name) is not None}
            writer.writerow(
                row | {name: datetime.fromtimestamp(float(at(day)), UTC).date() for name, day in days.items()}
            )
    return path
