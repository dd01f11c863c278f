import json
import re

import numpy as np
import pytest

from tests.shops import edges

RNG = np.random.default_rng(0)
FAMILIES = np.arange(360) // 6
CLASSES = RNG.integers(2, size=60)[FAMILIES]
SIZES = RNG.normal(size=360)
PRICES = 100 + 20 * CLASSES + 10 * SIZES + RNG.normal(size=360)
IS_KNOWN = np.arange(360) % 3 > 0
GRAPH = {
    "nodes": {
        "n": {
            "ids": list(range(360)),
            "features": SIZES[:, None].tolist(),
            "label_kind": "number",
            "labels": np.where(IS_KNOWN, PRICES, None).tolist(),
        }
    },
    "edges": [edges("n", "family", enumerate(FAMILIES.tolist()))],
}


@pytest.fixture(scope="session")
def job(service):
    """With prices from its graph, and a later set of classes in which the label of node 1 is wrong."""
    job = service.train({"graph": GRAPH, "target": "n", "config": {"preset": "fast", "dimensions": 4}})
    labels = {n: ["ok", "fraud"][CLASSES[n] ^ (n == 1)] for n in np.flatnonzero(IS_KNOWN).tolist()}
    first = service.put(f"/jobs/{job}/labels/risk", json={"labels": labels}).json()
    assert (first["status"], first["model"], first["blend"]) == ("improving", "linear", None)
    service.until_ready(job)
    return job


@pytest.mark.long("sqlite")
def test_a_worker_swaps_in_a_better_model_and_raw_vectors_keep_the_linear_one(service, job):
    results = service.post("/classify", json={"job": job, "nodes": list(range(0, 360, 3))}).json()["results"]
    assert {answer["model"] for answer in results} == {"graph"}
    assert np.mean([answer["label"] == "fraud" for answer in results] == CLASSES[::3]) > 0.95
    assert (
        service.post("/classify", json={"job": job, "vectors": [[1, 0, 0, 0]]}).json()["results"][0]["model"]
        == "linear"
    )
    described = service.get(f"/jobs/{job}/labels/risk", params={"scores": True}).json()
    assert min(described["scores"]["auc"], described["scores"]["average_precision"]) > 0.95
    assert (described["evaluation"]["baselines"]["commonest_class"], described["warnings"]) == (0.5, [])
    assert (described["model"], described["model_reason"][:22]) == ("graph", "The predictor answers.")


@pytest.mark.long("postgres")
def test_random_labels_are_reported_as_chance_and_a_worse_predictor_is_not_swapped_in(service):
    unlabelled = {"nodes": {"n": {"ids": list(range(360))}}, "edges": GRAPH["edges"]}
    job = service.train({"graph": unlabelled, "target": "n", "config": {"preset": "fast", "dimensions": 4}})
    models = set()
    for seed in range(3):
        path = f"/jobs/{job}/labels/random"
        labels = dict(enumerate(np.random.default_rng(seed).choice(["a", "b"], 90).tolist()))
        service.put(path, json={"labels": labels}).raise_for_status()
        service.until_ready(job)
        described = service.get(path, params={"scores": True}).json()
        predictor_score, linear_score = map(float, re.findall(r"([\d.]+)%", described["model_reason"]))
        assert 100 * described["evaluation"]["score"] == pytest.approx(max(predictor_score, linear_score), abs=0.06)
        assert "may be chance" in described["warnings"][0]
        assert service.get("/classify/200", params={"job": job}).json()["model"] == described["model"]
        models.add(described["model"])
    assert "linear" in models


def test_the_likeliest_of_a_class_and_the_suspect_labels_are_listed(service, job):
    likely = service.get(f"/jobs/{job}/labels/risk/likely", params={"label": "fraud"}).json()["nodes"]
    shares = [answer["probabilities"]["fraud"] for answer in likely]
    assert shares == sorted(shares, reverse=True)
    assert all(CLASSES[int(answer["node"])] and answer["known_label"] is None for answer in likely)
    assert service.get(f"/jobs/{job}/labels/risk/suspect", params={"limit": 1}).json()["nodes"][0]["node"] == "1"
    assert service.get(f"/jobs/{job}/labels/risk/likely", params={"label": "frod"}).status_code == 404


