import json
from uuid import uuid4

import numpy as np
import pytest
from sqlalchemy import select

from stencil_service.store.models import Segment
from tests.services import ENDLESS, small_job

FEATURES = small_job()["graph"]["nodes"]["paper"]["features"]
AUTHOR = small_job()["graph"]["edges"][0]["target"][0]


def addition(paper, authors, earlier="p0"):
    nodes = {"ids": [paper], "names": ["Newcomer"], "features": FEATURES[:1], "labels": ["fresh"]}
    edges = {"source": [paper] * len(authors) + [earlier], "target": [*authors, authors[-1]]}
    return {"nodes": {"paper": nodes}, "edges": [{"source_type": "paper", "target_type": "author", **edges}]}


def extend(service, job_id, **request):
    reply = service.post(f"/jobs/{job_id}/extend", **request)
    assert reply.status_code == 202, reply.text
    job = service.until_ended(reply.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


def vectors(service, job_id, **params):
    return {row["node"]: row["vector"] for row in map(json.loads, service.export(job_id, **params).splitlines())}


def stored_nodes(service):
    service.settled_contents()
    with service.store() as store, store.database.read() as session:
        return sum(session.scalars(select(Segment.count)))


@pytest.mark.long("postgres")
def test_a_chain_keeps_every_vector_and_outlives_its_start(service):
    before, nodes_before = service.settled_contents(), stored_nodes(service)
    first = service.train(small_job(name=(name := uuid4().hex)))
    old, old_authors = service.export(first), service.export(first, type="author")
    second = extend(service, first, json={"graph": addition("n1", [AUTHOR, "anew"])})
    third = extend(service, second["id"], json={"graph": addition("n2", ["anew"], "n1")})["id"]
    assert "does not predict them until you retrain: 'fresh'" in second["warnings"][-1]
    assert (second["extends"], service.export(first)) == (first, old)
    assert stored_nodes(service) - nodes_before == 2 + 3 + sum(
        kind["count"] for kind in service.get(f"/graphs/{service.job(first)['graph_id']}").json()["nodes"].values()
    )
    middle = service.export(second["id"])
    for job_id in first, second["id"]:
        assert service.delete(f"/jobs/{job_id}").status_code == 204
    service.settled_contents()

    assert middle.startswith(old)
    assert service.export(third).startswith(middle)
    assert service.export(third, type="author").startswith(old_authors)
    papers, authors = vectors(service, third), vectors(service, third, type="author")
    assert (list(papers)[60:], list(authors)[-1]) == (["n1", "n2"], "anew")
    assert np.dot(authors["anew"], papers["n1"]) > 0.5

    def ask(path, **params):
        return service.get(path, params={"job": name, **params}).json()

    nearest = ask("/neighbors/n2", k=100)["neighbors"]
    assert [other["node"] for other in nearest] == sorted(
        set(papers) - {"n2"}, key=lambda n: -np.dot(papers[n], papers["n2"])
    )
    assert [node["node"] for node in ask("/nodes", q="newcomer")["nodes"]] == ["n1", "n2"]
    assert {other["node"] for other in ask("/neighbors/p0", label="fresh")["neighbors"]} == {"n1", "n2"}
    assert ask("/classify/n2")["known_label"] == "fresh"
    why = ask("/explain", source="n2", target="p0")
    assert [stop["node"] for stop in why["paths"][0]["nodes"]] == ["n2", "anew", "p0"]
    assert sum(why["shares"].values()) == pytest.approx(why["score"], abs=1e-5)

    service.delete(f"/jobs/{third}")
    assert service.settled_contents() == before


@pytest.mark.long("sqlite")
def test_a_long_chain_is_served_from_two_segments_and_frees_its_middle(service):
    body = small_job(preset="fast", steps=0)
    del body["graph"]["nodes"]["paper"]["labels"]
    before, chain, whys = service.settled_contents(), [service.train(body)], []

    def why(number):
        asked = {"job": chain[-1], "source": f"n{number}", "target": "p0"}
        return service.get("/explain", params=asked).json()["shares"]

    for number in range(5):
        graph = addition(f"n{number}", [AUTHOR, f"a{number}"])
        del graph["nodes"]["paper"]["labels"]
        if number == 2:  # which adds no paper
            graph = {"edges": [graph["edges"][0] | {"source": ["p1"], "target": ["lone"]}]}
        chain.append(extend(service, chain[-1], json={"graph": graph})["id"])
        assert service.export(chain[-1]).startswith(service.export(chain[-2]))
        assert service.export(chain[-1], type="author").startswith(service.export(chain[-2], type="author"))
        whys += [why(number)] if number != 2 else []
    assert [why(number) for number in (0, 1, 3, 4)] == whys
    for job_id in chain[:-1]:
        service.delete(f"/jobs/{job_id}")
    after = service.settled_contents()
    # Papers, authors and venues from training; papers and authors from all the extensions.
    assert [after[kind] - before.get(kind, 0) for kind in ("segments", "ancestors")] == [5, 1]
    assert list(vectors(service, chain[-1]))[60:] == ["n0", "n1", "n3", "n4"]
    service.delete(f"/jobs/{chain[-1]}")
    assert service.settled_contents() == before


def test_tables_are_read_as_the_first_were_and_beside_training(service, films):
    training = service.submit(small_job(**ENDLESS))
    table = b"id,title,director,actors,plot\n900,Remake,D1,A1|A99,tank w1\n001,Again,D1,A1,joke\n"
    job = extend(service, films, files={"files": ("today.csv", table)}, data={"name": "films-today"})
    service.delete(f"/jobs/{training}")
    assert any("get no label" in warning for warning in job["warnings"])
    assert any("'001'" in warning and "already" in warning for warning in job["warnings"])
    assert service.get(f"/jobs/{job['id']}/metrics").json()["new_nodes"] == {"film": 1, "director": 0, "actor": 1}
    assert set(service.get("/classify/900", params={"job": "films-today"}).json()["labels"]) == {"Drama", "War"}
    service.delete(f"/jobs/{job['id']}")


@pytest.mark.long("postgres")
def test_much_growth_warns_and_a_retrain_is_aligned(service, awkward):
    edges = {"source_type": "paper", "target_type": "tag", "source": list("vwxyz"), "target": [0, 1, 2, 0, 1]}
    job = extend(service, awkward.id, json={"graph": {"edges": [edges]}})
    assert "Retraining is due" in job["warnings"][0]
    body = {
        "graph_id": job["graph_id"],
        "metapaths": ["PTP"],
        "start_from": job["id"],
        "config": {"seed": 5, "steps": 2},
    }
    retrained = service.train(body)
    old, new = (np.array(list(vectors(service, job_id).values())) for job_id in (job["id"], retrained))
    drift = service.get(f"/jobs/{retrained}/metrics").json()["drift"]
    assert (drift["job"], drift["shared_nodes"]) == (job["id"], 18)
    assert drift["mean_cosine"] == pytest.approx((old * new).sum(axis=1).mean(), abs=1e-4)
    assert drift["mean_cosine"] > 0.8
    reply = service.post("/jobs", json=body | {"config": {"dimensions": 8}})
    assert (reply.status_code, "Set config.dimensions to 64" in reply.text) == (422, True)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"graph": {}}, "nothing to add"),
        ({"graph": {"nodes": {"paper": {"ids": ["new"]}}}}, "has 0 feature columns"),
        ({"graph": {"nodes": {"planet": {"ids": ["mars"]}}}}, "no node type 'planet'"),
        ({"graph": {}, "metapaths": ["PAP"]}, "unknown key 'metapaths'"),
    ],
)
def test_a_bad_addition_is_refused_before_anything_is_stored(service, papers, body, cause):
    before = service.get("/graphs").json()["total"]
    reply = service.post(f"/jobs/{papers.id}/extend", json=body)
    assert (reply.status_code, cause in reply.text, service.get("/graphs").json()["total"]) == (422, True, before)


