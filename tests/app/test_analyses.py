import json
from collections import Counter

import numpy as np
from sklearn.metrics import adjusted_rand_score

from tests.processes import wait_for


def made(service, path, **params):
    assert service.post(path, params=params).status_code == 202
    answer = wait_for(lambda: (a := service.get(path, params=params).json())["status"] in ("succeeded", "failed") and a)
    assert answer["status"] == "succeeded", answer["error"]
    return answer


def test_clusters_find_the_classes_and_the_map_keeps_them_apart(service, papers):
    path, k = f"/jobs/{papers.id}/clusters", len(set(papers.nodes["labels"][5:]))
    assert service.get(path, params={"k": k}).status_code == 404
    clusters = made(service, path, k=k)["clusters"]
    rows = {row["node"]: row for row in map(json.loads, service.get(f"{path}/export").text.splitlines())}
    numbers = [rows[node]["cluster"] for node in papers.ids]
    assert [(one["cluster"], one["size"]) for one in clusters] == sorted(Counter(numbers).items())
    assert adjusted_rand_score(papers.nodes["labels"][5:], numbers[5:]) > 0.6
    first = [row for row in rows.values() if row["cluster"] == 0]
    assert clusters[0]["members"][0]["node"] == max(first, key=lambda row: row["score"])["node"]
    assert service.post(path, params={"k": k}).json()["status"] == "succeeded"

    answer = made(service, f"/jobs/{papers.id}/map", size=100, clusters=k)
    assert (len(answer["points"]), answer["total"]) == (100, 700)
    assert all(point["cluster"] == rows[point["node"]]["cluster"] for point in answer["points"])
    places, groups = (np.array([[p[key] for key in keys] for p in answer["points"]]) for keys in ("xy", ["cluster"]))
    nearest = np.linalg.norm(places[:, None] - places, axis=2).argsort(axis=1)[:, 1]
    assert (groups[nearest] == groups).mean() > 0.9


def test_more_clusters_than_nodes_are_refused(service, awkward):
    reply = service.post(f"/jobs/{awkward.id}/clusters", params={"k": 4, "type": "tag"})
    assert (reply.status_code, reply.json()["detail"]) == (422, "k is 4, but there are only 3 nodes. Lower it.")
