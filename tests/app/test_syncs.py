"""`POST /names/{name}/sync`."""

from uuid import uuid4

import pytest

from stencil_client import Client, JobFailedError, Tables
from tests.app.test_erasure import is_stored
from tests.processes import wait_for
from tests.services import ENDLESS

MAPPING = "target: a\ntables: [{file: t.csv, source: a, target: b}]"
ROWS = "a,b\n" + "".join(f"a{number % 12},b{number % 5}\n" for number in range(30))


@pytest.fixture
def client(service):
    with Client(str(service.client.base_url)) as client:
        yield client


@pytest.fixture
def tables(tmp_path):
    def tables(rows):
        (tmp_path / "t.csv").write_text(rows)
        return Tables(MAPPING, {"t.csv": tmp_path / "t.csv"})

    return tables


def send(service, name, rows, mapping=MAPPING, **options):
    return service.post(f"/names/{name}/sync", data={"mapping": mapping}, files={"files": ("t.csv", rows)}, **options)


def ended(service, sync):
    def read():
        answer = service.get(f"/syncs/{sync['id']}").raise_for_status().json()
        return answer["status"] not in ("queued", "running") and answer

    return wait_for(read)


@pytest.mark.long("postgres")
def test_syncs_wait_for_a_training_on_an_upload_and_then_take_turns(service, client, tables, request):
    name = uuid4().hex
    client.train(tables(ROWS), name=name, preset="fast")
    endless = client.train(tables(ROWS), name=name, wait=False, **ENDLESS)
    request.addfinalizer(endless.delete)  # or a failure here would hold up every later training
    key = {"Idempotency-Key": name}
    first, again = (send(service, name, f"{ROWS}x,b0\n", headers=key).json() for _ in range(2))
    second, third = (send(service, name, f"{ROWS}y,b0\n").json() for _ in range(2))
    assert again["id"] == first["id"]
    service.until_training(endless.id)
    assert service.get(f"/syncs/{first['id']}").json()["status"] == "queued"
    endless.cancel()

    answers = [ended(service, sync) for sync in (first, second, third)]
    assert [answer["outcome"] for answer in answers] == ["changed", "changed", "unchanged"]
    assert answers[1]["removed"] == answers[1]["added"] == {"nodes": {"a": 1}, "edges": 1}
    assert answers[2]["drift"] == pytest.approx(3 / 12)
    assert [service.get(f"/embeddings/{node}", params={"job": name}).status_code for node in "xy"] == [404, 200]
    assert third["id"] not in service.get("/graphs").text
    with service.store() as store:
        wait_for(lambda: not store.artifacts.keys(f"graphs/{third['id']}"))
    assert service.delete(f"/graphs/{third['id']}").status_code == 204


@pytest.mark.long("sqlite")
def test_a_sync_during_a_retrain_reaches_the_new_model(service, client, tables):
    name = uuid4().hex
    client.train(tables(ROWS), name=name, preset="fast")
    retrain = service.submit({"start_from": name, "config": {"steps": 300, "hardness": "none"}})
    synced = client.sync(name, tables(ROWS.replace("a11,", "x,")))
    assert synced["outcome"] == "changed"
    wait_for(lambda: client.job(name).info["trained_as"] == retrain)
    assert client.sync(name, tables(ROWS.replace("a11,", "x,")))["outcome"] == "unchanged"
    assert client.sync(name, tables(ROWS))["added"]["nodes"] == {"a": 1}


@pytest.mark.long("postgres")
def test_a_node_that_a_sync_has_removed_is_erased_and_stays_out(service, client, tables):
    name, node = uuid4().hex, f"id{uuid4().hex}"
    trained = client.train(tables(f"{ROWS}{node},b0\n"), name=name, preset="fast")
    synced = client.sync(name, tables(ROWS))["job"]
    erased = client.job(name).erase(node)
    assert (erased["job"], erased["deleted"]) == (synced, [trained.id])
    assert not is_stored(service, node)
    assert client.sync(name, tables(f"{ROWS}{node},b0\n"))["outcome"] == "unchanged"


@pytest.mark.long("postgres")
def test_erasing_waits_for_the_rows_of_a_sync_and_clears_its_error(service, client, tables, request):
    name, node = uuid4().hex, f"id{uuid4().hex}"
    with_node = f"{ROWS}{node},b0\n"
    client.train(tables(with_node), name=name, preset="fast").forget(node)
    weighted = MAPPING.replace("target: b", "target: b, weight: c")
    assert node in ended(service, send(service, name, f"a,b,c\na1,b0,{node}\n", weighted).json())["error"]
    endless = client.train(tables(ROWS), name=name, wait=False, **ENDLESS)
    request.addfinalizer(endless.delete)
    service.until_training(endless.id)
    waiting = send(service, name, with_node).json()
    answer = service.post(f"/jobs/{name}/erase", json={"nodes": [node]}).json()
    assert (answer["status"], waiting["id"] in answer["detail"]) == ("erasing", True)
    endless.cancel()
    client.job(name).erase(node)
    assert not is_stored(service, node)


@pytest.mark.long("postgres")
def test_freeing_a_pin_does_not_bring_back_a_sync_that_the_source_has_taken_back(client, tables):
    name = uuid4().hex
    good = client.train(tables(ROWS), name=name, preset="fast")
    client.sync(name, tables(ROWS.replace("a11,", "x,")))
    client.pin(name, good)
    answer = client.sync(name, tables(ROWS))
    assert (answer["outcome"], answer["is_pinned"]) == ("unchanged", True)
    client.unpin(name)
    assert client.job(name).id == good.id


@pytest.mark.long("postgres")
def test_what_cannot_be_synced_says_why(service, client, tables):
    name = uuid4().hex
    assert client.sync(name, tables(ROWS))["outcome"] == "needs_training"
    assert "takes a form" in service.post(f"/names/{name}/sync", json={}).json()["detail"]
    without_ids = send(service, name, ROWS, "tables: [{file: t.csv, type: a, links: b}]")
    assert (without_ids.status_code, "no 'id'" in without_ids.text) == (422, True)
    job = client.train(tables(ROWS), name=name, preset="fast")
    with pytest.raises(JobFailedError, match="lost most of its rows: the 'a' nodes from 12 to 0"):
        client.sync(name, tables("a,b\n"))
    with pytest.raises(JobFailedError, match="'b'"):
        client.sync(name, tables("a,c\nx,y\n"))
    assert [one.id for one in client.jobs(name=name)] == [job.id]
    assert service.get(f"/syncs/{job.info['graph_id']}").status_code == 404
