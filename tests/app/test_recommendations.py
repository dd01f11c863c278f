import csv
import io
import json
import weakref

import pyarrow.parquet as pq
import pytest

from stencil_service.graphs import loaded
from tests.shops import aisle_of, bought_by, edges, grocer, shop

SHOP = shop(96, 160)


@pytest.fixture(scope="session")
def job(service):
    return service.train({"graph": SHOP, "predict": "user-item", "config": {"preset": "fast"}})


def ask(service, job, **body):
    return service.post("/recommend", json={"job": job, **body})


def nodes_of(answer):
    return [item["node"] for item in answer["recommendations"]]


@pytest.mark.long("sqlite")
def test_a_job_with_only_predict_recommends_is_evaluated_and_serves_vectors(service, job):
    assert (service.job(job)["target"], service.job(job)["predict"]) == ("item", "user-item")
    answer = service.get("/recommend/u3", params={"job": job, "k": 5}).json()
    assert (answer["job"], answer["type"], answer["node"], answer["basis"]) == (job, "user", "u3", "links")
    assert set(answer["recommendations"][0]) == {"node", "type", "name", "score", "repeat"}
    assert {aisle_of(item) for item in nodes_of(answer)} == {3}
    assert not set(nodes_of(answer)) & bought_by(SHOP, "u3")
    metrics = service.get(f"/jobs/{job}/metrics").json()
    assert metrics["evaluation"]["metric"] == "recall@20"
    assert metrics["evaluation"]["score"] > 2 * metrics["evaluation"]["baselines"]["popular"]
    assert "item-[to]->tag" in metrics["relation_shares"]
    assert service.get("/neighbors/i0", params={"job": job}).is_success


def test_batches_baskets_and_pairs_name_what_is_missing(service, job):
    batch = ask(service, job, nodes=["u1", "ghost", "nobody"], k=3).json()
    assert ([one["basis"] for one in batch["results"]], batch["missing"]) == (["links", "popular"], ["ghost"])
    baskets = ask(service, job, baskets=[["i2", "ghost"], []], ids=["i2", "i10", "i11"], exclude=["i11"]).json()
    assert (nodes_of(baskets["results"][0]), len(baskets["results"]), baskets["missing"]) == (["i10"], 2, ["ghost"])
    best = batch["results"][0]["recommendations"][0]
    pairs = [["u1", best["node"]], ["u1", "ghost"], {"source": "u1", "target": "i0"}]
    scored = service.post("/links/score", json={"job": job, "pairs": pairs}).json()
    assert scored["results"][0] == {"source": "u1", "target": best["node"], "score": pytest.approx(best["score"], 1e-4)}
    assert (scored["results"][1]["score"] < best["score"], scored["missing"]) == (True, ["ghost"])


def test_reasons_lead_from_the_source_to_the_item(service, job):
    for item in service.get("/recommend/u3", params={"job": job, "explain": True}).json()["recommendations"]:
        stops = item["reasons"][0]["nodes"]
        assert (stops[0]["node"], stops[-1]["node"]) == ("u3", item["node"])


def test_everyones_list_is_exported_in_each_format(service, job):
    def export(file_format):
        return service.get(f"/jobs/{job}/recommendations", params={"k": 3, "format": file_format}).content

    lines = list(map(json.loads, export("jsonl").splitlines()))
    assert [line["node"] for line in lines] == SHOP["nodes"]["user"]["ids"]
    assert nodes_of(lines[7]) == nodes_of(ask(service, job, nodes=["u7"], k=3).json()["results"][0])
    expected = [(line["node"], item) for line in lines for item in nodes_of(line)]
    rows, table = (
        list(csv.DictReader(io.StringIO(export("csv").decode()))),
        pq.read_table(io.BytesIO(export("parquet"))),
    )
    assert [(row["node"], row["recommendation"]) for row in rows] == expected
    assert [(row["node"], row["recommendation"]) for row in table.to_pylist()] == expected
    assert rows[0]["name"].startswith("'=Item")


def test_an_extension_brings_new_links_into_the_answers(service, job):
    first = nodes_of(ask(service, job, nodes=["u1"]).json()["results"][0])[0]
    graph = {"edges": [edges("user", "item", [("u1", first), ("new", "i4"), ("new", "i12")])]}
    extension = service.until_ended(service.post(f"/jobs/{job}/extend", json={"graph": graph}).json()["id"])["id"]
    earlier, new = ask(service, extension, nodes=["u1", "new"], k=5).json()["results"]
    assert first not in nodes_of(earlier)
    assert {aisle_of(item) for item in nodes_of(new)} == {4}
    assert ask(service, job, nodes=["new"]).json()["missing"] == ["new"]


