import json
from datetime import date, timedelta
from uuid import uuid4

import numpy as np
import pytest

from stencil_client import Client
from tests.app.test_updates import FAST, change, everything_stored
from tests.processes import wait_for

MAPPING = """
target: customer
tables:
  - {file: customers.csv, type: customer, id: id, time: joined, attributes: [joined, plan], links: {town: town}}
  - {file: orders.csv, type: order, id: id, time: at, links: {customer: customer}, attributes: [total, state]}
"""
CHURN = {"table": "orders", "aggregate": "count", "within": "30 days", "is": {"eq": 0}}
SPEND = {"table": "orders", "aggregate": "sum", "column": "total", "within": "30 days"}
HEADER = "id,customer,at,total,state\n"
DAYS = 300


def day(number):
    return str(date(2024, 1, 1) + timedelta(days=int(number)))


def tables():
    """Each customer orders at a pace of their own. The first stops on day 40, and the second never does."""
    rng = np.random.default_rng(0)
    customers = "id,joined,plan,town\n" + "".join(f"c{n},{day(0)},{'ab'[n % 2]},t{n % 7}\n" for n in range(150))
    orders = [(0, at) for at in range(0, 41, 4)] + [(1, at) for at in range(0, DAYS + 1, 2)]
    for customer in range(2, 150):
        last = rng.choice([DAYS, rng.integers(DAYS)])
        orders += [(customer, at) for at in rng.uniform(0, last, 1 + rng.poisson(last * rng.uniform(0.01, 0.15)))]
    rows = [f"o{n},c{who},{day(at)},{10 + who % 5 * 20},paid\n" for n, (who, at) in enumerate(orders)]
    return {"customers.csv": customers, "orders.csv": HEADER + "".join(rows)}


def train(service, name):
    files = [("files", pair) for pair in tables().items()]
    graph = service.post("/graphs", params={"keep": False}, data={"mapping": MAPPING}, files=files).json()
    return service.train({"graph_id": graph["id"], "config": FAST, "name": name})


def ready(service, job, name):
    def ended():
        told = service.get(f"/jobs/{job}/labels/{name}", params={"scores": True}).raise_for_status().json()
        return told["status"] != "improving" and told

    return wait_for(ended)


def ask(service, job, node, route="classify", **params):
    return service.get(f"/{route}/{node}", params={"job": job, **params}).raise_for_status().json()


@pytest.fixture(scope="module")
def shop(service):
    job = train(service, None)
    service.put(f"/jobs/{job}/labels/churn", json={"outcome": CHURN}).raise_for_status()
    ready(service, job, "churn")
    yield job
    service.delete(f"/jobs/{job}")


@pytest.mark.long("sqlite")
def test_an_outcome_is_backtested_and_answers_as_of_any_moment(service, shop):
    told = ready(service, shop, "churn")
    evaluation = told["evaluation"]
    assert (told["status"], told["outcome"], told["fitted_until"]) == ("ready", CHURN, day(DAYS))
    assert set(evaluation["baselines"]) == {"last_period", "recency", "commonest_class"}
    assert evaluation["score"] > 0.8
    assert day(DAYS - 30) in evaluation["held_out"]
    assert told["scores"]["lift"] > 1.2
    assert sum(tenth["cases"] for tenth in told["scores"]["calibration"]) == 150

    gone, loyal = ask(service, shop, "c0", explain=True), ask(service, shop, "c1")
    assert (gone["label"], loyal["label"], gone["as_of"]) == ("true", "false", day(DAYS))
    assert any("order" in reason["text"] for reason in gone["reasons"]["aggregates"])
    then = ask(service, shop, "c0", as_of=day(40))
    assert (then["label"], then["fitted_on_later_outcomes"], gone["fitted_on_later_outcomes"]) == ("false", True, False)
    assert ask(service, shop, "c1", as_of=day(DAYS + 200))["label"] == "true"
    assert ask(service, shop, "c1", as_of="1999-01-01")["probabilities"].keys() == {"true", "false"}

    path = f"/jobs/{shop}/labels/churn"
    lines = service.get(f"{path}/predictions", params={"as_of": day(40)}).text.splitlines()
    exported = {row["node"]: row["probabilities"]["true"] for row in map(json.loads, lines)}
    assert exported["c0"] == pytest.approx(then["probabilities"]["true"])
    likely = service.get(f"{path}/likely", params={"label": "true", "as_of": day(40), "limit": 3}).json()["nodes"]
    assert [one["probabilities"]["true"] for one in likely] == pytest.approx(sorted(exported.values())[:-4:-1])
    assert "probabilities.true" in service.get(f"{path}/predictions", params={"format": "csv"}).text.replace("_", ".")


def test_a_ranking_has_the_nodes_in_order_with_their_reasons(service, shop, tmp_path):
    def ranking(**options):
        with Client(str(service.client.base_url)) as client:
            path = client.job(shop).export_ranking("churn", tmp_path / "ranking.jsonl", **options)
        return list(map(json.loads, path.read_text().splitlines()))

    everyone = ranking()
    probabilities = [row["probability"] for row in everyone]
    assert (len(everyone), probabilities) == (150, sorted(probabilities, reverse=True))
    assert probabilities[0] == pytest.approx(ask(service, shop, everyone[0]["node"])["probabilities"]["true"])
    active = ranking(active_within="10 days")
    assert [row["node"] for row in active] == [
        row["node"] for row in everyone if (row["last_active"] or "") > day(DAYS - 10)
    ]
    (safest,) = ranking(lowest=True, limit=1, explain=True)
    assert (safest["rank"], safest["probability"]) == (1, pytest.approx(probabilities[-1]))
    assert safest["reasons"] == ranking(label="false", limit=1, explain=True)[0]["reasons"] != []
    assert ranking(as_of="1999-01-01", explain=True) == []
    for options, status in ({"label": "maybe"}, 404), ({"active_within": "soon"}, 422), ({"limit": 0}, 422):
        assert service.get(f"/jobs/{shop}/labels/churn/ranking", params=options).status_code == status


