"""A graph's events through the service: summarised, extended, compacted and forgotten."""

import pytest

from stencil_core import Graph
from stencil_service.errors import TooLargeError
from stencil_service.limits import require_graph_within
from stencil_service.settings import Settings
from stencil_service.store.graphs import bytes_without_events, file_key, layers_of, load_graph

# Each user buys each of three items twice, and the time tells which purchase it is.
PURCHASES = [(f"u{user}", f"i{(user + turn % 3) % 12}", 100 * user + turn) for user in range(30) for turn in range(6)]


def graph_of(purchases):
    users, items, times = zip(*purchases, strict=True)
    return {"edges": [{"source_type": "user", "target_type": "item", "source": users, "target": items, "times": times}]}


def stored_purchases(service, graph_id):
    with service.store() as store:
        graph = load_graph(store, graph_id, features=False)
    (table,) = graph.events
    (links,) = table.links
    users = [graph.nodes["user"].ids[row] for row in links.source.tolist()]
    items = [graph.nodes["item"].ids[row] for row in links.target.tolist()]
    return sorted(zip(users, items, table.times_of(links).tolist(), strict=True))


def summary_of(service, graph_id):
    (table,) = service.get(f"/graphs/{graph_id}").json()["events"]
    return table["count"], table["columns"], table["first_time"], table["last_time"]


def change(service, job_id, route, **body):
    job = service.until_ended(service.post(f"/jobs/{job_id}/{route}", json=body).raise_for_status().json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


@pytest.mark.long("postgres")
def test_events_outlast_a_compaction_and_those_of_a_forgotten_node_do_not(service):
    upload_id = service.post("/graphs", json=graph_of(PURCHASES)).json()["id"]
    assert summary_of(service, upload_id) == (180, {}, 0, 2905)
    trained = service.train({"graph_id": upload_id, "metapaths": ["item-user-item"], "config": {"preset": "fast"}})
    later = [("u1", "i1", 5000), ("u30", "i2", 6000)]
    extended = change(service, trained, "extend", graph=graph_of(later))
    assert summary_of(service, extended["graph_id"]) == (182, {}, 0, 6000)
    updated = change(service, extended["id"], "update", remove={"nodes": {"user": ["u0"]}})

    for job_id in trained, extended["id"]:
        service.delete(f"/jobs/{job_id}").raise_for_status()
    service.settled_contents()
    with service.store() as store:
        assert len(layers_of(store, updated["graph_id"])) == 1
    remaining = [purchase for purchase in PURCHASES if purchase[0] != "u0"]
    assert stored_purchases(service, updated["graph_id"]) == sorted(remaining + later)
    assert summary_of(service, updated["graph_id"]) == (176, {}, 100, 6000)
    assert stored_purchases(service, upload_id) == sorted(remaining)
    assert summary_of(service, upload_id) == (174, {}, 100, 2905)
    for path in f"/jobs/{updated['id']}", f"/graphs/{upload_id}":
        service.delete(path).raise_for_status()


def test_events_do_not_count_towards_what_the_api_holds(service):
    graph_id = service.post("/graphs", json=graph_of(PURCHASES)).json()["id"]
    with service.store() as store:
        (stored,) = layers_of(store, graph_id)
        event_bytes = store.artifacts.size(file_key(stored)) - bytes_without_events(store, graph_id)
    assert event_bytes >= 20 * len(PURCHASES)  # a time and three rows each
    service.delete(f"/graphs/{graph_id}").raise_for_status()


def test_the_limit_on_edges_counts_each_event():
    graph = Graph.from_dict(graph_of(PURCHASES))
    assert graph.edge_count == 90
    require_graph_within(Settings(max_edges=180), graph)
    with pytest.raises(TooLargeError, match="edges is 180"):
        require_graph_within(Settings(max_edges=179), graph)