@pytest.mark.long("postgres")
def test_a_mapping_may_predict_and_a_retrain_keeps_that(service):
    mapping = "{predict: user-item, tables: [{file: films.csv, source: user, target: item, time: at}]}"
    table = b"user,item,at\nann,tea,2024-01-01\nann,milk,2024-01-02\nbo,tea,2024-01-03\n"
    first = service.train({"graph_id": service.upload_tables(table, mapping)["id"], "config": {"preset": "fast"}})
    assert any("too few links" in warning for warning in service.job(first)["warnings"])
    assert nodes_of(service.get("/recommend/bo", params={"job": service.train({"start_from": first})}).json()) == [
        "milk"
    ]


def test_what_cannot_be_answered_is_refused(service, job, papers):
    replies = {
        "predicts no links": papers.get("/recommend/p0"),
        "no 'user' with the id 'i0'": service.get("/recommend/i0", params={"job": job}),
        "exactly one of nodes and baskets": ask(service, job),
        "STENCIL_MAX_EXPLAINED": ask(service, job, nodes=["u0"] * 200, explain=True),
        "No relation gives the hop": service.post("/jobs", json={"graph": SHOP, "predict": "user-tag"}),
    }
    assert [reply.status_code for reply in replies.values()] == [409, 404, 422, 413, 422]
    assert all(part in reply.json()["detail"] for part, reply in replies.items())


def test_recommendations_follow_an_update_and_its_attributes(service, job):
    best = nodes_of(ask(service, job, nodes=["u3"]).json()["results"][0])[0]
    items = [item for item in SHOP["nodes"]["item"]["ids"] if item not in (best, "i0")]
    cheap = {"ids": items, "attributes": {"price": [int(item[1:]) for item in items]}}
    moved = edges("user", "item", [("u4", item) for item in ("i5", "i13", "i21")], relation="bought")
    remove = {
        "nodes": {"item": [best, "i0"]},
        "edges": [{"source_type": "user", "target_type": "item", "source": ["u4"]}],
    }
    reply = service.post(
        f"/jobs/{job}/update", json={"graph": {"nodes": {"item": cheap}, "edges": [moved]}, "remove": remove}
    )
    updated = service.until_ended(reply.json()["id"])["id"]
    first, second = ask(service, updated, nodes=["u3", "u4"], k=3, explain=True).json()["results"]
    assert [{aisle_of(item) for item in nodes_of(one)} for one in (first, second)] == [{3}, {5}]
    assert f'"{best}"' not in json.dumps(first)
    assert ask(service, updated, baskets=[[best]]).json()["missing"] == [best]
    found = service.get("/recommend/nobody", params={"job": updated, "where": '{"price": {"gte": 150}}', "k": 5}).json()
    assert [one["attributes"]["price"] >= 150 for one in found["recommendations"]] == [True] * 5
    service.delete(f"/jobs/{updated}")


def test_the_api_holds_one_copy_of_a_jobs_graph(service, job, monkeypatch):
    loads = []

    def load_here(store, load, *arguments):
        loads.append(load)
        return load(store, *arguments)

    monkeypatch.setattr(loaded, "loaded_apart", load_here)
    with service.store() as store, store.database.read() as session:
        without_recommender = weakref.ref(loaded.loaded_graph_of(store, session, job))
        assert without_recommender().recommender is None
        both = loaded.loaded_with_recommender(store, job)
        assert without_recommender() is None
        assert loaded.loaded_graph_of(store, session, job) is both
        assert loaded.attributes_of(store, session, job, "item") is both.graph.nodes["item"].attributes
    assert len(loads) == 2
    assert both.graph.relations[0] is both.recommender.graph.relations[0]


@pytest.mark.long("postgres")
def test_a_shop_recommends_repeats_unless_they_are_excluded(service):
    job = service.train({"graph": grocer(), "predict": "customer-product", "config": {"preset": "fast"}})
    assert "buy_again" in service.get(f"/jobs/{job}/metrics").json()["evaluation"]["baselines"]
    first = service.get("/recommend/c0", params={"job": job, "explain": True}).json()["recommendations"][0]
    assert (first["repeat"], first["reasons"][0]["signal"]) == (True, "buy_again")
    for options, has_repeats in ({}, True), ({"exclude_linked": True}, False):
        text = service.get(f"/jobs/{job}/recommendations", params={"format": "csv", **options}).text
        assert any(row["repeat"].lower() == "true" for row in csv.DictReader(io.StringIO(text))) == has_repeats
    service.delete(f"/jobs/{job}")
