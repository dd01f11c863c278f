"""What becomes of a table's rows when an update sends them again, or no longer has them."""

import sqlite3
from contextlib import closing

import pytest

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

MAPPING = """
target: item
tables:
  - {file: items.csv, type: item, id: id, links: aisle, label: land, where: {sold: yes},
     features: [{price: number}, {day: date}]}
  - {file: likes.csv, source: user, target: item, weight: stars, where: {shown: yes}}
"""
ITEMS = "id;aisle;price;land;day;sold\n"
ALONE = "i0;a0;1.234;NA;03/04/2024;yes\n"
OTHERS = "".join(f"i{n};a{n % 3};{n},5;{['US', 'DE'][n % 2]};{n + 12}/04/2024;yes\n" for n in range(1, 12))
LIKES = "user,item,stars,shown\n"


def trained(service, mapping, files):
    graph = service.post("/graphs", data={"mapping": mapping}, files=[("files", one) for one in files.items()]).json()
    return service.train({"graph_id": graph["id"], "config": {"preset": "fast"}})


def updated(service, job_id, file, mapping=None):
    """The new job's metrics, and its numbers of edges."""
    sent = service.post(f"/jobs/{job_id}/update", data={"mapping": mapping} if mapping else {}, files={"files": file})
    job = service.until_ended(sent.raise_for_status().json()["id"])
    assert job["status"] == "succeeded", job["error"]
    relations = service.get(f"/graphs/{job['graph_id']}").json()["relations"]
    return service.get(f"/jobs/{job['id']}/metrics").json(), [relation["edges"] for relation in relations]


@pytest.fixture(scope="module")
def items(service):
    likes = LIKES + "".join(f"u{n % 5},i{n % 12},2,yes\n" for n in range(24))
    return trained(service, MAPPING, {"items.csv": ITEMS + ALONE + OTHERS, "likes.csv": likes})


def test_an_unchanged_row_that_is_sent_alone_changes_nothing(service, items):
    metrics, _ = updated(service, items, ("items.csv", ITEMS + ALONE))
    assert not any(metrics["changed_nodes"].values())


def test_a_node_that_now_fails_the_filter_goes(service, items):
    metrics, edges = updated(service, items, ("items.csv", ITEMS + OTHERS.replace("yes", "no", 1)))
    assert (metrics["removed_nodes"]["item"], edges) == (1, [11, 22])


@pytest.mark.parametrize("row", ["u0,i0,0,yes\n", "u0,i0,2,no\n"])
def test_an_edge_that_now_weighs_nothing_or_fails_the_filter_goes(service, items, row):
    _, edges = updated(service, items, ("likes.csv", f"{LIKES}{row}u1,i1,2,yes\n"))
    assert edges == [12, 23]


def test_a_row_that_its_database_has_lost_goes_only_if_the_table_is_read_whole(service, tmp_path):
    mapping = "target: item\ntables: [{file: shop.db, table: items, type: item, id: id, links: aisle}]"
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.execute("CREATE TABLE items (id, aisle)")
        database.executemany("INSERT INTO items VALUES (?, ?)", [(n, f"a{n % 3}") for n in range(12)])
        job_id = trained(service, mapping, {"shop.db": (tmp_path / "shop.db").read_bytes()})
        database.execute("DELETE FROM items WHERE id = 5")
    file = "shop.db", (tmp_path / "shop.db").read_bytes()
    assert updated(service, job_id, file, mapping)[1] == [11]
    assert updated(service, job_id, file, mapping.replace("type:", "where: {id: {gt: 3}}, type:"))[1] == [12]
