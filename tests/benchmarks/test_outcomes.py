import gzip
import json
import sys

import numpy as np
import pytest

from benchmarks.outcomes import __main__ as benchmark
from benchmarks.outcomes import at_size
from benchmarks.outcomes.ablation import STEPS
from benchmarks.outcomes.graph_inputs import SharedNodes, neighbours_outcomes, vectors
from stencil_core import Graph
from stencil_core.graph.moments import DAY, moment_text
from stencil_core.outcomes import History
from tests.stencil_core.dated import CHURN, at, shop_rows


def purchases(users, items, days):
    nodes = {"user": {"ids": list(map(str, range(40)))}, "item": {"ids": list(map(str, range(20)))}}
    ends = {"source": list(map(str, users)), "target": list(map(str, items))}
    edges = {"source_type": "user", "target_type": "item", "times": at(days), **ends}
    return SharedNodes(History(Graph.from_dict({"nodes": nodes, "edges": [edges]})), "user", 10 * DAY)


def test_the_graphs_inputs_read_no_later_row():
    users, items, days = np.random.default_rng(0).integers([40, 20, 100], size=(600, 3)).T
    rows, moments = np.tile(np.arange(40), 2), at(np.repeat([30, 50], 40))
    found = []
    for is_kept in days <= 50, days >= 0:
        shared = purchases(users[is_kept], items[is_kept], days[is_kept])
        outcomes = neighbours_outcomes(shared, lambda _: np.arange(40.0), rows, moments)
        found.append(np.hstack([vectors(shared, rows, moments), outcomes]))
    np.testing.assert_allclose(found[0], found[1], atol=1e-5)


def test_the_neighbours_outcomes_leave_out_the_nodes_own():
    shared = purchases([0, 1, 2], [0, 0, 1], [1, 1, 1])
    found = neighbours_outcomes(shared, lambda _: np.arange(5.0, 45), np.arange(3), at([2, 2, 2]))
    np.testing.assert_allclose(found[:, 0], [6, 5, np.nan])


def test_the_benchmark_scores_a_folder_of_tables(tmp_path, monkeypatch, capsys):
    rows = shop_rows(customers=120)
    folder = tmp_path / "timed/cdnow"
    folder.mkdir(parents=True)
    customers = [f"{row['id']},{moment_text(at(row['day']))}" for row in rows["customers"]]
    (folder / "customers.csv").write_text("\n".join(["customer_id,signed_up", *customers]))
    past = [row for row in rows["orders"] if row["day"] <= 330]
    orders = [f"{row['id']},{row['customer']},{moment_text(at(row['day']))}" for row in past]
    (folder / "orders.csv").write_text("\n".join(["order_id,customer_id,ordered_at", *orders]))
    staying = {row["customer"] for row in rows["orders"] if row["day"] > 330}
    cases = [f"{row['id']},{moment_text(at(330))},{str(row['id'] not in staying).lower()}" for row in rows["customers"]]
    (folder / "test.csv.gz").write_bytes(gzip.compress("\n".join(["node,time,label", *cases]).encode()))
    task = {"type": "customer", "metric": "auc", "outcome": CHURN, "test": "test.csv.gz"}
    (folder / "tasks.json").write_text(
        json.dumps({"tables": ["customers.csv", "orders.csv"], "tasks": {"churn": task}})
    )

    monkeypatch.setattr(sys, "argv", ["outcomes", "--data", str(tmp_path), "--sets", "cdnow"])
    benchmark.main()
    cells = dict(line.strip("| ").split(" | ") for line in capsys.readouterr().out.splitlines()[4:] if line)
    assert float(cells["Stencil"]) > 75
    assert float(cells[STEPS[2]]) == pytest.approx(float(cells["Stencil"]))


def test_each_step_is_timed_on_generated_events(tmp_path):
    at_size.write_graph(tmp_path / "graph.npz", 2000)
    steps = at_size.time_steps(tmp_path / "graph.npz")
    assert len(steps) == 5
    assert all(float(seconds) > 0 for _, seconds, _ in steps)
