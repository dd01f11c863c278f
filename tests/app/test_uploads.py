"""Graphs that a worker reads: tables with a mapping, and files from `Graph.save`."""

import gzip
import io

import httpx
import pytest

from stencil_core import Graph
from tests.services import ENDLESS, FILMS, FILMS_MAPPING, small_job


def saved(graph):
    Graph.from_dict(graph).save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.long("postgres")
def test_a_graphs_file_trains_as_its_json_does(service):
    body = small_job(device="cpu")
    reply = service.post("/graphs", content=saved(body["graph"]))
    assert reply.status_code == 202
    job_id = service.train(body | {"graph": None, "graph_id": reply.json()["id"]})
    assert service.export(job_id) == service.export(service.train(body))
    assert service.get(reply.headers["Location"]).json()["nodes"]["paper"]["count"] == 60


def test_a_graphs_file_may_come_in_a_form(service):
    reply = service.post("/graphs", files={"file": ("graph.npz", saved(small_job()["graph"]))})
    assert service.until_read(reply.json()["id"])["status"] == "succeeded"


def test_a_file_that_is_cut_short_is_refused_at_once(service):
    reply = service.post("/graphs", content=saved(small_job()["graph"])[:-40])
    assert (reply.status_code, "damaged" in reply.json()["detail"]) == (422, True)


def test_tables_train_with_no_metapaths(service, films):
    job = service.job(films)
    assert job["target"] == "film"
    assert "film-director-film" in job["metapaths"]
    graph = service.get(f"/graphs/{job['graph_id']}").json()
    assert (graph["nodes"]["film"]["count"], graph["tables"][0]["repeated_ids"]) == (48, 1)
    assert set(graph["warnings"]) <= set(job["warnings"])
    assert service.get("/embeddings/007", params={"job": films}).json()["name"] == "Film 7"


def test_labels_that_are_lists_are_scored_and_predicted(service, films):
    metrics = service.get(f"/jobs/{films}/metrics").json()
    assert (metrics["micro_f1"] > 0.5, "nmi" in metrics) == (True, False)
    answer = service.get("/classify/001", params={"job": films}).json()
    assert answer["known_labels"] == ["Drama", "War"]
    assert sorted(answer["labels"]) == ["Drama", "War"]
    assert sum(answer["probabilities"].values()) > 1.5


def test_neighbours_can_be_filtered_by_one_label_of_a_list(service, films):
    found = service.get("/neighbors/000", params={"job": films, "label": "Drama", "k": 100}).json()["neighbors"]
    assert len(found) == 32
    assert {tuple(node["labels"]) for node in found} == {("Drama",), ("Drama", "War")}


def test_metapaths_are_suggested_for_the_mappings_target(service, films):
    job = service.job(films)
    answer = service.get(f"/graphs/{job['graph_id']}/metapaths").json()
    assert [path["metapath"] for path in answer["metapaths"] if path["chosen"]] == job["metapaths"]
    assert all(path["reason"] and path["coverage"] == 1 for path in answer["metapaths"][:1])
    assert "Did you mean 'film'" in service.get(f"/graphs/{job['graph_id']}/metapaths?target=flim").json()["detail"]


def test_a_gzipped_table_and_a_mapping_sent_as_a_file_are_read(service):
    mapping = FILMS_MAPPING.replace("films.csv", "export/films.csv.gz")
    files = {"a": ("films.csv.gz", gzip.compress(FILMS)), "b": ("notes.txt", b"?"), "mapping": ("m.yaml", mapping)}
    graph = service.until_read(service.post("/graphs", files=files).json()["id"])
    assert graph["nodes"]["film"]["count"] == 48
    assert "'notes.txt' is not in the mapping" in graph["warnings"][-1]


def test_a_bad_table_fails_its_graph_and_its_job_with_the_row(service):
    graph_id = service.upload_tables(FILMS + b"1,2\n")["id"]
    reply = service.post("/jobs", json={"graph_id": graph_id})
    # The worker may get there first.
    error = reply.json()["detail"] if reply.status_code == 409 else service.until_ended(reply.json()["id"])["error"]
    assert "'films.csv', row 51" in error
    assert service.until_read(graph_id)["error"] in error


