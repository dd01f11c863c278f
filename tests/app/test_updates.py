import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.archive import read_archive
from stencil_service.store.graphs import load_graph
from stencil_service.store.jobs import get_job
from stencil_service.store.results.collections import collections_of
from tests.changes import METAPATHS, Library, contents
from tests.servers import program
from tests.services import FILMS, FILMS_MAPPING, few_labels, small_job
from tests.stencil_tables.shop import make_shop

FAST = {"preset": "fast", "dimensions": 16}


def change(service, job_id, route="update", **request):
    reply = service.post(f"/jobs/{job_id}/{route}", **request)
    assert reply.status_code == 202, reply.text
    job = service.until_ended(reply.json()["id"])
    assert job["status"] == "succeeded", job["error"]
    return job["id"]


def vectors(service, job_id, *kinds):
    lines = b"".join(service.export(job_id, type=kind) for kind in kinds or ["paper", "author"]).splitlines()
    return {row["node"]: row["vector"] for row in map(json.loads, lines)}


def assert_serves(service, job_id, library):
    def ask(path, **params):
        return service.get(path, params={"job": job_id, **params}).raise_for_status().json()

    graph_id = service.job(job_id)["graph_id"]
    with service.store() as store:
        assert contents(load_graph(store, graph_id)) == contents(Graph.from_dict(library.graph()))
    papers, found = library.papers, vectors(service, job_id)
    assert set(found) == {*papers, *library.authors}
    listed = ask("/nodes", limit=1000)
    assert listed["total"] == len(papers)
    assert {one["node"]: (one["name"], one["label"], one["attributes"]["year"]) for one in listed["nodes"]} == {
        node: (fields["names"], fields["labels"], fields["year"]) for node, fields in papers.items()
    }
    recent = {node for node, fields in papers.items() if (fields["year"] or 0) >= 2017} - {"p0"}
    nearest = ask("/neighbors/p0", k=100, where='{"year": {"gte": 2017}}')["neighbors"]
    assert {one["node"] for one in nearest} == {node for node in recent if len(set(found[node])) > 1}
    assert [one["score"] for one in nearest] == pytest.approx(
        [np.dot(found[one["node"]], found["p0"]) for one in nearest], abs=1e-5
    )
    known = service.post("/classify", json={"job": job_id, "nodes": list(papers)}).json()["results"]
    assert [one["known_label"] for one in known] == [fields["labels"] for fields in papers.values()]
    why = ask("/explain", source="p0", target=list(papers)[-1])
    assert sum(why["shares"].values()) == pytest.approx(why["score"], abs=1e-4)


@pytest.mark.long("postgres")
def test_any_run_of_extensions_updates_and_deletions_serves_the_final_data(service):
    before, library = service.settled_contents(), Library(seed=len(service.settings))
    jobs = [service.train({"graph": library.graph(), "metapaths": METAPATHS, "config": FAST})]
    for _ in range(9):
        old = vectors(service, jobs[-1])
        request, changed = (library.extension(), set()) if library.random.random() < 0.3 else library.update()
        jobs.append(change(service, jobs[-1], "update" if "remove" in request else "extend", json=request))
        assert vectors(service, jobs[-2]) == old
        new = vectors(service, jobs[-1])
        assert all(new[node] == vector for node, vector in old.items() if node not in changed)
        while len(jobs) > 1 and library.random.random() < 0.5:
            service.delete(f"/jobs/{jobs.pop(library.random.randrange(len(jobs) - 1))}").raise_for_status()
        assert_serves(service, jobs[-1], library)
    for job_id in jobs[:-1]:
        service.delete(f"/jobs/{job_id}")
    service.settled_contents()
    assert_serves(service, jobs[-1], library)
    assert vectors(service, jobs[-1]) == new
    service.delete(f"/jobs/{jobs[-1]}")
    assert service.settled_contents() == before


def everything_stored(service):
    if "data_dir" in service.settings:
        return b"".join(path.read_bytes() for path in service.settings["data_dir"].rglob("*") if path.is_file())
    stored = [subprocess.check_output([program("pg_dump"), service.settings["database_url"]])]
    with service.store() as store:
        for key in store.artifacts.keys(""):
            with store.artifacts.open(key) as file:
                stored.append(file.read())
    return b"".join(stored)


