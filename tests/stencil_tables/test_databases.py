import sqlite3
from contextlib import closing
from decimal import Decimal

import psycopg
import pytest

from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables, write_mapping
from stencil_tables.cells.values import as_cell
from stencil_tables.extracts import extract
from stencil_tables.sources.connections import connect
from stencil_tables.sources.handles import scratch_file
from stencil_tables.sources.urls import is_url, parse_url
from tests.processes import free_port
from tests.stencil_tables.helpers import content_of, drafted_reading, edges_of, relations_of
from tests.stencil_tables.shop import make_shop


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    make_shop(f"sqlite:///{(path := tmp_path_factory.mktemp('shop') / 'shop #1.db')}")
    return path


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def url(request, file):
    return (
        f"sqlite:///{file}"
        if request.param == "sqlite"
        else make_shop(request.getfixturevalue("postgres").new_database())
    )


def read(url, entry):
    with connect(url) as database:
        mapping = parse_mapping({"database": database.name, "tables": [{"source": "a", "target": "b", **entry}]})
        return read_tables(mapping, {database.name: database})


def test_keys_become_nodes_links_and_edges(file):
    draft = draft_mapping({"shop.db": file})
    reading = read_tables(parse_mapping(draft), {"shop.db": file})
    assert set(relations_of(reading.graph)) == {
        *("staff reports_to staff", "customer to staff", "product to shelve", "order to customer"),
        *("order to product", "customer to product"),
    }
    assert (draft["target"], draft["predict"]) == ("product", "customer-product")
    assert reading.graph.nodes["customer"].names[0] == "Ann Lee"
    assert reading.graph.nodes["customer"].features is None
    assert reading.transforms.column_names("product") == ["price: 100%"]
    assert any(relation.times is not None for relation in reading.graph.relations)
    text = write_mapping(draft)
    assert all(part in text for part in ("'coupons' is left out", "'migrations' is left out", "documents: 'photo'"))


def test_a_server_its_copies_and_an_uploaded_file_give_one_graph(url, file, tmp_path):
    with scratch_file() as upload:
        with upload.writer() as writer:
            writer.write(file.read_bytes())
        expected = content_of(drafted_reading({"shop": upload}))
    with connect(url) as database:
        files = {database.name: database}
        assert content_of(drafted_reading(files)) == expected
        mapping, copies = extract(parse_mapping(draft_mapping(files)), files, tmp_path)
    assert content_of(read_tables(parse_mapping(mapping.to_dict()), copies)) == expected
    assert not any(b"555 010" in path.read_bytes() for path in copies.values())


def test_undeclared_keys_are_found_where_names_or_values_settle_them(file, tmp_path):
    make_shop(f"sqlite:///{tmp_path / 'bare.db'}", declared=False)
    found, declared = (relations_of(drafted_reading({"s": one}).graph) for one in (tmp_path / "bare.db", file))
    declared["customer to contact"] = declared.pop("customer to staff")
    assert found == declared
    assert "Unsure of 'contact_id'" in write_mapping(draft_mapping({"s": tmp_path / "bare.db"}))


def test_a_query_is_read_as_it_is_written(url):
    query = "SELECT id AS a, ':x 5%' AS b FROM staff WHERE name LIKE '%k 2' -- one;"
    assert edges_of(read(url, {"query": query})) == {("2", ":x 5%"): 1}


def test_a_view_and_a_schema_may_be_named(postgres):
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute("CREATE SCHEMA s; CREATE VIEW s.v AS SELECT 1.50 AS a, ARRAY['x', 'y,z'] AS b")
    assert set(edges_of(read(url, {"table": "s.v"}))) == {("1.5", "x"), ("1.5", "y,z")}