def test_tables_do_not_wait_behind_training(service):
    service.until_training(job_id := service.submit(small_job(**ENDLESS)))
    assert service.until_read(service.upload_tables()["id"])["status"] == "succeeded"
    assert service.job(job_id)["status"] == "running"
    service.delete(f"/jobs/{job_id}")


def test_only_the_graph_and_its_transforms_are_kept_and_they_go_with_it(service):
    before = service.settled_contents()
    graph = service.until_read(service.upload_tables()["id"])
    assert service.settled_contents()["artifacts"] == before.get("artifacts", 0) + 2
    service.delete(f"/graphs/{graph['id']}")
    assert service.settled_contents() == before


def test_tables_sent_again_under_one_key_make_one_graph(service):
    key = {"Idempotency-Key": "tables"}
    assert service.upload_tables(headers=key)["id"] == service.upload_tables(headers=key)["id"]
    assert "another body" in service.upload_tables(FILMS + b"\n", headers=key)["detail"]


@pytest.mark.parametrize(
    ("fields", "names", "said"),
    [
        ({}, ["films.csv"], "lacks the field 'mapping'"),
        ({"maping": "?"}, ["films.csv"], "Did you mean 'mapping'"),
        ({"mapping": "tables: ["}, ["films.csv"], "not valid YAML"),
        ({"mapping": FILMS_MAPPING}, ["film.csv"], "Did you mean 'film.csv'"),
        ({"mapping": FILMS_MAPPING}, ["films.csv", "films.csv"], "'films.csv' twice"),
    ],
)
def test_a_bad_form_is_refused(service, fields, names, said):
    reply = service.post("/graphs", data=fields, files=[("files", (name, FILMS)) for name in names])
    assert reply.status_code == 422
    assert said in reply.json()["detail"]


def test_a_form_that_is_cut_short_is_refused(service):
    whole = httpx.Request("POST", "/", data={"mapping": FILMS_MAPPING}, files={"files": ("films.csv", FILMS)})
    reply = service.post(
        "/graphs", content=whole.read()[:-200], headers={"Content-Type": whole.headers["Content-Type"]}
    )
    assert (reply.status_code, "cut short" in reply.json()["detail"]) == (422, True)


def test_a_drafted_mapping_can_be_sent_as_it_is(service):
    draft = service.post("/graphs/draft", data={"label": "genres"}, files={"files": ("films.csv", FILMS)}).json()
    (table,) = draft["mapping"]["tables"]
    assert table["label"] == "genres"
    assert "genres" not in str([table["links"], table.get("features")])
    assert service.until_read(service.upload_tables(mapping=draft["yaml"])["id"])["status"] == "succeeded"


def test_a_target_must_exist_and_agree_with_the_metapaths(service):
    body = small_job()
    assert "Did you mean 'paper'" in service.post("/jobs", json=body | {"metapaths": None, "target": "papr"}).text
    assert "make them agree" in service.post("/jobs", json=body | {"target": "author"}).text
    assert "give a 'target'" in service.post("/jobs", json=body | {"metapaths": None}).text


def test_an_estimate_measures_the_views_and_stores_nothing(service):
    before = service.settled_contents()
    estimate = service.post("/jobs/estimate", json=small_job()).json()
    assert [(view["metapath"], view["edges"]) for view in estimate["views"]][1] == ("paper-venue-paper", 120)
    assert (estimate["warnings"], service.contents()) == ([], before)


def test_a_job_that_cannot_fit_is_warned_of_and_fails_before_it_trains(service):
    body = small_job(3000, batch_size=3000, walks=1024, dimensions=4096, hardness="ppr", mixed_negatives=1024)
    assert "largest worker online" in service.post("/jobs/estimate", json=body).json()["warnings"][-1]
    job = service.until_ended(service.submit(body | {"config": body["config"] | {"device": "cpu"}}))
    assert ("would need about" in job["error"], "config." in job["error"], job["progress"]["step"]) == (True, True, 0)
