"""From a user's database to answers, and back into it."""

import json
import subprocess
from uuid import uuid4

import psycopg
import pytest
from sqlalchemy import inspect, text

from stencil_cli import table_writing, writing_back
from stencil_client import Client
from stencil_tables.sources.connections import engine_for
from stencil_tables.sources.urls import parse_url
from tests.services import STENCIL, environment
from tests.stencil_tables.shop import make_shop

on_one_machine = pytest.mark.parametrize("service", ["sqlite"], indirect=True)


@pytest.fixture
def stencil(service, tmp_path):
    def run(*arguments, fails=False):
        variables = environment({"url": service.client.base_url}) | {"no_proxy": "127.0.0.1"}
        ended = subprocess.run([STENCIL, *arguments], env=variables, cwd=tmp_path, capture_output=True, text=True)
        assert ended.returncode == fails, ended.stderr
        assert "hunter2" not in ended.stdout + ended.stderr
        return ended.stderr if fails else ended.stdout

    return run


def rows(url, query):
    with engine_for(parse_url(url)).connect() as connection:
        return connection.execute(text(query)).all()


@on_one_machine
def test_a_database_is_drafted_trained_extended_and_written_to(service, stencil, postgres, tmp_path):
    url = make_shop(postgres.new_database()).replace("stencil@", "stencil:hunter2@")
    stencil("draft", url, "--out", "shop.yaml")
    job = json.loads(stencil("train", "shop.yaml", url, "--name", name := uuid4().hex, "--preset", "fast", "--json"))[
        "id"
    ]
    stored = [tmp_path / "shop.yaml", *service.settings["data_dir"].glob("stencil.db*")]
    assert not any(b"hunter2" in path.read_bytes() for path in stored)
    assert service.get("/recommend/1", params={"job": name}).json()["recommendations"][0]["type"] == "product"
    assert "connects to none" in service.upload_tables(mapping=(tmp_path / "shop.yaml").read_text())["detail"]

    export = "export", "--job", job, "--to", url, "--table"
    stencil(*export, "For You", "--what", "recommendations", "-k", "3")
    assert rows(url, 'SELECT count(DISTINCT node), max(rank) FROM "For You"') == [(30, 3)]
    assert "exists. Give another --table, or --replace" in stencil(*export, "products", fails=True)

    with psycopg.connect(url) as connection:
        connection.execute("INSERT INTO products (id, name, aisle, bay) VALUES (41, 'New', 1, 1)")
    entry = "{table: products, where: {id: {gt: 40}}, type: product, id: id, features: ['price: 100%']}"
    (tmp_path / "new.yaml").write_text(f"database: {url.replace(':hunter2', '')}\ntables: [{entry}]")
    later = json.loads(stencil("extend", "new.yaml", "--job", name, "--json"))["id"]
    assert service.get("/embeddings/41", params={"job": later}).is_success


@on_one_machine
def test_a_sqlite_file_trains_with_no_mapping(stencil, tmp_path):
    with engine_for(parse_url(f"sqlite:///{tmp_path}/tags.db")).begin() as connection:
        connection.exec_driver_sql(
            "CREATE TABLE tags AS SELECT 'a' AS post, 'x' AS tag UNION VALUES ('a', 'y'), ('b', 'x')"
        )
    job = json.loads(stencil("train", "tags.db", "--preset", "fast", "--target", "tag", "--json"))
    assert (job["name"], job["target"]) == ("tags", "tag")


@on_one_machine
@pytest.mark.parametrize("kind", ["sqlite", "postgres", "pgvector"])
def test_a_table_is_written_whole_or_not_at_all(service, papers, postgres, tmp_path, monkeypatch, kind):
    url = f"sqlite:///{tmp_path}/out.db" if kind == "sqlite" else postgres.new_database()
    if kind == "pgvector":
        with psycopg.connect(url) as connection:
            connection.execute("CREATE EXTENSION vector")
    with Client(str(service.client.base_url)) as client:

        def write(what, name, replace=False):
            return writing_back.write_back(client.job(papers.id), what, url, name, replace=replace, k=3, label_set=None)

        assert [write(what, f"{what} 100%") for what in ("vectors", "classes", "clusters")] == [700] * 3
        ((vector,),) = rows(url, """SELECT vector FROM "vectors 100%" WHERE node = 'p0'""")
        assert (vector if kind == "postgres" else json.loads(vector)) == pytest.approx(papers.vectors[0], abs=1e-6)
        if kind == "pgvector":
            assert rows(url, 'SELECT DISTINCT pg_typeof(vector)::text FROM "vectors 100%"') == [("vector",)]
        assert rows(url, 'SELECT max(cluster) FROM "clusters 100%"') == [(2,)]
        assert rows(url, """SELECT label FROM "classes 100%" WHERE node = 'p0'""") == [
            (papers.get("/classify/p0").json()["label"],)
        ]
        write("clusters", "classes 100%", replace=True)

        fetched = writing_back._rows
        monkeypatch.setattr(table_writing, "_ROWS_AT_ONCE", 300)
        monkeypatch.setattr(writing_back, "_rows", lambda *given, **named: iter([*fetched(*given, **named), {}]))
        with pytest.raises(SystemExit):
            write("vectors", "classes 100%", replace=True)
    assert rows(url, 'SELECT count(cluster) FROM "classes 100%"') == [(700,)]
    assert len(inspect(engine_for(parse_url(url))).get_table_names()) == 3