def test_numbers_come_with_intervals_and_are_exported(service, job):
    results = service.post("/regress", json={"job": job, "nodes": list(range(360))}).json()["results"]
    value, low, high = np.array([[answer[key] for answer in results] for key in ("value", "low", "high")])
    assert np.abs(value - PRICES).mean() < 4
    assert 0.82 < ((low < PRICES) & (high > PRICES)).mean() < 0.99
    assert [answer["known_value"] for answer in results] == GRAPH["nodes"]["n"]["labels"]
    lines = service.get(f"/jobs/{job}/labels/graph/predictions").text.splitlines()
    assert [json.loads(line)["value"] for line in lines] == value.tolist()
    assert "value" in service.get(f"/jobs/{job}/labels/graph/suspect").json()["nodes"][0]


def test_reasons_name_labelled_nodes_of_the_family_and_the_telling_column(service, job):
    reasons = service.get("/classify/12", params={"job": job, "explain": True}).json()["reasons"]
    assert {one["node"] for one in reasons["labelled_nodes"]} == {"13", "14", "16", "17"}
    assert [stop["node"] for stop in reasons["labelled_nodes"][0]["path"]["nodes"][:2]] == ["12", "2"]
    assert service.get(f"/regress/{SIZES.argmax()}", params={"job": job, "explain": True}).json()["reasons"][
        "columns"
    ] == ["column 0"]


@pytest.mark.long("postgres")
def test_an_extension_keeps_the_better_answers_and_gets_them_for_its_new_nodes(service, job):
    family = int(FAMILIES[CLASSES.argmax()])
    graph = {"nodes": {"n": {"ids": ["new"], "features": [[0]]}}, "edges": [edges("n", "family", [("new", family)])]}
    extension = service.until_ended(service.post(f"/jobs/{job}/extend", json={"graph": graph}).json()["id"])["id"]
    assert service.get("/classify/0", params={"job": extension}).json()["model"] == "graph"
    assert service.get("/regress/new", params={"job": extension}).is_success
    service.until_ready(extension)
    answer = service.get("/classify/new", params={"job": extension}).json()
    assert (answer["model"], answer["label"]) == ("graph", "fraud")


def test_bad_numbers_are_refused_and_the_earlier_set_stays(service, job):
    path, good = f"/jobs/{job}/labels/price", {str(n): float(PRICES[n]) for n in range(20)}
    assert service.put(path, json={"kind": "number", "labels": good}).json()["status"] == "ready"
    refused = {
        "labels.3 is 'cheap'": {"kind": "number", "labels": good | {"3": "cheap"}},
        "There are 2 numbers": {"kind": "number", "labels": {"1": 1, "2": 2}},
        "kind is 'numbers'": {"kind": "numbers", "labels": good},
        '"kind": "number"': {"labels": good},
    }
    assert all(part in service.put(path, json=body).json()["detail"] for part, body in refused.items())
    assert service.get("/regress/1", params={"job": job, "label_set": "price"}).json()["known_value"] == good["1"]
    assert "Ask /regress" in service.get("/classify/1", params={"job": job, "label_set": "price"}).json()["detail"]


@pytest.mark.long("postgres")
def test_a_mapping_may_give_numbers_as_labels(service):
    table = "\n".join(["id,shop,price", *(f'{n},s{n % 4},"${1000 * (n % 4) + n:,}.50"' for n in range(24)), "24,s3,"])
    mapping = "tables: [{file: films.csv, type: n, id: id, links: [shop], label: {price: number}}]"
    job = service.train({"graph_id": service.upload_tables(table.encode(), mapping)["id"], "target": "n"})
    assert service.get("/regress/24", params={"job": job}).json()["value"] == pytest.approx(3013, abs=100)
