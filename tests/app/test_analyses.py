import json
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tests.processes import wait_for


def made(service, path, **params):
    assert service.post(path, params=params).status_code == 202
    answer = wait_for(lambda: (a := service.get(path, params=params).json())["status"] in ("succeeded", "failed") and a)
    assert answer["status"] == "succeeded", answer["error"]
    return answer


@pytest.mark.long("postgres")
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


def test_clusters_choose_their_number_and_say_what_they_are(service, films):
    answer = made(service, f"/jobs/{films}/clusters")
    assert answer["k"] == len(answer["clusters"]) > 2
    for cluster in answer["clusters"]:
        first = cluster["traits"][0]
        assert (first["value"] in cluster["title"], first["lift"] > 1.5) == (True, True)


@pytest.mark.long("postgres")
def test_content_finds_texts_duplicates_and_outliers(service, films):
    def nearest(**body):
        return service.post("/neighbors", json={"job": films, "k": 3, **body}).json()["results"]

    for by in None, "vector":
        war, unknown = nearest(texts=["A TANK!", "zzz"], by=by)
        assert [one["labels"] for one in war["neighbors"]] == [["Drama", "War"]] * 3
        assert (unknown["neighbors"], "any of its words" in unknown["note"]) == ([], True)
    assert {one["node"] for one in nearest(nodes=["002"], by="features")[0]["neighbors"]} == {"017", "032", "047"}
    assert {one["label"] for one in nearest(nodes=["002"], by="features", label="Comedy")[0]["neighbors"]} == {"Comedy"}

    rows = "id,title,director,actors,plot\n900,Film 20.,D2,A2,tear w5\n901,Stray,D0,A0,tank w1\n"
    job = service.until_ended(service.post(f"/jobs/{films}/extend", files={"files": ("new.csv", rows)}).json()["id"])
    pair = made(service, f"/jobs/{job['id']}/duplicates", limit=5)["pairs"][0]
    assert (pair["first"]["node"], pair["second"]["node"], "plot: w5" in pair["shared_features"]) == (
        "020",
        "900",
        True,
    )
    assert {"type": "director", "node": "D2", "name": None} in pair["shared_neighbors"]
    stray = made(service, f"/jobs/{job['id']}/outliers")["nodes"][0]
    assert (stray["node"], "plot: tank" in stray["unusual_features"], stray["missing_features"][0]) == (
        "901",
        True,
        "plot: joke",
    )
    assert made(service, f"/jobs/{job['id']}/outliers", type="actor")["nodes"]
    service.delete(f"/jobs/{job['id']}")