@pytest.mark.long("postgres")
def test_the_evaluation_outlasts_the_job_that_was_trained(service):
    trained = service.train(few_labels(small_job(preset="fast", steps=0)))
    evaluation = service.get(f"/jobs/{trained}/metrics").json()["evaluation"]
    first = change(service, trained, json={"remove": {"nodes": {"paper": ["p50"]}}})
    service.delete(f"/jobs/{trained}").raise_for_status()
    second = change(service, first, json={"remove": {"nodes": {"paper": ["p51"]}}})
    metrics = service.get(f"/jobs/{second}/metrics").json()
    assert (metrics["trained_evaluation"], metrics.get("evaluation")) == (evaluation, None)
    for job_id in first, second:
        service.delete(f"/jobs/{job_id}")


@pytest.mark.long("postgres")
def test_a_forgotten_node_is_in_no_file_and_no_table_once_the_earlier_jobs_are_deleted(service):
    secrets = node, name, renamed, country, word = [f"{stem}{uuid4().hex[:10]}" for stem in "inrcw"]
    head, *rows = FILMS.decode().splitlines()
    own = f"{node},{name},D1,A1|A2,tank {word},Drama,{country}\nx{node},{name},D1,A1,{word},Drama,\n"
    table = f"{head},country\n" + "".join(f"{row},FR\n" for row in rows) + own
    graph_id = service.upload_tables(table.encode(), FILMS_MAPPING + "    attributes: [country]\n")["id"]
    jobs = [service.train({"graph_id": graph_id, "config": FAST, "name": (title := uuid4().hex)})]
    service.put(f"/jobs/{jobs[0]}/labels/mine", json={"labels": {node: "a", "001": "a", "002": "b"}}).raise_for_status()
    vector = np.array(vectors(service, jobs[0], "film")[node], dtype=np.float32)
    jobs.append(change(service, title, files={"files": ("films.csv", f"id,title\n{node},{renamed}\n")}))
    removal = json.dumps({"nodes": {"film": [node, f"x{node}"]}})
    jobs.append(
        change(service, title, files={"files": ("films.csv", "id,country\n003,DE\n")}, data={"remove": removal})
    )
    jobs.append(
        last := change(
            service, title, "update", json={"graph": {"nodes": {"film": {"ids": ["004"], "names": ["Four"]}}}}
        )
    )
    served = vectors(service, last, "film", "actor")
    assert service.get(f"/neighbors/{node}", params={"job": last}).status_code == 404
    assert service.get(f"/jobs/{last}/labels/mine").json()["classes"] == {"a": 1, "b": 1}
    service.settled_contents()
    assert all(secret.encode() in everything_stored(service) for secret in secrets)

    for job_id in jobs[:2]:
        service.delete(f"/jobs/{job_id}").raise_for_status()
    service.settled_contents()
    stored = everything_stored(service)
    assert [secret for secret in secrets if secret.encode() in stored] == []
    with service.store() as store, store.database.read() as session:
        trained = collections_of(store, session, get_job(session, last))["film"].segments[0]
        assert not (store.vectors.read_all(session, trained)[0] == vector).all(axis=1).any()
        with store.artifacts.open(f"jobs/{trained.job_id}/{trained.attempt}-parts.npz") as file:
            assert not read_archive(file, "parts", 1)[1]["parts"][48:].any()
    assert vectors(service, last, "film", "actor") == served
    assert service.get(f"/graphs/{graph_id}").json()["nodes"]["film"]["count"] == 48
    again = change(
        service, last, files={"files": ("films.csv", f"{head},country\n{node},Back,D1,A1,tank w1,Drama,FR\n")}
    )
    assert service.get(f"/neighbors/{node}", params={"job": again}).json()["neighbors"][0]["label"] == "Drama"
    for path in f"jobs/{jobs[2]}", f"jobs/{last}", f"jobs/{again}", f"graphs/{graph_id}":
        service.delete(f"/{path}").raise_for_status()


