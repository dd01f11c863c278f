"""A job whose target has no metapath offers all that another does."""

import pytest

from stencil_client import Client
from tests.shops import HABITS, customers_with_orders, edges


def habit_of(customer):
    return int(customer[1:]) % len(HABITS)


@pytest.mark.long("postgres")
def test_customers_with_only_their_own_orders(service):
    graph = customers_with_orders()
    with Client(str(service.client.base_url)) as client:
        estimate = client.estimate(graph, target="customer")
        job = client.train(graph, target="customer", progress=False)
        assert job.info["metapaths"] == [view["metapath"] for view in estimate["views"]] == ["customer alone"]
        (warning,) = job.info["warnings"]
        assert estimate["warnings"] == [warning]

        assert {habit_of(one["node"]) for one in job.neighbors("c3", 3, explain=True)} == {3}
        explanation = job.explain("c3", "c7")
        assert explanation["shares"]["relations"] > 0
        assert explanation["paths"] == []
        assert sum(cluster["size"] for cluster in job.clusters(4, progress=False)) == 80
        job.put_labels("habit", {f"c{row}": f"habit {row % len(HABITS)}" for row in range(24)})
        assert job.classify("c43", explain=True)["label"] == "habit 3"

        nodes = {"customer": {"ids": ["c81"], "features": [[45]]}, "order": {"ids": ["late"], "features": [[200]]}}
        extended = job.extend({"nodes": nodes, "edges": [edges("order", "customer", [("late", "c81")])]})
        assert not any("reach no earlier" in warning for warning in extended.info["warnings"])
        assert habit_of(extended.neighbors("c81", 1)[0]["node"]) == 1
        updated = extended.forget([f"o3-{turn}" for turn in range(7)], type="order")
        assert habit_of(updated.neighbors("c3", 1)[0]["node"]) == 1
        assert updated.retrain().info["metapaths"] == ["customer alone"]

        graph["edges"].append(edges("customer", "city", [(f"c{row}", row % 4) for row in range(80)]))
        linked = client.train(graph, start_from=job.id, preset="fast", progress=False)
        assert linked.info["metapaths"] == ["customer-city-customer"]


@pytest.mark.long("postgres")
def test_a_kept_graph_with_features_and_no_edges(service):
    nodes = customers_with_orders()["nodes"] | {"note": {"ids": ["n"]}}
    graph_id = service.post("/graphs", json={"nodes": nodes, "edges": [edges("shop", "city", [(0, 0)])]}).json()["id"]
    job = service.job(service.train({"graph_id": graph_id, "target": "customer"}))
    assert job["metapaths"] == ["customer alone"]
    refused = service.post("/jobs", json={"graph_id": graph_id, "target": "note"})
    assert refused.status_code == 422
    assert "no edges, and it has no features" in refused.text
