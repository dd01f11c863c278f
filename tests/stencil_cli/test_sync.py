"""`stencil sync` on a toy shop, whose database is of the same kind as the service's own."""

import json
import subprocess
from uuid import uuid4

import pytest
from sqlalchemy import text

from stencil_client import Client
from stencil_service.store.graphs import load_graph
from stencil_service.store.transforms import load_transforms
from stencil_tables import parse_mapping, read_tables
from stencil_tables.sources.connections import connect, engine_for
from stencil_tables.sources.urls import parse_url
from tests.changes import whole_contents
from tests.services import STENCIL, environment

on_one_machine = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

MAPPING = """
target: item
tables:
  - {table: users, type: user, id: id, name: name, where: {active: 1}}
  - {table: items, type: item, id: id, features: [{price: number}], links: aisle, attributes: [price]}
  - {table: sales, source: buyer, target: item, source_type: user, weight: quantity, damp: log1p, time: day}
"""


class Shop:
    def __init__(self, folder, url, service=None):
        self.folder = folder
        self.url = url
        self.service = service
        self.name = f"shop/{uuid4().hex}"
        self.write_mapping(MAPPING)
        users = ", ".join(f"('u{n}', 'User {n}', 1)" for n in range(20))
        items = ", ".join(f"('i{n}', {n}.5, 'a{n % 4}')" for n in range(30))
        sales = ", ".join(f"('u{n % 19}', 'i{n * 7 % 30}', {1 + n % 3}, {n % 5})" for n in [0, *range(200)])
        self.run(
            "CREATE TABLE users (id text, name text, active int)",
            "CREATE TABLE items (id text, price real, aisle text)",
            "CREATE TABLE sales (buyer text, item text, quantity int, day int)",
            f"INSERT INTO users VALUES {users}",
            f"INSERT INTO items VALUES {items}",
            f"INSERT INTO sales VALUES {sales}",
        )

    def write_mapping(self, mapping):
        (self.folder / "shop.yaml").write_text(f"database: {self.url}{mapping}")

    def run(self, *statements):
        with engine_for(parse_url(self.url)).begin() as connection:
            results = [connection.execute(text(statement)) for statement in statements]
            return results[-1].all() if results[-1].returns_rows else None

    def start(self, *arguments):
        where = {"url": self.service.client.base_url} if self.service else {"data_dir": self.folder / "data"}
        variables = environment(where) | {"no_proxy": "127.0.0.1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([STENCIL, *arguments], env=variables, cwd=self.folder, **pipes)

    def start_sync(self, *options):
        return self.start("sync", "shop.yaml", "--name", self.name, "--preset", "fast", *options)

    def sync(self, *options):
        return json.loads(output_of(self.start_sync("--json", *options)))

    def refusal(self, *options):
        return output_of(self.start_sync(*options), fails=True)

    def job(self):
        return self.service.get("/jobs", params={"name": self.name, "status": "succeeded"}).json()["jobs"][0]

    def contents(self):
        """Of the name's graph, and of the graph that the database gives now."""
        graph_id = self.job()["graph_id"]
        with self.service.store() as store, connect(self.url) as database:
            mapping = parse_mapping((self.folder / "shop.yaml").read_text())
            fresh = read_tables(mapping, {self.url: database}, transforms=load_transforms(store, graph_id)).graph
            return whole_contents(load_graph(store, graph_id)), whole_contents(fresh)


def output_of(process, fails=False):
    output, errors = process.communicate(timeout=300)
    assert process.returncode == fails, errors
    assert "Traceback" not in errors
    return errors if fails else output


@pytest.fixture
def shop(service, tmp_path, request):
    is_deployed = "database_url" in service.settings
    url = request.getfixturevalue("postgres").new_database() if is_deployed else f"sqlite:///{tmp_path}/shop.db"
    return Shop(tmp_path, url, service)


@pytest.mark.long("sqlite")
def test_a_name_follows_its_database_day_by_day(service, shop):
    assert shop.sync()["outcome"] == "trained"
    for day in 1, 2:
        shop.run(
            f"INSERT INTO users VALUES ('new{day}', 'New', 1)",
            f"INSERT INTO sales VALUES ('new{day}', 'i1', 2, {day + 5}), ('u0', 'i0', 1, 0)",
            f"UPDATE sales SET quantity = 0 WHERE buyer = 'u{day}' AND item = 'i{day * 7}'",
            f"UPDATE items SET price = NULL, aisle = 'a0' WHERE id = 'i{day}'",
            f"DELETE FROM items WHERE id = 'i2{day}'",
            f"DELETE FROM sales WHERE item = 'i2{day}'",
            f"UPDATE users SET active = {day - 1} WHERE id = 'u19'",  # a node that a sync removes may return
        )
        answer = shop.sync()
        assert (answer["outcome"], answer["removed"]["nodes"]["item"]) == ("changed", 1)
        synced, fresh = shop.contents()
        assert synced == fresh
        assert (("user", "u19") in synced) == (day == 2)
    assert service.get("/embeddings/i21", params={"job": shop.name}).status_code == 404

    stored = service.settled_contents()
    assert output_of(shop.start_sync()) == f"{shop.name}: No difference. It serves job {answer['job']}.\n"
    assert service.settled_contents() == stored
    history = service.get(f"/names/{shop.name}/history").json()["entries"]
    assert [entry["kind"] for entry in history] == ["sync", "sync", "training"]


@on_one_machine
def test_no_sync_brings_a_forgotten_node_back_nor_empties_a_name_unasked(service, shop):
    first = shop.sync()["job"]
    with Client(str(service.client.base_url)) as client:
        client.job(first).forget(["u3"], type="user")
    writing = "--to", shop.url, "--write", "vectors=answers"
    for written in {"answers": 30}, {}:  # the first is what a run that died before writing leaves to the next
        answer = shop.sync(*writing)
        assert (answer["outcome"], answer["written"]) == ("unchanged", written)

    shop.run("DELETE FROM items WHERE price > 5")
    assert "lost most of its rows: the 'item' nodes that have values from 30 to 5" in shop.refusal()
    forced = shop.sync("--force", *writing)
    assert forced["written"] == {"answers": 30}
    assert (forced["outcome"], forced["training_reason"]) == ("trained", "83% of the trained graph had changed.")
    synced, fresh = shop.contents()
    assert fresh.keys() - synced.keys() == {key for key in fresh if "u3" in key}
    assert not any("u3" in key for key in synced)


@on_one_machine
@pytest.mark.long
def test_syncs_at_once_train_once_and_a_new_feature_trains_again(service, shop):
    runs = [shop.start_sync("--json") for _ in range(2)]
    assert sorted(json.loads(output_of(run))["outcome"] for run in runs) == ["trained", "unchanged"]

    for database in "shop.db", shop.url:
        assert "takes a mapping" in output_of(shop.start("sync", database, "--name", shop.name), fails=True)
    shop.write_mapping(MAPPING.replace("{price: number}", "{aisle: number}"))
    assert "'items', row 1, column 'aisle'" in shop.refusal()
    shop.write_mapping(MAPPING.replace("{price: number}", "{price: number}, aisle"))
    assert "features are not those" in shop.refusal("--no-retrain")
    assert json.loads(output_of(shop.start("sync", "shop.yaml", "--name", shop.name, "--json")))["outcome"] == "trained"
    assert shop.job()["config"]["preset"] == "fast"
    synced, fresh = shop.contents()
    assert synced == fresh


@pytest.mark.long("postgres")
def test_an_update_from_a_database_drops_its_deleted_rows_and_forgets_nobody(service, shop):
    output_of(shop.start("train", "shop.yaml", "--name", shop.name, "--preset", "fast"))
    shop.run("DELETE FROM sales WHERE item = 'i5'", "DELETE FROM items WHERE id = 'i5'")
    shop.run("UPDATE users SET active = 0 WHERE id = 'u19'", "UPDATE sales SET quantity = 0 WHERE item = 'i6'")
    output_of(shop.start("update", "shop.yaml", "--job", shop.name))
    assert service.get("/embeddings/i5", params={"job": shop.name}).status_code == 404
    updated, fresh = ({key: value for key, value in one.items() if key[0] != "events"} for one in shop.contents())
    assert updated == fresh

    shop.run("UPDATE users SET active = 1")
    assert shop.sync()["added"]["nodes"] == {"user": 1}


@pytest.mark.long
def test_with_no_server_it_trains_syncs_and_writes_only_to_its_own_tables(tmp_path):
    shop = Shop(tmp_path, f"sqlite:///{tmp_path}/shop.db")
    assert "exists, and no sync wrote it" in shop.refusal("--to", shop.url, "--write", "vectors=items")
    shop.run("INSERT INTO items VALUES ('new', 1, 'a1')")
    answer = shop.sync("--to", shop.url, "--write", "vectors=answers")
    assert (answer["outcome"], answer["written"]) == ("changed", {"answers": 31})
    assert shop.run("SELECT count(*) FROM items") == [(31,)]
