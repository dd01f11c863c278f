import gzip
import io
import json
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from stencil_core import Graph, Stencil
from stencil_core.archive import read_archive
from stencil_service.store.artifacts import attempt_key
from tests.services import ENDLESS, few_labels, small_job


@pytest.fixture
def running(service):
    job_id = service.submit(small_job(name=uuid4().hex, **ENDLESS))
    yield service.until_training(job_id)
    service.delete(f"/jobs/{job_id}")


def test_a_job_is_accepted_with_its_location_and_resolved_config(service):
    reply = service.post("/jobs", json={**few_labels(small_job(seed=7)), "metapaths": ["PAP"]})
    job = reply.json()
    assert (reply.status_code, reply.headers["Location"]) == (202, f"/jobs/{job['id']}")
    assert (job["target"], job["metapaths"]) == ("paper", ["paper-author-paper"])
    assert (job["config"]["seed"], job["config"]["preset"], job["config"]["dimensions"]) == (7, "default", 64)


def test_a_succeeded_job_tells_its_device_and_times(service, papers):
    job = service.job(papers.id)
    assert job["device"].startswith(("cpu", "cuda"))
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["finished_at"].endswith("Z")
    assert (job["progress"]["phase"], job["error"], job["attempts"]) == ("done", None, 1)


def test_metrics_hold_the_curve_the_weights_the_cost_and_the_scores(service, papers):
    metrics = service.get(f"/jobs/{papers.id}/metrics").json()
    assert len(metrics["loss"]) == 40
    assert service.get(f"/jobs/{papers.id}/loss").json() == {"steps": list(range(1, 41)), "losses": metrics["loss"]}
    assert list(metrics["metapath_weights"]) == ["paper-author-paper", "paper-venue-paper"]
    assert sum(metrics["metapath_weights"].values()) == pytest.approx(1)
    assert metrics["seconds"] > 0
    assert metrics["peak_memory_bytes"] > 2**20
    assert 0.7 < metrics["micro_f1"] <= 1
    assert all(0.3 < metrics[name] <= 1 for name in ("macro_f1", "nmi", "ari"))


def test_a_job_without_labels_has_no_scores(service, awkward):
    assert "micro_f1" not in service.get(f"/jobs/{awkward.id}/metrics").json()


def test_too_few_labels_are_a_warning(service):
    job = service.job(service.train(small_job(8)))
    assert any("not scored" in warning for warning in job["warnings"])


def warnings_on_the_graph(service, body):
    return [text for text in service.job(service.train(body))["warnings"] if not text.startswith("The vectors score")]


def test_repeated_edges_and_an_empty_view_are_warnings(service):
    body = small_job()
    body["graph"]["edges"] += [
        body["graph"]["edges"][1],
        {"source_type": "paper", "target_type": "prize", "source": ["p0"], "target": ["gold"]},
    ]
    body["metapaths"].append("paper-prize-paper")
    repeats, empty = warnings_on_the_graph(service, body)
    assert "60 repeated edges" in repeats
    assert "'paper-prize-paper' joins no pairs" in empty


@pytest.mark.long("postgres")
def test_a_relation_that_is_the_label_is_a_warning(service):
    body = small_job(200)
    body["graph"]["edges"][1]["target"] = body["graph"]["nodes"]["paper"]["labels"]
    (warning,) = warnings_on_the_graph(service, body)
    assert "'paper-venue-paper' gives the labels away: through 'published_in'" in warning


def test_the_fast_preset_does_not_train(service):
    job_id = service.train(small_job(200, preset="fast", steps=None))
    metrics = service.get(f"/jobs/{job_id}/metrics").json()
    service.delete(f"/jobs/{job_id}")
    assert (metrics["loss"], metrics["micro_f1"] > 0.7) == ([], True)


@pytest.mark.long("postgres")
def test_a_job_that_stops_early_ends_with_full_progress(service):
    job = service.job(service.train(few_labels(small_job(steps=None))))
    assert job["progress"]["step"] == job["progress"]["steps"] < job["config"]["steps"]


@pytest.mark.long("postgres")
def test_labels_change_no_vector(service):
    labelled, unlabelled = small_job(device="cpu"), small_job(device="cpu")
    del unlabelled["graph"]["nodes"]["paper"]["labels"]
    assert service.export(service.train(labelled)) == service.export(service.train(unlabelled))


def test_the_stored_model_and_views_give_the_served_vectors(service, papers):
    prefix = attempt_key("job", papers.id, 1, "")
    with service.store() as store:
        with store.artifacts.open(f"{prefix}model.npz") as file:
            model = Stencil.load(io.BytesIO(file.read()))
        with store.artifacts.open(f"{prefix}parts.npz") as file:
            _, arrays = read_archive(file, "parts", 1)
    graph = Graph.from_dict(small_job(700)["graph"])
    np.testing.assert_allclose(model.embed(graph), papers.vectors, atol=1e-4)
    np.testing.assert_allclose(arrays["parts"], model.readout.parts(model.encode(graph)), atol=1e-3)


