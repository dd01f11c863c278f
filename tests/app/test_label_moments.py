"""Labels with no date are never matched with the rows that came after them."""

import json
import re
from uuid import uuid4

import numpy as np
import pytest
from sqlalchemy import update

from stencil_service.store.models import NamedLabels, StoredGraph
from tests.app.test_forecasts import ask, day, ready
from tests.app.test_updates import FAST, change
from tests.processes import wait_for
from tests.services import small_job

MAPPING = """
target: customer
tables:
  - {file: customers.csv, type: customer, id: id, label: stays}
  - {file: orders.csv, source: customer, target: product, time: at}
"""
ORDERS = "customer,product,at\n"
CUSTOMERS = 96


def labels_of(customers):
    return {f"c{n}": "yes" if n % 2 else "no" for n in customers}


def customers_file(labelled):
    labels = labels_of(labelled)
    return "customers.csv", "id,stays\n" + "".join(f"c{n},{labels.get(f'c{n}', '')}\n" for n in range(CUSTOMERS))


def early_orders():
    """They say nothing of who stays."""
    rng = np.random.default_rng(0)
    rows = [f"c{n},p{rng.integers(12)},{day(at)}\n" for n in range(CUSTOMERS) for at in rng.integers(100, size=3)]
    return "".join(rows) + f"c0,p0,{day(100)}\n"


def late_orders():
    """They give it away: only those who stay order again, and all the same old and new products."""
    return "".join(f"c{n},p{p},{day(170 + p)}\n" for n in range(1, CUSTOMERS, 2) for p in range(8, 21))


def train(service, name, labelled, orders):
    files = [("files", customers_file(labelled)), ("files", ("orders.csv", ORDERS + orders))]
    graph = service.post("/graphs", params={"keep": False}, data={"mapping": MAPPING}, files=files).json()
    return service.train({"graph_id": graph["id"], "config": FAST, "name": name})


def add_late_orders(service, job):
    return change(service, job, files={"files": ("orders.csv", ORDERS + late_orders())})


def score(service, job, name):
    return ready(service, job, name)["evaluation"]["score"]


@pytest.mark.long("postgres")
def test_neither_an_update_nor_a_retraining_matches_labels_with_later_rows(service):
    jobs = [train(service, name := uuid4().hex, range(CUSTOMERS), early_orders())]
    honest = ready(service, jobs[0], "graph")
    assert "filling in the present" in honest["evaluation"]["held_out"]
    assert honest["evaluation"]["score"] < 0.7

    jobs.append(add_late_orders(service, name))
    assert score(service, jobs[-1], "graph") == pytest.approx(honest["evaluation"]["score"], abs=0.05)
    assert ask(service, jobs[-1], "c1")["probabilities"] != ask(service, jobs[0], "c1")["probabilities"]

    jobs.append(service.train({"start_from": jobs[-1], "name": name}))
    retrained = ready(service, jobs[-1], "graph")
    assert retrained["evaluation"]["score"] < 0.7
    assert "restates" not in json.dumps([retrained["warnings"], service.job(jobs[-1])["warnings"]])
    assert "links" in service.get(f"/jobs/{jobs[-1]}/metrics").json()["evaluation"]["held_out"]
    for job in reversed(jobs):
        service.delete(f"/jobs/{job}")


@pytest.mark.parametrize("is_of_earlier_release", [False, True])
@pytest.mark.long("postgres")
def test_a_patch_gives_only_its_own_labels_a_new_moment(service, is_of_earlier_release):
    jobs = [train(service, name := uuid4().hex, (), early_orders())]
    path = f"/jobs/{name}/labels/few"
    service.put(path, json={"labels": labels_of(range(28))}).raise_for_status()
    honest = score(service, name, "few")
    if is_of_earlier_release:
        with service.store() as store, store.database.write() as session:
            session.execute(update(NamedLabels).filter_by(name=name).values(moments=None))
            graph = session.get_one(StoredGraph, service.job(name)["graph_id"])
            graph.summary = {key: value for key, value in graph.summary.items() if key != "now"}

    jobs.append(add_late_orders(service, name))
    service.client.patch(path, json={"labels": {"c28": "no"}}).raise_for_status()
    assert max(honest, score(service, name, "few")) < 0.8

    # A fresh upload has another model, of another width, which is trained on the later rows.
    files = [("files", customers_file(())), ("files", ("orders.csv", ORDERS + early_orders() + late_orders()))]
    graph = service.post("/graphs", params={"keep": False}, data={"mapping": MAPPING}, files=files).json()
    jobs.append(service.train({"graph_id": graph["id"], "config": FAST | {"dimensions": 24}, "name": name}))
    assert score(service, name, "few") < 0.8
    jobs.append(service.train({"start_from": jobs[-1]}))
    assert score(service, jobs[-1], "few") < 0.8

    service.put(path, json={"labels": labels_of(range(28))}).raise_for_status()
    assert score(service, name, "few") > 0.95
    for job in reversed(jobs):
        service.delete(f"/jobs/{job}")


@pytest.mark.long("postgres")
def test_a_catch_up_keeps_the_moment_of_the_change_that_brought_the_labels(service):
    jobs = [train(service, name := uuid4().hex, (), early_orders())]
    # The training cannot start while the worker is busy, so both updates come during it.
    blocker = service.submit(small_job(steps=100_000))
    training = service.submit({"start_from": jobs[0], "name": name})
    jobs.append(change(service, name, files={"files": customers_file(range(28))}))
    honest = score(service, jobs[-1], "graph")
    jobs.append(add_late_orders(service, name))
    service.delete(f"/jobs/{blocker}")
    catch_up = wait_for(lambda: service.job(training)["catch_up"])
    assert service.until_ended(catch_up)["status"] == "succeeded"
    assert score(service, catch_up, "graph") == pytest.approx(honest, abs=0.02)
    for job in catch_up, training, *reversed(jobs):
        service.delete(f"/jobs/{job}")


@pytest.mark.long("postgres")
def test_labels_that_restate_the_rows_are_shown_the_outcome_to_ask_for(service):
    job = train(service, None, range(CUSTOMERS), early_orders() + late_orders())
    told = ready(service, job, "graph")
    (warning,) = [warning for warning in told["warnings"] if "restates" in warning]
    assert warning in service.job(job)["warnings"]
    assert "filling in the present" in service.get(f"/jobs/{job}/metrics").json()["evaluation"]["held_out"]
    assert warning.endswith('stencil predict "count(orders) = 0" --for customer --within "90 days"')
    body = json.loads(re.search(r"\{.*\}", warning)[0])
    assert body == {"outcome": {"table": "orders", "aggregate": "count", "is": {"eq": 0}, "within": "90 days"}}
    assert ask(service, job, "c2", explain=True)["reasons"]["aggregates"][0]["text"].startswith("no order for")
    service.delete(f"/jobs/{job}")
