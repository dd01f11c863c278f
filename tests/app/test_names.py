import io
from uuid import uuid4

import numpy as np
import pytest

from tests.services import few_labels, small_job


@pytest.fixture
def pin(service):
    pinned = []
    yield lambda name, job: pinned.append(name) or service.put(f"/names/{name}", json={"job": job})
    for name in pinned:
        service.delete(f"/names/{name}")


def answering(service, **params):
    return service.get("/embeddings/p0", params=params).json()["job"]


@pytest.mark.long("postgres")
def test_a_pin_rolls_a_name_back_until_it_is_freed(service, pin):
    name = f"team/{uuid4().hex}"
    first, second = (service.train(few_labels(small_job(name=name))) for _ in range(2))
    assert pin(name, first).json() == {"name": name, "job": first}
    assert service.get("/names").json() == {"names": [{"name": name, "job": first}], "total": 1}
    assert answering(service, job=name) == first
    assert service.delete(f"/names/{name}").status_code == 204
    assert answering(service, job=name) == second


def test_the_job_pinned_to_default_answers_when_none_is_named(service, papers, pin):
    pin("default", service.train(few_labels(small_job())))
    pin("default", papers.id)
    assert answering(service) == papers.id


def test_a_pinned_job_cannot_be_deleted(service, papers, pin):
    pin("release", papers.id)
    reply = service.delete(f"/jobs/{papers.id}")
    assert reply.status_code == 409
    assert "'release'" in reply.json()["detail"]


def test_only_a_succeeded_job_can_be_pinned(service, pin):
    service.post(f"/jobs/{(job_id := service.submit(small_job(steps=100_000)))}/cancel")
    assert [pin("release", job).status_code for job in (job_id, "nonesuch")] == [409, 404]
    assert service.delete("/names/release").status_code == 404


def test_a_query_must_name_its_job_once_there_are_several_names(service, papers):
    service.train(few_labels(small_job(name="experiment")))
    for reply in service.get("/embeddings/p0"), service.post("/neighbors", json={"nodes": ["p0"]}):
        assert reply.status_code == 409
        assert "several names" in reply.json()["detail"]


@pytest.mark.long("postgres")
def test_a_retrain_is_aligned_to_what_its_name_serves(service):
    def vectors(job_id):
        return np.load(io.BytesIO(service.export(job_id, format="npz")))["vectors"]

    def drift(job_id):
        return service.get(f"/jobs/{job_id}/metrics").json().get("drift")

    name = uuid4().hex
    first, second = (service.train(few_labels(small_job(200, name, preset="paper", seed=seed))) for seed in (0, 1))
    free = service.train(few_labels(small_job(200, name, preset="paper", seed=1)) | {"align": False})
    narrow = service.train(few_labels(small_job(200, name, dimensions=8)))
    aligned, unaligned = ((vectors(first) * vectors(job)).sum(axis=1).mean() for job in (second, free))
    assert aligned > 0.7 > 0.3 > unaligned
    assert (drift(second)["job"], drift(second)["mean_cosine"]) == (first, pytest.approx(aligned, abs=1e-3))
    assert drift(first) is drift(free) is drift(narrow) is None
