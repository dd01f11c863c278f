from urllib.parse import quote
from uuid import uuid4

import numpy as np
import pytest

from tests.services import ENDLESS, few_labels, small_job


def ids_of(entries):
    return [entry["node"] for entry in entries]


def test_an_embedding_is_the_exported_unit_vector(papers):
    answer = papers.get("/embeddings/p5").json()
    assert answer.pop("vector") == papers.vectors[5].tolist()
    assert answer == {"job": papers.id, "type": "paper", "node": "p5", "name": papers.nodes["names"][5]}
    np.testing.assert_allclose(np.linalg.norm(papers.vectors, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("route", ["embeddings", "neighbors"])
def test_ids_are_kept_exactly(awkward, route):
    assert [awkward.get(f"/{route}/{quote(node)}").json()["node"] for node in awkward.ids] == awkward.ids


def test_many_embeddings_keep_the_order_and_name_the_missing(awkward):
    answer = awkward.post("/embeddings", nodes=["NA", "ghost", 7, "007", "NA"]).json()
    assert (ids_of(answer["results"]), answer["missing"]) == (["NA", "7", "007", "NA"], ["ghost"])
    assert [result["vector"] for result in answer["results"]] == awkward.vectors[[2, 1, 0, 2]].tolist()


@pytest.mark.parametrize("route", ["/embeddings", "/neighbors", "/classify"])
def test_only_missing_nodes_give_no_results(papers, route):
    assert papers.post(route, nodes=["ghost"]).json() == {"job": papers.id, "results": [], "missing": ["ghost"]}


@pytest.mark.parametrize("k", [1, 10, 500, 5000])
def test_neighbours_are_the_closest_others(papers, k):
    neighbours = papers.get("/neighbors/p0", k=k).json()["neighbors"]
    cosines = papers.vectors @ papers.vectors[0]
    scores = [neighbour["score"] for neighbour in neighbours]
    np.testing.assert_allclose(scores, np.sort(cosines[1:])[::-1][:k], atol=1e-5)
    np.testing.assert_allclose(scores, cosines[list(map(papers.ids.index, ids_of(neighbours)))], atol=1e-5)


def test_a_rare_label_is_returned_in_full(papers):
    neighbours = papers.get("/neighbors/p2", label="rare").json()["neighbors"]
    assert sorted((neighbour["node"], neighbour["label"]) for neighbour in neighbours) == [
        ("p3", "rare"),
        ("p4", "rare"),
    ]


@pytest.mark.parametrize("route", ["/neighbors", "/classify"])
def test_many_are_answered_as_each_alone(papers, route):
    def outline(answer):
        return answer["node"], answer.get("label"), ids_of(answer.get("neighbors", []))

    results = papers.post(route, nodes=["p9", "p1"]).json()["results"]
    assert list(map(outline, results)) == [outline(papers.get(f"{route}/{node}").json()) for node in ("p9", "p1")]


@pytest.mark.parametrize("scale", [1, 1e-300, 1e300])
def test_a_raw_vector_of_any_length_finds_its_node(papers, scale):
    (result,) = papers.post("/neighbors", vectors=[[x * scale for x in papers.vectors[7].tolist()]], k=1).json()[
        "results"
    ]
    assert (result["node"], ids_of(result["neighbors"])) == (None, ["p7"])
    assert result["neighbors"][0]["score"] == pytest.approx(1, abs=1e-5)


def test_options_of_a_batch_may_stand_in_the_query_string(service, papers):
    answer = service.post("/neighbors", params={"job": papers.id, "k": 3}, json={"nodes": ["p0"]}).json()
    assert (answer["job"], len(answer["results"][0]["neighbors"])) == (papers.id, 3)


def test_classes_are_mostly_right(papers):
    results = papers.post("/classify", nodes=papers.ids).json()["results"]
    assert [result["known_label"] for result in results] == papers.nodes["labels"]
    assert np.mean([result["label"] == result["known_label"] for result in results]) > 0.7
    for result in results:
        assert set(result["probabilities"]) == set(papers.nodes["labels"]) - {None}
        assert sum(result["probabilities"].values()) == pytest.approx(1)
        assert result["probabilities"][result["label"]] == max(result["probabilities"].values())


def test_a_nodes_own_label_has_no_vote(service):
    body = small_job()
    body["graph"]["nodes"]["paper"]["labels"][0] = "unique"
    answer = service.get("/classify/p0", params={"job": service.train(body)}).json()
    assert (answer["known_label"], answer["probabilities"]["unique"]) == ("unique", 0)


def test_classifying_needs_labels(awkward):
    reply = awkward.get("/classify/007")
    assert reply.status_code == 409
    assert "no labels" in reply.json()["detail"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("7", ["7", "007"]), ("STRASSE", ["007"]), ("école", ["a/b"]), ("0%", ["7"]), ("_", ["NA"]), ("zzz", [])],
)
def test_nodes_are_found_by_part_of_an_id_or_name(awkward, text, expected):
    answer = awkward.get("/nodes", q=text).json()
    assert (ids_of(answer["nodes"]), answer["total"]) == (expected, len(expected))


def test_the_closest_name_comes_first_however_it_is_typed(service):
    names = [
        "Amélie",
        "Spider-Man 2",
        "Spider-Man",
        "Ocean\N{RIGHT SINGLE QUOTATION MARK}s Eleven",
        "The Dark Knight Rises",
        "The Dark Knight",
    ]
    body = small_job()
    body["graph"]["nodes"]["paper"]["names"][: len(names)] = names
    job_id = service.train(body)
    typed = {"amelie": [0], "spider man": [2, 1], "oceans eleven": [3], "ocean's": [3], "dark knight": [5, 4]}
    for text, expected in typed.items():
        found = service.get("/nodes", params={"job": job_id, "q": text}).json()["nodes"]
        assert [node["name"] for node in found] == [names[number] for number in expected]


def test_nodes_are_paged(papers):
    answer = papers.get("/nodes", limit=2, offset=3).json()
    assert (ids_of(answer["nodes"]), answer["total"]) == (["p3", "p4"], 700)


def test_a_name_means_its_last_job_that_succeeded(service):
    name = uuid4().hex
    _, second = (service.train(few_labels(small_job(name=name, seed=seed))) for seed in (0, 1))
    unfinished = service.submit(small_job(name=name, **ENDLESS))
    reply = service.get("/embeddings/p0", params={"job": name})
    service.delete(f"/jobs/{unfinished}")
    assert reply.json()["job"] == second


@pytest.mark.parametrize(
    ("path", "params", "status", "expected"),
    [
        ("/embeddings/ghost", {}, 404, "'ghost'"),
        ("/embeddings/p0", {"job": "ghost"}, 404, "'ghost'"),
        ("/embeddings/p0", {"type": "ghost"}, 404, "'paper'"),
        ("/neighbors/p0", {"label": "rate"}, 404, "Did you mean 'rare'"),
        ("/neighbors/p0", {"k": 0}, 422, "query.k"),
        ("/neighbors/p0", {"k": 10**9}, 422, "STENCIL_MAX_K"),
        ("/neighbors/p0", {"top": 3}, 422, "unknown key 'top'"),
        ("/embeddings/p%000", {}, 422, "NUL"),
        ("/nodes", {"q": "\0"}, 422, "NUL"),
    ],
)
def test_a_bad_question_names_its_cause(papers, path, params, status, expected):
    reply = papers.get(path, **params)
    assert reply.status_code == status
    assert expected in reply.json()["detail"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"vectors": [[1, 2]]}', "has 2 dimensions"),
        (f'{{"vectors": [{[0] * 64}]}}', "all zeros"),
        ('{"vectors": [[NaN]]}', "body.vectors[0][0]"),
        ('{"nodes": ["\\ud800"]}', "surrogate"),
        ('{"nodes": ["p0"], "\\ud800": 1}', "body"),
        ('{"nodes": ["p0"], "vectors": []}', "exactly one"),
        ('{"nodes": ["p0"], "job": "other"}', "Give it once"),
        ('{"nodes": ', "not valid JSON"),
    ],
)
def test_a_bad_batch_names_its_cause(service, papers, content, expected):
    reply = service.post(f"/neighbors?job={papers.id}", content=content)
    assert reply.status_code == 422
    assert expected in reply.json()["detail"]
