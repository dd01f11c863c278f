"""Ways in which a name once lost a change that it had accepted."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from stencil_client import Client
from tests.changes import METAPATHS, Library
from tests.processes import wait_for
from tests.services import FILMS, FILMS_MAPPING

FAST = {"preset": "fast", "dimensions": 16}
PAPERS = {f"p{number}" for number in range(24)}
TWO_CLASSES = {"p0": "a", "p1": "b"}


class Name:
    def __init__(self, stack):
        self.stack, self.name = stack, uuid4().hex

    def train(self, **body):
        graph = {} if "graph_id" in body else {"graph": Library(0).graph(), "metapaths": METAPATHS}
        return self.stack.train({"name": self.name, "config": FAST, **graph, **body})

    def send(self, route, body, job=None):
        reply = self.stack.post(f"/jobs/{job or self.name}/{route}", json=body)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def forget(self, node, node_type="paper"):
        return self.send("update", {"remove": {"nodes": {node_type: [node]}}})

    def add(self, node, route="update", job=None):
        nodes = {"paper": {"ids": [node], "features": [[1, 2, 3, 4]]}}
        wrote = {"source_type": "paper", "relation": "wrote", "target_type": "author"}
        edges = [wrote | {"source": [node], "target": ["a0"]}]
        return self.send(route, {"graph": {"nodes": nodes, "edges": edges}}, job)

    def label(self, method, job, labels):
        self.stack.client.request(method, f"/jobs/{job}/labels/mine", json={"labels": labels}).raise_for_status()

    def settle(self):
        self.stack.until_idle(self.name)

    def listing(self):
        return self.stack.get("/nodes", params={"job": self.name, "limit": 1000}).raise_for_status().json()

    def nodes(self):
        return {one["node"] for one in self.listing()["nodes"]}

    def model(self):
        return self.stack.job(self.listing()["job"])["trained_as"]

    def labels(self):
        question = {"job": self.name, "nodes": sorted(self.nodes()), "label_set": "mine"}
        results = self.stack.post("/classify", json=question).raise_for_status().json()["results"]
        return {one["node"]: one["known_label"] for one in results if one["known_label"]}


@pytest.fixture
def name(stack):
    return Name(stack)


@pytest.mark.long("sqlite")
def test_an_update_that_is_sent_during_a_retrain_reaches_the_new_model(stack, name):
    name.train()
    with stack.paused():
        retrain = stack.submit({"start_from": name.name})
        name.add("new")
    name.settle()
    assert (name.model(), name.nodes()) == (retrain, PAPERS | {"new"})


@pytest.mark.long("sqlite")
def test_an_update_is_served_while_the_retrain_still_runs(stack, name):
    first = name.train()
    with stack.paused():
        retrain = stack.submit({"start_from": name.name, "config": {"dimensions": 16, "steps": 60}})
        assert stack.hold(retrain)
    update = stack.until_ended(name.add("new"))
    assert (name.model(), name.nodes()) == (first, PAPERS | {"new"})

    stack.delete(f"/jobs/{first}").raise_for_status()
    stack.release()
    name.settle()
    assert (name.model(), name.nodes()) == (retrain, PAPERS | {"new"})
    assert stack.job(retrain)["catch_up"] == name.listing()["job"] != update["id"]


@pytest.mark.long("postgres")
def test_an_update_that_is_sent_during_a_training_on_fresh_tables_reaches_the_new_model(stack, name):
    name.train(graph_id=stack.upload_tables()["id"])
    with stack.paused():
        upload = stack.upload_tables(FILMS + b"100,Uploaded,D1,A1,tank w1,Drama\n")
        training = stack.submit({"name": name.name, "graph_id": upload["id"], "config": FAST})
        rows = b"id,title,director,actors,plot\n200,Updated,D2,A2,tear w2\n"
        stack.post(f"/jobs/{name.name}/update", files={"files": ("films.csv", rows)}).raise_for_status()
        name.forget("007", "film")
    name.settle()
    films = {f"{number:03}" for number in [*range(48), 100, 200]}
    assert (name.model(), name.nodes()) == (training, films - {"007"})


@pytest.mark.long
def test_keeping_one_job_of_a_name_keeps_the_retrain_and_the_update(stack, name):
    name.train()
    stack.pause()
    retrain = stack.submit({"start_from": name.name})
    name.add("new")
    stack.replace_worker(keep_jobs_per_name=1)
    try:
        name.settle()
        wait_for(lambda: len(stack.jobs_of(name.name)) == 1, seconds=120)
        assert (name.model(), name.nodes()) == (retrain, PAPERS | {"new"})
    finally:
        stack.replace_worker()


@pytest.mark.long("sqlite")
def test_a_retrain_waits_for_a_queued_forget(stack, name):
    name.train()
    with stack.paused():
        name.forget("p20")
        retrain = stack.submit({"start_from": name.name})
    name.settle()
    assert (name.model(), name.nodes()) == (retrain, PAPERS - {"p20"})


@pytest.mark.long("postgres")
def test_extending_an_earlier_job_does_not_bring_a_forgotten_node_back(name):
    first = name.train()
    name.forget("p20")
    name.settle()
    name.add("new", "extend", first)
    name.settle()
    assert name.nodes() == PAPERS - {"p20"} | {"new"}


@pytest.mark.long("postgres")
def test_changes_under_a_pin_hold_though_the_jobs_that_it_passed_over_were_deleted(stack, name):
    good = name.train()
    later = [name.add(f"bad{number}") for number in range(3)]
    name.settle()
    stack.put(f"/names/{name.name}", json={"job": good}).raise_for_status()
    for job_id in later:
        stack.delete(f"/jobs/{job_id}").raise_for_status()
    name.forget("p20")
    name.settle()
    name.add("new")
    name.settle()
    assert name.nodes() == PAPERS
    stack.delete(f"/names/{name.name}").raise_for_status()
    assert name.nodes() == PAPERS - {"p20"} | {"new"}


@pytest.mark.long("postgres")
def test_a_pin_that_restored_a_node_and_was_freed_leaves_it_forgotten(stack, name):
    first = name.train()
    forget = name.forget("p20")
    name.settle()
    stack.put(f"/names/{name.name}", json={"job": first, "restore_forgotten": True}).raise_for_status()
    stack.delete(f"/names/{name.name}").raise_for_status()
    stack.delete(f"/jobs/{forget}").raise_for_status()
    assert stack.put(f"/names/{name.name}", json={"job": first}).status_code == 409
    name.train()
    assert name.nodes() == PAPERS - {"p20"}


@pytest.mark.long("postgres")
def test_a_node_that_is_listed_again_reaches_an_upload_though_a_pin_has_restored_it_meanwhile(stack, name):
    first = name.train()
    name.forget("p20")
    name.settle()
    with stack.paused():
        name.add("p20")
        stack.submit({"name": name.name, "graph": Library(0).graph(), "metapaths": METAPATHS, "config": FAST})
        stack.put(f"/names/{name.name}", json={"job": first, "restore_forgotten": True}).raise_for_status()
    name.settle()
    stack.delete(f"/names/{name.name}").raise_for_status()
    assert name.nodes() == PAPERS


@pytest.mark.long("postgres")
def test_a_retrain_under_a_pin_keeps_the_upload_that_came_after_the_pin(stack, name):
    stack.put(f"/names/{name.name}", json={"job": name.train()}).raise_for_status()
    name.train(graph=Library(0, papers=26).graph())
    retrain = stack.train({"start_from": name.name})
    stack.delete(f"/names/{name.name}").raise_for_status()
    assert (name.model(), name.nodes()) == (retrain, PAPERS | {"p24", "p25"})


@pytest.mark.long("postgres")
def test_a_rollback_past_a_forget_and_its_reverse_leaves_the_node_known(stack, name):
    first = name.train()
    name.forget("p20")
    name.add("p20")
    name.settle()
    stack.put(f"/names/{name.name}", json={"job": first}).raise_for_status()
    name.train()
    stack.delete(f"/names/{name.name}").raise_for_status()
    assert name.nodes() == PAPERS


@pytest.mark.long
def test_updates_that_wait_in_a_backup_are_all_applied_after_a_restore(stack, name):
    old = [name.train(), *(name.add(f"old{number}") for number in range(3))]
    name.settle()
    for job_id in old[:-1]:
        stack.delete(f"/jobs/{job_id}").raise_for_status()
    stack.pause()
    name.forget("p20")
    name.add("new")
    stack.restore(stack.back_up())
    name.settle()
    assert name.nodes() == PAPERS - {"p20"} | {"old0", "old1", "old2", "new"}


@pytest.mark.long("sqlite")
def test_eight_patches_at_once_keep_eight_labels(name):
    job_id = name.train()
    name.label("PUT", job_id, TWO_CLASSES)
    given = {f"p{number}": "ab"[number % 2] for number in range(2, 10)}
    with ThreadPoolExecutor(len(given)) as threads:
        list(threads.map(lambda node: name.label("PATCH", job_id, {node: given[node]}), given))
    assert name.labels() == TWO_CLASSES | given


def test_labels_that_are_given_while_an_update_waits_reach_the_name(stack, name):
    first = name.train()
    with stack.paused():
        name.add("new")
        name.label("PUT", first, TWO_CLASSES)
    name.settle()
    assert "new" in name.nodes()
    assert name.labels() == TWO_CLASSES


@pytest.mark.long("postgres")
def test_labels_that_are_given_to_a_replaced_job_reach_the_name(name):
    first = name.train()
    name.label("PUT", first, TWO_CLASSES)
    update = name.add("new")
    name.settle()
    name.label("PATCH", update, {"new": "a"})
    name.label("PATCH", first, {"p2": "b"})
    assert name.labels() == TWO_CLASSES | {"new": "a", "p2": "b"}


@pytest.fixture
def predicting_graph(stack):
    """The id of an upload whose mapping has `predict`."""
    return stack.until_read(stack.upload_tables(mapping=FILMS_MAPPING + "predict: actor-film\n")["id"])["id"]


@pytest.mark.long("postgres")
def test_a_retrain_of_a_job_that_declined_to_predict_does_not_predict(stack, name, predicting_graph):
    name.train(graph_id=predicting_graph, predict=False)
    assert stack.job(stack.train({"start_from": name.name}))["predict"] is None


@pytest.mark.long("postgres")
def test_a_retrain_that_is_given_only_a_seed_keeps_its_preset(stack, name):
    first = name.train(config={"preset": "fast"})
    retrain = stack.train({"start_from": name.name, "config": {"seed": 7}})
    assert stack.job(retrain)["config"] == stack.job(first)["config"] | {"seed": 7}


@pytest.mark.long("postgres")
def test_the_client_can_decline_to_predict(stack, predicting_graph):
    client = Client(str(stack.client.base_url))
    job = client.train(graph_id=predicting_graph, predict=False, preset="fast", progress=False)
    assert stack.job(job.id)["predict"] is None
