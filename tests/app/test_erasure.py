"""Erasing nodes, through the client. The proof is a search of all stored bytes."""

from uuid import uuid4

import pytest

from stencil_client import Client, ClientError
from stencil_service.store.jobs import get_job
from tests.app.test_updates import change, everything_stored
from tests.services import FILMS, FILMS_MAPPING

FAST = {"preset": "fast", "dimensions": 16}
UNLABELLED = FILMS_MAPPING.replace("    label: genres\n", "").replace(', genres: "|"', "")


@pytest.fixture
def client(service):
    with Client(str(service.client.base_url)) as client:
        yield client


@pytest.fixture
def node():
    return f"id{uuid4().hex}"


def upload(service, *nodes):
    rows = "".join(f"{node},Title of {node},D1,A1|A2,tank w1,Drama\n" for node in nodes)
    return service.upload_tables(FILMS + rows.encode(), UNLABELLED)["id"]


def is_stored(service, node):
    stored = everything_stored(service)
    return node.encode() in stored or node.encode().hex().encode() in stored  # as Postgres dumps bytes


def serves(service, job, node):
    return service.get(f"/embeddings/{node}", params={"job": job}).is_success


def remove_all(service, client, *names, graphs=()):
    for name in names:
        for job in client.jobs(name=name):
            job.delete()
    for graph_id in graphs:
        service.delete(f"/graphs/{graph_id}").raise_for_status()


def test_erasing_deletes_only_what_holds_the_node_and_leaves_no_byte_of_it(service, client, node):
    name, other_name = f"a/{uuid4().hex}", uuid4().hex
    graph_id = upload(service)
    before = client.train(graph_id=graph_id, name=name, **FAST)
    links = {"source_type": "film", "target_type": "actor", "source": [node], "target": ["A1"]}
    row = f"id,title,director,actors,plot\n{node},Mine,D1,A1,tank w1\n"
    added = client.job(change(service, before.id, "extend", files={"files": ("films.csv", row)}))
    added.put_labels("mine", {node: "a", "001": "a", "002": "b"})
    branch = added.update({"nodes": {"film": {"ids": [node], "names": ["Renamed"]}}}, name=other_name)

    with pytest.raises(ClientError, match="nothing of theirs to erase: 'typo'"):
        added.erase([node, "typo"])
    assert serves(service, name, node)
    removal = {"remove": {"nodes": {"film": [node]}}}
    sent = service.post(f"/jobs/{added.id}/update", json=removal, headers={"Idempotency-Key": f"forget-{node}"})
    client.job(sent.json()["id"]).wait()
    # Neither of these holds the node, but one has its id in a file, and the other in an error.
    unlinked = client.job(name).update(remove={"edges": [links]})
    form = {"data": {"remove": f'{{"nodes": {{"film": ["{node}"]}}}}'}, "files": {"files": ("films.csv", "id\n001\n")}}
    refused = service.until_ended(service.post(f"/jobs/{unlinked.id}/update", **form).json()["id"])
    assert node in refused["error"]
    assert [job["id"] for job in added.erase(node, dry_run=True)["jobs"]] == [added.id, branch.id]

    client.pin(pin := uuid4().hex, added)
    with pytest.raises(ClientError, match=f"not erased.*pinned to '{pin}'.*serves the name '{other_name}'"):
        added.erase(node)
    assert serves(service, pin, node)
    client.unpin(pin)
    branch.forget(node)
    erased = added.erase(node)
    assert (erased["status"], erased["job"], set(erased["deleted"])) == ("erased", unlinked.id, {added.id, branch.id})
    assert not is_stored(service, node)
    assert all(serves(service, job, "001") for job in (before.id, name, other_name))
    with service.store() as store, store.database.read() as session:
        assert get_job(session, sent.json()["id"]).request_digest == ""  # which would confirm a guessed id
    assert unlinked.labels("mine")["classes"] == {"a": 1, "b": 1}
    assert unlinked.erase(node) == erased | {"deleted": []}
    remove_all(service, client, name, other_name, graphs=[graph_id])


@pytest.mark.long("postgres")
def test_a_node_that_a_new_upload_left_out_is_erased_but_not_from_other_data(service, client, node):
    name, other_name, shared = uuid4().hex, uuid4().hex, f"id{uuid4().hex}"
    graphs = first, second, unrelated = upload(service, node, shared), upload(service), upload(service, shared)
    earlier = client.train(graph_id=first, name=name, **FAST)
    earlier.put_labels("mine", {node: "a", "001": "a", "002": "b"})
    later = client.train(graph_id=second, name=name, **FAST)
    client.train(graph_id=unrelated, name=other_name, **FAST)

    # One request, as from a command that is then interrupted.
    step = service.post(f"/jobs/{name}/erase", json={"nodes": [node, shared]}).json()
    assert (step["status"], step["deleted"], step["graphs"]) == ("erasing", [earlier.id], [first])
    assert later.erase([node, shared])["status"] == "erased"
    assert not is_stored(service, node)
    assert [client.graph(graph_id)["nodes"]["film"]["count"] for graph_id in graphs] == [48, 48, 49]
    assert serves(service, other_name, shared)
    assert not serves(service, client.train(graph_id=unrelated, name=name, **FAST).id, shared)
    remove_all(service, client, name, other_name, graphs=graphs)


@pytest.mark.long("postgres")
def test_a_training_that_holds_the_node_catches_up_before_it_is_deleted(service, client, node):
    graph_id = upload(service, node)
    first = client.train(graph_id=graph_id, name=(name := uuid4().hex), **FAST)
    # It cannot start while the worker is busy, so the node is certainly forgotten during it.
    blocker = client.train(graph_id=(other := upload(service)), steps=100_000, wait=False)
    retrain = first.retrain(wait=False)
    first.forget(node)
    with pytest.raises(TimeoutError):
        first.erase(node, timeout=0.5)
    blocker.delete()
    catch_up = retrain.wait().info["catch_up"]
    assert client.job(name).id == catch_up
    assert [entry["kind"] for entry in client.history(name)["entries"]] == [
        "catch_up",
        "update",
        "training",
        "training",
    ]

    erased = first.erase(node)
    assert (erased["job"], set(erased["deleted"])) == (catch_up, {first.id, retrain.id})
    assert not is_stored(service, node)
    assert serves(service, name, "001")
    remove_all(service, client, name, graphs=[graph_id, other])


@pytest.mark.long("postgres")
def test_a_job_with_no_name_is_erased_from(service, client, node):
    graph_id = upload(service, node)
    trained = client.train(graph_id=graph_id, predict="film-actor", **FAST)
    erased = trained.erase(node)
    assert erased["deleted"] == [trained.id]
    assert not is_stored(service, node)
    assert client.job(erased["job"]).recommend("001", k=1)
    client.job(erased["job"]).delete()
    remove_all(service, client, graphs=[graph_id])
