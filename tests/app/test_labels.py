import csv
import io
import json

import pytest


@pytest.fixture
def later(service, papers):
    """A set that renames the classes of the first hundred papers."""
    labels = {node: f"={label}" for node, label in zip(papers.ids[5:105], papers.nodes["labels"][5:], strict=False)}
    path = f"/jobs/{papers.id}/labels/later"
    assert service.put(path, json={"labels": labels}).json()["labelled"] == 100
    service.until_ready(papers.id)
    yield path, labels
    assert service.delete(path).status_code == 204
    assert service.get(path).status_code == 404


def test_a_later_set_classifies_filters_and_exports(service, papers, later):
    path, labels = later
    results = papers.post("/classify", nodes=papers.ids, label_set="later").json()["results"]
    assert [answer["known_label"] for answer in results] == [labels.get(node) for node in papers.ids]
    hits = [answer["label"] == f"={label}" for answer, label in zip(results, papers.nodes["labels"], strict=True)]
    assert sum(hits) > 0.8 * len(hits)
    assert papers.get("/classify/p9").json()["label_set"] == "graph"

    scores = service.get(path, params={"scores": True}).json()["scores"]
    assert scores["micro_f1"] == pytest.approx(sum(hits[5:105]) / 100)
    assert sum(map(sum, scores["confusion"])) == 100

    label = labels["p9"]
    found = papers.get("/neighbors/p0", label_set="later", label=label, k=700).json()["neighbors"]
    assert {other["node"] for other in found} == {node for node in labels if labels[node] == label}

    lines = list(map(json.loads, service.get(f"{path}/predictions").text.splitlines()))
    assert [line["label"] for line in lines] == [answer["label"] for answer in results]
    rows = list(csv.DictReader(io.StringIO(service.get(f"{path}/predictions", params={"format": "csv"}).text)))
    assert (len(rows), rows[9]["known_label"]) == (700, f"'{label}")
    assert float(rows[9][f"probabilities.{label}"]) == pytest.approx(results[9]["probabilities"][label], abs=1e-5)

    def lead(answer):
        first, second, *_ = answer["probabilities"].values()
        return first - second

    unlabelled = sorted((answer for answer in results if answer["known_label"] is None), key=lead)
    listed = service.get(f"{path}/uncertain", params={"limit": 5}).json()["nodes"]
    assert [answer["node"] for answer in listed] == [answer["node"] for answer in unlabelled[:5]]


@pytest.mark.long("sqlite")
def test_a_set_is_replaced_whole_or_not_at_all(service, papers, later):
    path, _ = later
    refused = [{"p1": "a", "nobody": "b"}, {"p1": "a"}, {"p1": 0.5}, ["p1"]]
    assert [service.put(path, json={"labels": labels}).status_code for labels in refused] == [422] * 4
    assert service.get(path).json()["labelled"] == 100
    assert service.put(path, json={"labels": {"p1": "a", "p7": "b", "p8": None}}).json()["classes"] == {"a": 1, "b": 1}
    assert set(papers.get("/classify/p9", label_set="later").json()["probabilities"]) == {"a", "b"}
    assert [one["name"] for one in service.get(f"/jobs/{papers.id}/labels").json()["label_sets"]] == ["later", "graph"]
    assert service.delete(f"/jobs/{papers.id}/labels/graph").status_code == 409


@pytest.mark.long("postgres")
def test_a_patch_changes_some_labels_and_keeps_the_rest(service, papers, later):
    path, labels = later
    changes = {"p0": labels["p9"], "p5": None, "p6": labels["p9"]}
    assert service.client.patch(path, json={"labels": changes}).json()["labelled"] == 100
    assert service.client.patch(path, json={"labels": {"nobody": "a"}}).status_code == 422
    known = papers.post("/classify", nodes=papers.ids, label_set="later").json()["results"]
    assert [answer["known_label"] for answer in known] == [(labels | changes).get(node) for node in papers.ids]
    copy = service.client.patch(f"{path}2", json={"labels": {"p1": labels["p9"]}, "start_from": "later"})
    assert copy.json()["labelled"] == 101
    service.delete(f"{path}2").raise_for_status()


def test_a_type_with_no_labels_of_its_own_takes_the_newest_set(service, papers):
    venues = [node["node"] for node in papers.get("/nodes", type="venue").json()["nodes"]]
    path = f"/jobs/{papers.id}/labels/tiers?type=venue"
    service.put(path, json={"labels": {venues[0]: "top", venues[1]: "other"}}).raise_for_status()
    assert papers.get(f"/classify/{venues[2]}", type="venue").json()["label_set"] == "tiers"
    service.delete(path)
    assert papers.get(f"/classify/{venues[2]}", type="venue").status_code == 409
