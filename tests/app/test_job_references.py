"""A name stands for a job's id in every path."""

from urllib.parse import quote
from uuid import uuid4

import pytest

from tests.services import few_labels, small_job

REMOVAL = {"remove": {"nodes": {"paper": ["p59"]}}}
LABELS = {"labels": {f"p{number}": "ab"[number % 2] for number in range(8)}}


def fast_job(name, **config):
    return few_labels(small_job(name=name)) | {"config": {"preset": "fast", **config}}


def accepted(service, path, body, **options):
    reply = service.post(path, json=body, **options)
    assert reply.status_code == 202, reply.text
    assert service.until_ended(reply.json()["id"])["status"] == "succeeded"
    return reply.json()["id"]


@pytest.fixture(scope="module")
def named(service):
    """A name and its job. The name's first segments look like routes, and its last like an escape."""
    name = f"{uuid4().hex}/labels/update/50%2F é"
    return name, service.train(fast_job(name))


@pytest.mark.parametrize("bare", ["", "/"])
@pytest.mark.long("postgres")
def test_every_route_answers_by_name_as_by_id(service, named, bare):
    name, job_id = named
    path = f"/jobs/{quote(name, safe=bare)}"
    assert service.put(f"{path}/labels/update", json=LABELS).status_code == 200
    assert service.client.patch(f"{path}/labels/update", json={"labels": {"p9": "a"}}).status_code == 200
    routes = service.get("/openapi.json").json()["paths"]
    endings = [
        route.removeprefix("/jobs/{job_id}") for route in routes if "{job_id}" in route and "get" in routes[route]
    ]
    assert len(endings) > 15
    for ending in endings:
        ending = ending.replace("{name}", "update")
        by_name, by_id = service.get(path + ending), service.get(f"/jobs/{job_id}{ending}")
        assert (by_name.status_code, by_name.text) == (by_id.status_code, by_id.text), ending
    assert service.delete(f"{path}/labels/update").status_code == 204
    assert service.get(path).json()["id"] == job_id


@pytest.mark.long("postgres")
def test_a_change_that_is_sent_again_by_name_gives_its_first_job(service):
    name = f"{uuid4().hex}/update"
    body = fast_job(name)
    service.train(body)
    features = body["graph"]["nodes"]["paper"]["features"][:1]
    addition = {"graph": {"nodes": {"paper": {"ids": ["new"], "features": features}}}}
    for route, change in ("extend", addition), ("update", REMOVAL):
        path, key = f"/jobs/{name}/{route}", {"Idempotency-Key": uuid4().hex}
        first = accepted(service, path, change, headers=key)
        assert service.get(f"/jobs/{name}").json()["id"] == first
        assert accepted(service, path, change, headers=key) == first


def test_a_name_with_only_an_unfinished_job_means_that_job(service):
    name = f"team/{uuid4().hex}"
    job_id = service.submit(fast_job(name, device="cuda"))  # which waits for a GPU
    assert service.get(f"/jobs/{name}").json()["id"] == job_id
    assert service.get(f"/jobs/{name}/metrics").status_code == 409
    assert service.post(f"/jobs/{name}/cancel").json()["status"] == "cancelled"
    assert service.delete(f"/jobs/{name}").status_code == 204
    assert [service.get(f"/jobs/{one}").status_code for one in (name, job_id)] == [404, 404]


@pytest.mark.long("postgres")
def test_a_name_is_refused_where_it_could_stop_or_delete_the_wrong_job(service):
    name = uuid4().hex
    served = service.train(fast_job(name))
    first, second = (service.submit(fast_job(name, device="cuda")) for _ in range(2))
    for reply in service.delete(f"/jobs/{name}"), service.post(f"/jobs/{name}/cancel"):
        assert (reply.status_code, first in reply.text, second in reply.text) == (409, True, True)
    service.delete(f"/jobs/{first}").raise_for_status()
    assert service.post(f"/jobs/{name}/cancel").json()["id"] == second
    assert service.delete(f"/jobs/{name}").status_code == 204
    assert [service.get(f"/jobs/{one}").status_code for one in (served, second)] == [404, 200]


def test_a_path_with_two_readings_means_the_shorter_name_unless_it_is_escaped(service, named):
    name, job_id = named
    longer = f"{name}/labels/a"
    waiting = service.submit(fast_job(longer, device="cuda"))
    assert service.delete(f"/jobs/{quote(longer)}").status_code == 404  # there is no such label set
    assert service.get(f"/jobs/{quote(longer, safe='')}").json()["id"] == waiting
    assert service.delete(f"/jobs/{quote(longer, safe='')}").status_code == 204
    assert service.get(f"/jobs/{job_id}/update").status_code == 405
    assert service.get("/jobs/a%00b/metrics").status_code == 422