@pytest.mark.parametrize(
    ("encode", "headers"),
    [
        (lambda text: gzip.compress(text.encode()), {"Content-Encoding": "gzip"}),
        (
            lambda text: gzip.compress(text[:9].encode()) + gzip.compress(text[9:].encode()),
            {"Content-Encoding": "gzip"},
        ),
        (lambda text: text.encode("utf-8-sig"), {}),
        (lambda text: text.encode("utf-16"), {}),
        (str.encode, {"Content-Type": "application/x-www-form-urlencoded"}),
    ],
    ids=["gzip", "gzip-members", "bom", "utf-16", "curl-default-type"],
)
def test_a_body_is_read_however_it_was_saved(service, encode, headers):
    text = json.dumps(few_labels(small_job(name="café")), ensure_ascii=False)
    reply = service.post("/jobs", content=encode(text), headers=headers)
    assert (reply.status_code, reply.json()["name"]) == (202, "café")


def test_the_list_is_paged_newest_first(service):
    name = uuid4().hex
    ids = [service.submit(few_labels(small_job(name=name))) for _ in range(3)]
    page = service.get("/jobs", params={"name": name, "limit": 2, "offset": 1}).json()
    assert ([job["id"] for job in page["jobs"]], page["total"]) == ([ids[1], ids[0]], 3)


@pytest.mark.long("sqlite")
def test_events_follow_a_job_to_its_end(service):
    job_id = service.submit(few_labels(small_job(steps=250)))
    with service.client.stream("GET", f"/jobs/{job_id}/events") as reply:
        events = [json.loads(line[5:]) for line in reply.iter_lines() if line.startswith("data:")]
    training = [event["progress"] for event in events if event["progress"]["phase"] == "training"]
    assert reply.headers["Content-Type"].startswith("text/event-stream")
    assert events[-1]["status"] == "succeeded"
    assert training
    assert all(step["step"] > 0 and step["loss"] > 0 and step["seconds_left"] >= 0 for step in training)


def test_one_idempotency_key_sent_at_once_makes_one_job(service):
    body, headers = few_labels(small_job(name=uuid4().hex)), {"Idempotency-Key": uuid4().hex}
    graphs = service.get("/graphs").json()["total"]
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: service.post("/jobs", json=body, headers=headers), range(4)))
    assert len({(reply.status_code, reply.json()["id"]) for reply in replies}) == 1
    assert service.get("/jobs", params={"name": body["name"]}).json()["total"] == 1
    assert service.get("/graphs").json()["total"] == graphs + 1


def test_an_idempotency_key_cannot_serve_another_body(service):
    headers = {"Idempotency-Key": uuid4().hex}
    service.post("/jobs", json=small_job(), headers=headers).raise_for_status()
    reply = service.post("/jobs", json=small_job(seed=1), headers=headers)
    assert reply.status_code == 422
    assert "Idempotency-Key" in reply.json()["detail"]


def test_queries_answer_while_a_job_trains(papers, running):
    assert len(papers.get("/neighbors/p0").json()["neighbors"]) == 10


@pytest.mark.parametrize(
    "path", ["/jobs/{id}/metrics", "/jobs/{id}/embeddings", "/embeddings/p0?job={id}", "/nodes?job={name}"]
)
def test_an_unfinished_job_has_no_results(service, running, path):
    reply = service.get(path.format(**running))
    assert reply.status_code == 409
    assert "is running" in reply.json()["detail"]


def test_cancelling_frees_the_worker(service, running):
    assert service.post(f"/jobs/{running['id']}/cancel").json()["status"] == "cancelled"
    service.train(small_job())
    assert service.job(running["id"])["status"] == "cancelled"


def test_a_cancelled_job_that_was_queued_never_starts(service, running):
    waiting = service.submit(small_job())
    for job_id in waiting, running["id"]:
        service.post(f"/jobs/{job_id}/cancel").raise_for_status()
    service.train(small_job())
    assert (service.job(waiting)["status"], service.job(waiting)["attempts"]) == ("cancelled", 0)


def test_a_succeeded_job_cannot_be_cancelled(service, papers):
    assert service.post(f"/jobs/{papers.id}/cancel").status_code == 409


def test_deleting_leaves_nothing_behind(service):
    service.train(small_job())
    before = service.settled_contents()
    finished, unfinished = service.train(small_job()), service.submit(small_job(**ENDLESS))
    service.until_training(unfinished)
    assert [service.delete(f"/jobs/{job_id}").status_code for job_id in (finished, unfinished)] == [204, 204]
    assert service.get(f"/jobs/{finished}").status_code == 404
    assert service.settled_contents() == before


@pytest.mark.parametrize("route", ["GET ", "GET /events", "GET /metrics", "GET /embeddings", "POST /cancel", "DELETE "])
def test_an_unknown_job_is_named(service, route):
    method, path = route.split(" ")
    reply = service.client.request(method, f"/jobs/nonesuch{path}")
    assert reply.status_code == 404
    assert "'nonesuch'" in reply.json()["detail"]