def test_nothing_can_be_written(postgres, tmp_path, file):
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute("CREATE SEQUENCE s")
    with pytest.raises(TableError, match="read-only"):
        read(url, {"query": "SELECT nextval('s') AS a, 1 AS b"})
    for statement in "DELETE FROM staff", f"ATTACH '{tmp_path}/other' AS other", f"VACUUM INTO '{tmp_path}/other'":
        with pytest.raises(TableError), connect(f"sqlite:///{file}") as database:
            database.connection.exec_driver_sql(statement)
    assert not list(tmp_path.iterdir())


def test_a_column_of_mixed_types_and_an_open_log_are_read(tmp_path):
    with closing(sqlite3.connect(tmp_path / "open.db")) as writer:
        writer.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2.0), ('x', x'00ff')"
        )
        assert set(edges_of(read(f"sqlite:///{tmp_path}/open.db", {}))) == {("1", "2"), ("x", "00ff")}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"table": "order"}, "no table 'order'. Did you mean 'orders'"),
        ({}, "has 8 tables. Name one"),
        ({"table": "staff"}, "has no column 'a'"),
        ({"query": "SELECT FORM"}, "Check the query"),
    ],
)
def test_what_a_database_lacks_is_named(url, entry, message):
    with pytest.raises(TableError, match=message):
        read(url, entry)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://ann:hunter2@127.0.0.1:PORT/shop", "ann@127.0.0.1:.*refused"),
        ("postgresql://127.0.0.1:PORT/shop?password=hunter2", "refused"),
        ("postgresql://ann:x@hunter2@127.0.0.1:PORT/shop", "write @ as %40"),
        ("mysql://ann:hunter2@127.0.0.1:PORT/shop", "refused"),
        ("mysql+mysqldb://ann:hunter2@127.0.0.1:PORT/shop", "needs the driver 'MySQLdb'"),
        ("postgress://ann:hunter2@127.0.0.1:PORT/shop", "knows no database"),
        ("sqlite:///nowhere.db", "cannot be found"),
    ],
)
def test_a_database_that_cannot_be_reached_is_told_without_its_password(url, message):
    with pytest.raises(TableError, match=message) as caught, connect(url.replace("PORT", str(free_port()))):
        pass
    assert "hunter2" not in str(caught.value)


def test_a_mapping_cannot_hold_a_password():
    with pytest.raises(TableError, match="holds a password") as caught:
        parse_mapping("{database: 'postgresql://ann:hunter2@host/shop', tables: [{table: t, source: a, target: b}]}")
    assert "hunter2" not in str(caught.value)


def test_a_damaged_file_is_named(file, tmp_path):
    (cut := tmp_path / "cut").write_bytes(file.read_bytes()[:5000])
    with pytest.raises(TableError, match=r"shop\.db.*malformed"):
        draft_mapping({"shop.db": cut})


def database_of(path, script):
    numbers = "CREATE TEMP VIEW n AS WITH c(i) AS (SELECT 1 UNION SELECT i + 1 FROM c WHERE i < 30) SELECT i FROM c;"
    with closing(sqlite3.connect(path / "app.db")) as connection:
        connection.executescript(numbers + script)
    return {"app.db": path / "app.db"}


def test_secrets_and_the_tables_of_frameworks_and_exports_stay_out(tmp_path):
    files = database_of(
        tmp_path,
        """CREATE TABLE auth_user AS SELECT i AS id FROM n;
        CREATE TABLE post AS SELECT i AS id FROM n;
        CREATE TABLE likes AS SELECT 1 + i % 7 AS auth_user_id, 1 + i % 11 AS post_id FROM n;
        CREATE TABLE authtoken_token AS SELECT hex(randomblob(20)) AS key, i AS auth_user_id FROM n;
        CREATE TABLE django_admin_log AS SELECT i AS id, i AS auth_user_id FROM n;
        CREATE TABLE guesses AS SELECT i AS node, i % 2 AS label, 0.5 AS probability FROM n;""",
    )
    draft = draft_mapping(files)
    assert [entry["table"] for entry in draft["tables"]] == ["auth_user", "likes", "post"]
    assert draft["predict"] == "auth_user-post"
    assert "'authtoken_token' is left out, since its ids look like secrets" in write_mapping(draft)