@pytest.mark.long("sqlite")
def test_updates_that_are_sent_at_once_lose_nothing_and_a_pin_rolls_back(service):
    body = {"graph": Library(0).graph(), "metapaths": METAPATHS, "config": FAST, "name": (name := uuid4().hex)}
    first = service.train(body)

    def left(job=name):
        return {f"p{n}" for n in range(20, 24)} & set(
            vectors(service, service.get("/nodes", params={"job": job}).json()["job"])
        )

    def remove(node):
        return change(service, first, json={"remove": {"nodes": {"paper": [node]}}})

    with ThreadPoolExecutor() as threads:
        jobs = list(threads.map(remove, ["p20", "p21"]))
    assert left() == {"p22", "p23"}
    jobs.append(remove("p22"))
    assert left() == {"p23"}
    assert "has the changes of both" in service.job(jobs[-1])["warnings"][0]
    assert service.put(f"/names/{name}", json={"job": first}).status_code == 409
    service.put(f"/names/{name}", json={"job": first, "restore_forgotten": True}).raise_for_status()
    jobs.append(remove("p23"))
    assert left(jobs[-1]) == {"p20", "p21", "p22"}
    assert "goes on answering without this change" in service.job(jobs[-1])["warnings"][0]
    jobs.append(remove("p21"))
    assert len(left()) == 4
    service.delete(f"/names/{name}")
    assert left() == {"p20", "p22"}
    for job_id in first, *jobs:
        service.delete(f"/jobs/{job_id}")


@pytest.mark.long("postgres")
def test_one_table_of_a_database_is_updated_from_a_file_of_its_name(service, tmp_path):
    make_shop(f"sqlite:///{tmp_path}/shop.sqlite")
    files = {"files": ("shop.sqlite", (tmp_path / "shop.sqlite").read_bytes())}
    mapping = service.post("/graphs/draft", files=files).json()["yaml"]
    graph = service.post("/graphs", data={"mapping": mapping}, files=files).json()
    first = service.train({"graph_id": graph["id"], "target": "product", "predict": False, "config": FAST})
    second = change(service, first, files={"files": ("Products.csv", b"id,name,aile\n7,Kettle,1\n")})
    assert service.get("/embeddings/7", params={"job": second}).json()["name"] == "Kettle"
    assert any("'aile', which the job does not use" in warning for warning in service.job(second)["warnings"])

    unknown = service.post(f"/jobs/{first}/update", files={"files": ("rows.csv", b"id,name\n7,Kettle\n")})
    assert (unknown.status_code, "products.csv" in unknown.text) == (422, True)
    broken = service.post(f"/jobs/{first}/update", files={"files": ("products.csv", b"key,name\n7,Kettle\n")})
    assert "has no column 'id'" in service.until_ended(broken.json()["id"])["error"]


def test_filters_give_a_full_k_through_an_index_that_has_changed(service, papers):
    ranks = {"ids": papers.ids, "attributes": {"rank": list(range(700)), "note": ["x'); DROP TABLE jobs; --"] * 700}}
    job = change(
        service,
        papers.id,
        json={"graph": {"nodes": {"paper": ranks}}, "remove": {"nodes": {"venue": ["Graphics Journal"]}}},
    )
    found = np.array(list(vectors(service, job, "paper").values()))
    for most in 3, 35, 350, 690:
        where = {"rank": {"gte": 700 - most}, "note": ranks["attributes"]["note"][0]}
        results = service.post("/neighbors", json={"job": job, "nodes": papers.ids[:8], "where": where}).json()[
            "results"
        ]
        for row, result in enumerate(results):
            exact = np.sort(found[700 - most :] @ found[row])[::-1][:10]
            assert [one["score"] for one in result["neighbors"]] == pytest.approx(exact.tolist(), abs=0.01)
            assert all(one["attributes"]["rank"] >= 700 - most for one in result["neighbors"])
    for where, cause in (
        ('{"rank": {"gt": 1}, "rank": {"lt": 5}}', "repeats the key 'rank'"),
        ('{"rank": {}}', "has no operator"),
        ('{"rnak": 1}', "'rank' (number)"),
        ('{"rank": "1"}', "Give a number"),
        ("rank>1", "JSON object"),
    ):
        reply = service.get("/neighbors/p0", params={"job": job, "where": where})
        assert (reply.status_code, cause in reply.text) == (422, True)
    note = ranks["attributes"]["note"][0]
    values = service.get("/values", params={"job": job, "attribute": "note", "q": "drop"}).json()["values"]
    assert values == [{"value": note, "count": 700}]
    unmatched = service.get("/neighbors/p0", params={"job": job, "where": '{"note": "table"}'}).json()
    assert f"Did you mean {note!r}?" in unmatched["note"]
    service.delete(f"/jobs/{job}")