@pytest.mark.long("postgres")
def test_a_retrain_inherits_the_grown_graph_the_settings_and_the_label_sets(service):
    tables = {
        "plays.csv": "user,artist\nann,a\nann,b\nbo,b\nbo,c\ncy,c\ncy,d\n",
        "friends.csv": "user,friend\nann,bo\n",
    }
    mapping = """{target: artist, tables: [{file: plays.csv, source: user, target: artist},
        {file: friends.csv, source: user, target: friend, target_type: user}]}"""
    graph = service.post(
        "/graphs", data={"mapping": mapping}, files=[("files", pair) for pair in tables.items()]
    ).json()
    config = {"preset": "fast", "dimensions": 8}
    first = service.train({"name": (name := uuid4().hex), "graph_id": graph["id"], "config": config})
    service.put(f"/jobs/{first}/labels/kind", json={"labels": {"a": "x", "d": "y"}}).raise_for_status()
    friends = "user,friend\nann,bo\ndi,ann\ned,flo\n"
    job = extend(service, first, files={"files": ("friends.csv", friends)})
    assert [any(part in one for one in job["warnings"]) for part in ("1 of the edges", "2 of the new 'user'")] == [
        True
    ] * 2
    users = vectors(service, job["id"], type="user")
    np.testing.assert_allclose(users["di"], users["ann"], atol=1e-6)
    later = extend(service, first, files={"files": ("friends.csv", friends)})
    assert later["extends"] == job["id"]
    assert f"applied to job {job['id']}" in later["warnings"][0]

    retrained = service.job(service.train({"start_from": name}))
    assert [retrained[key] for key in ("name", "config", "graph_id")] == [name, job["config"], later["graph_id"]]
    assert service.get("/classify/d", params={"job": name, "label_set": "kind"}).json()["known_label"] == "y"