def test_a_key_whose_table_another_column_names_refers_to_each(tmp_path):
    files = database_of(
        tmp_path,
        """CREATE TABLE users AS SELECT i AS id FROM n;
        CREATE TABLE photos AS SELECT i AS id FROM n;
        CREATE TABLE articles AS SELECT i AS id FROM n;
        CREATE TABLE follows AS SELECT i AS id, 1 + i % 7 AS follower_id, 10 + i % 11 AS followed_id FROM n;
        CREATE TABLE likes AS SELECT i AS id, 1 + i % 7 AS user_id, iif(i > 10, 'Photo', 'Article') AS likeable_type,
            1 + i % 5 AS likeable_id FROM n;""",
    )
    assert relations_of(drafted_reading(files).graph) == {
        "user to user": 30,
        "user to article": 10,
        "user to photo": 20,
    }


def test_partitions_other_schemas_endless_dates_and_forbidden_tables(postgres):
    with psycopg.connect(url := postgres.new_database()) as connection:
        connection.execute(
            """CREATE SCHEMA hr; CREATE TABLE hr.teachers (id int PRIMARY KEY); INSERT INTO hr.teachers VALUES (1), (2);
            CREATE TABLE courses (id int PRIMARY KEY, tutor int REFERENCES hr.teachers, ends date, lasts interval);
            INSERT INTO courses
            VALUES (1, 1, 'infinity', '1 h'), (2, 1, '2024-01-01', '2 h'), (3, 2, '2025-01-01', '1 d');
            CREATE TABLE seats (user_id int, course_id int REFERENCES courses) PARTITION BY LIST (course_id);
            CREATE TABLE seats_1 PARTITION OF seats DEFAULT; INSERT INTO seats VALUES (1, 1), (1, 2), (2, 2), (2, 3);
            CREATE TABLE audit AS SELECT 1 AS id;
            CREATE ROLE drafter LOGIN; GRANT SELECT ON courses, seats, seats_1 TO drafter"""
        )
    with connect(url.replace("stencil@", "drafter@")) as database:
        draft, reading = draft_mapping(files := {database.name: database}), drafted_reading(files)
    assert [entry["table"] for entry in draft["tables"]] == ["courses", "seats"]
    assert "'audit' is left out, since this user may not read it" in write_mapping(draft)
    assert relations_of(reading.graph) == {"course to hr_teacher": 3, "user to course": 4}
    assert reading.counts[0]["features"] == {"ends": "date", "lasts": "number"}


@pytest.mark.parametrize(
    "text",
    [
        "jdbc:postgresql://127.0.0.1/shop?user=ann&password=hunter2",
        "host=127.0.0.1 password=hunter2",
        "Server=.;Uid=ann;Pwd=hunter2",
        "postgresql:/ann:hunter2@127.0.0.1/shop",
        "ann:hunter2@127.0.0.1/shop",
    ],
)
def test_another_kind_of_connection_string_is_not_taken_for_a_file(text):
    assert is_url(text)
    with pytest.raises(TableError, match="must be as in postgresql://") as caught:
        parse_url(text)
    assert "hunter2" not in str(caught.value)


def test_postgres_writes_a_numeric_as_any_other_source_does(postgres):
    written = ["1.50", "100", "100.00", "-0.000001", "0.00", "1e30"]
    values = ", ".join(f"('u', '{text}'::numeric)" for text in written)
    with connect(postgres.new_database()) as database:
        entry = {"file": database.name, "query": f"SELECT * FROM (VALUES {values}) t (a, b)", "source": "a"}
        graph = read_tables(parse_mapping({"tables": [entry | {"target": "b"}]}), {database.name: database}).graph
    assert set(graph.nodes["b"].ids) == {as_cell(Decimal(text)) for text in written}