def test_the_dated_tables_and_a_nodes_events(service, shop):
    with Client(str(service.client.base_url)) as client:
        job = client.job(shop)
        orders = next(table for table in job.dated_tables() if table["name"] == "orders")
        events = job.events("c0", 2, offset=1, as_of=day(20))
    assert orders["columns"] == {"total": "number", "state": "text"}
    assert {"type": "customer", "by": ["customer"], "own": True} in orders["leads_to"]
    assert [event["time"] for event in events] == [day(16), day(12)]
    assert events[0]["values"] == {"total": 10, "state": "paid"}
    assert events[0]["nodes"] == [{"type": "order", "node": "o4", "name": None}]
    assert ask(service, shop, "c0", "events")["total"] == 11
    for node, options, status in ("nobody", {}, 404), ("c0", {"table": "ordres"}, 422), ("c0", {"limit": 1001}, 422):
        assert service.get(f"/events/{node}", params={"job": shop, **options}).status_code == status


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"outcome": CHURN | {"table": "town"}}, "has no time"),
        ({"outcome": CHURN | {"table": "ordres"}}, "'orders'"),
        ({"outcome": CHURN | {"within": "2 years"}}, "at most 100 days"),
        ({"outcome": CHURN | {"is": {"gt": 1000}}}, "never happens"),
        ({"outcome": SPEND | {"column": "state"}}, "a column of numbers: 'total'"),
        (
            {"examples": [{"node": "c1", "time": "soon", "label": "a"}]},
            "examples[0].time is 'soon'",
        ),
        ({"examples": [{"node": "nobody", "time": 0, "label": "a"}]}, "'nobody'"),
        ({"outcome": CHURN, "labels": {}}, "'labels'"),
    ],
)
def test_a_question_that_does_not_fit_is_refused_and_the_earlier_set_stays(service, shop, body, cause):
    reply = service.put(f"/jobs/{shop}/labels/churn", json=body)
    assert reply.status_code == 422
    assert cause in reply.json()["detail"]
    assert service.get(f"/jobs/{shop}/labels/churn").json()["outcome"] == CHURN


def test_a_forecast_is_replaced_by_another_of_its_name(service, shop):
    path = f"/jobs/{shop}/labels/replaced"
    service.put(path, json={"outcome": CHURN}).raise_for_status()
    assert service.put(path, json={"outcome": SPEND}).json()["kind"] == "number"
    service.delete(path).raise_for_status()


def test_what_a_forecast_cannot_answer_is_refused(service, shop):
    for reply, status in (
        (service.get("/classify/c1", params={"job": shop, "as_of": "yesterday"}), 422),
        (service.post("/classify", json={"job": shop, "vectors": [[1] * 16]}), 422),
        (service.get("/regress/c1", params={"job": shop, "label_set": "churn"}), 409),
        (service.get(f"/jobs/{shop}/labels/churn/suspect"), 409),
        (service.client.patch(f"/jobs/{shop}/labels/churn", json={"labels": {"c1": "true"}}), 409),
    ):
        assert reply.status_code == status, reply.text


@pytest.mark.long("postgres")
def test_a_names_forecasts_follow_its_rows_and_forget_its_nodes(service):
    before = service.settled_contents()
    jobs = [train(service, name := uuid4().hex)]
    secret = f"s{uuid4().hex}"
    jobs.append(change(service, name, files={"files": ("customers.csv", f"id,joined,town\n{secret},{day(0)},t1\n")}))
    examples = [{"node": f"c{n}", "time": day(at), "label": n % 5} for n in range(60) for at in (100, 150, 200)]
    examples.append({"node": secret, "time": day(100), "label": 2})
    service.put(f"/jobs/{name}/labels/size", json={"examples": examples, "kind": "number"}).raise_for_status()
    service.put(f"/jobs/{name}/labels/churn", json={"outcome": CHURN}).raise_for_status()
    assert ready(service, name, "size")["labelled"] == 181
    estimate = ask(service, name, "c104", "regress")
    assert 0 <= estimate["low"] <= estimate["value"] == pytest.approx(4, abs=0.5)
    assert estimate["high"] <= 4
    ready(service, name, "churn")
    assert ask(service, name, "c0")["label"] == "true"

    returned = "".join(f"r{at},c0,{day(at)},10,paid\n" for at in range(DAYS - 60, DAYS + 6, 3))
    remove = {"remove": json.dumps({"nodes": {"customer": [secret]}})}
    jobs.append(change(service, name, files={"files": ("orders.csv", HEADER + returned)}, data=remove))
    assert ask(service, name, "c0")["label"] == "false"
    assert ask(service, jobs[0], "c0")["label"] == "true"
    assert ready(service, name, "churn")["fitted_until"] == day(DAYS + 3)
    assert ready(service, name, "size")["labelled"] == 180

    service.delete(f"/jobs/{name}/labels/churn").raise_for_status()
    for job in jobs[:2]:
        service.delete(f"/jobs/{job}").raise_for_status()
    assert [one["name"] for one in service.get(f"/jobs/{name}/labels").json()["label_sets"]] == ["size"]
    service.settled_contents()
    assert secret.encode() not in everything_stored(service)
    service.delete(f"/jobs/{jobs[2]}").raise_for_status()
    assert service.settled_contents() == before
