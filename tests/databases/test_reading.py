"""Drafting from, and reading, each kind of database that the docs name."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from stencil_cli.databases import with_rows_read
from stencil_client import ClientError, Tables
from stencil_client.tables import parts_of
from stencil_tables import TableError, draft_mapping, parse_mapping, read_tables, write_mapping
from stencil_tables.sources.connections import connect
from tests.databases.clients import as_new_user, drafted, kind_of, on, opened, read_from, run, values
from tests.stencil_tables.helpers import content_of, drafted_reading, edges_of, relations_of, sizes_of
from tests.stencil_tables.shop import make_shop

BUYS = {"table": "buys", "source": "customer_id", "target": "product_id"}
SHOP = f"""
CREATE TABLE products (id int PRIMARY KEY, price int);
INSERT INTO products (id, price) {values((n, 10 + n * n) for n in range(1, 11))};
CREATE TABLE buys (customer_id int, product_id int, FOREIGN KEY (product_id) REFERENCES products (id));
INSERT INTO buys {values((1 + n % 7, 1 + n % 10) for n in range(30))}"""


def path_of(url):
    return Path(url.partition(":///")[2])


@pytest.fixture
def uploaded():
    """Gives a file as the service holds it."""
    from stencil_tables.sources.handles import scratch_file

    with scratch_file() as upload:

        def fill(path):
            with upload.writer() as writer:
                writer.write(path.read_bytes())
            return upload

        yield fill


def as_the_command_reads(mapping):
    with with_rows_read(Tables(mapping), []) as sent:
        return read_tables(parse_mapping(sent.mapping), sent.files)


@on("mysql", "duckdb")
def test_a_shop_gives_the_graph_that_it_does_in_sqlite(url, tmp_path):
    _, expected = drafted(make_shop(f"sqlite:///{tmp_path}/expected.db"))
    text, reading = drafted(make_shop(url))
    assert content_of(reading) == content_of(as_the_command_reads(text)) == content_of(expected)


@on("mysql")
def test_a_mysql_user_may_have_a_password(url):
    run(url, SHOP)
    reader = as_new_user(url, "SET PASSWORD FOR USER = 'hunter2'; GRANT SELECT ON * TO USER")
    assert sizes_of(drafted(reader.replace("@", ":hunter2@"))[1].graph) == {"product": 10, "customer": 7}


@on("mysql", "duckdb")
def test_a_connection_cannot_write(url):
    run(url, SHOP)
    with pytest.raises(TableError, match=r"(?i)read.only"), connect(url) as database:
        database.connection.exec_driver_sql("DELETE FROM buys")


# One snapshot


@on("postgres", "mysql", "sqlite")
def test_rows_that_come_during_a_read_are_not_in_it(url):
    run(url, SHOP + "; PRAGMA journal_mode = WAL" * (kind_of(url) == "sqlite"))
    lax = "?init_command=SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED" * (kind_of(url) == "mysql")
    with connect(url + lax) as database:
        run(url, "INSERT INTO buys VALUES (99, 1)")
        assert len(edges_of(read_from(database, BUYS))) == 30


def wait_until_blocked(url, work):
    waiting = {
        "postgresql": "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()",
        "mysql": "SELECT 1 FROM information_schema.processlist WHERE state LIKE '%metadata lock'",
    }
    while not work.done() and not run(url, waiting[kind_of(url)]):
        time.sleep(0.01)


@on("postgres", "mysql")
def test_a_table_that_is_truncated_and_loaded_again_is_read_as_it_was(url):
    run(url, SHOP)
    with ThreadPoolExecutor() as threads, connect(url) as database:
        read_from(database, {"table": "products", "source": "id", "target": "price"})
        wait_until_blocked(url, threads.submit(run, url, "TRUNCATE buys; INSERT INTO buys VALUES (99, 1)"))
        assert len(edges_of(read_from(database, BUYS))) == 30
    assert run(url, "SELECT * FROM buys") == [(99, 1)]


@on("postgres")
def test_a_read_that_begins_during_a_reload_has_the_new_rows(url):
    run(url, f"CREATE SCHEMA s; SET search_path = s; {SHOP}")
    entry = {"query": "SELECT * FROM s.buys", "source": "customer_id", "target": "product_id"}
    with ThreadPoolExecutor() as threads, closing(opened(url)) as loader:
        loader.execute("BEGIN; TRUNCATE s.buys; INSERT INTO s.buys VALUES (99, 1)")
        reading = threads.submit(as_the_command_reads, {"database": url, "tables": [entry]})
        wait_until_blocked(url, reading)
        loader.execute("COMMIT")
        assert set(edges_of(reading.result())) == {("99", "1")}


@on("postgres")
@pytest.mark.parametrize("change", ["TRUNCATE s.buys", "DROP TABLE s.buys; ALTER TABLE s.next RENAME TO buys"])
def test_a_table_that_was_not_held_is_never_read_as_empty(url, change):
    run(url, f"CREATE SCHEMA s; SET search_path = s; {SHOP}")
    with connect(url) as database:
        run(url, f"CREATE TABLE s.next AS SELECT * FROM s.buys; {change}")
        with pytest.raises(TableError, match=r"truncated or replaced 's\.buys'"):
            read_from(database, BUYS | {"table": "s.buys"})


# Keys that ignore letter case


def make_customers(url, *, is_declared):
    kind = {"postgresql": "citext", "mysql": "varchar(9)"}.get(kind_of(url), "text COLLATE NOCASE")
    key = ", FOREIGN KEY (customer_code) REFERENCES customers (code)" * (is_declared and kind_of(url) != "duckdb")
    run(
        url,
        "CREATE EXTENSION citext;" * (kind == "citext")
        + f"""CREATE TABLE customers (code {kind} PRIMARY KEY, age int);
        INSERT INTO customers {values((f"C{n}x", 20 + n) for n in range(50))};
        CREATE TABLE orders (customer_code {kind}, product_id int {key});
        INSERT INTO orders {values((f"c{n % 50}X" if n % 3 else f"C{n % 50}x", n % 7) for n in range(150))}""",
    )


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_key_names_the_row_that_the_database_takes_it_for(url, is_declared):
    make_customers(url, is_declared=is_declared)
    text, reading = drafted(url)
    for graph in reading.graph, as_the_command_reads(text).graph:
        assert sorted(graph.nodes["customer"].ids) == sorted(f"C{n}x" for n in range(50))
        assert list(relations_of(graph).values()) == [150]


@on("mysql")
def test_rows_that_are_sent_alone_are_spelled_by_their_declared_key(url):
    make_customers(url, is_declared=True)
    with connect(url) as database:
        reading = read_from(database, {"table": "orders", "source": "customer_code", "target": "product_id"})
    assert {customer for customer, _ in edges_of(reading)} == {f"C{n}x" for n in range(50)}


@on("mysql")
@pytest.mark.parametrize("kind", ["varchar(9)", "varchar(9) COLLATE utf8mb4_bin"])
def test_ids_that_differ_by_case_in_their_own_table_stay_apart(url, kind):
    run(url, f"CREATE TABLE clips (id {kind}); INSERT INTO clips VALUES ('aB3'), ('Ab3')")
    run(url, f"CREATE TABLE plays (clip {kind}, fan int); INSERT INTO plays VALUES ('aB3', 1), ('Ab3', 2)")
    entries = {"table": "clips", "type": "clip", "id": "id"}, {"table": "plays", "source": "clip", "target": "fan"}
    with connect(url) as database:
        assert set(edges_of(read_from(database, *entries))) == {("aB3", "1"), ("Ab3", "2")}


# Files


@on("duckdb")
def test_a_duckdb_file_is_read_and_never_written(url, uploaded, tmp_path):
    run(url, SHOP)
    before = path_of(url).read_bytes()
    for file in path_of(url), uploaded(path_of(url)):
        assert sizes_of(drafted_reading({"shop.db": file}).graph) == {"product": 10, "customer": 7}
    with pytest.raises(TableError, match="cannot be found"), connect(f"duckdb:///{tmp_path}/shpo.db"):
        pass
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@on("duckdb")
def test_a_duckdb_query_reaches_no_other_file(url, tmp_path):
    run(url, SHOP)
    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(TableError, match="disabled"), connect(url) as database:
        read_from(database, {"query": f"FROM read_csv('{tmp_path}/other.csv')", "source": "a", "target": "b"})


@on("duckdb")
def test_a_damaged_duckdb_file_is_named(url):
    run(url, SHOP)
    path_of(url).write_bytes(path_of(url).read_bytes()[:5000])
    with pytest.raises(TableError, match=r"shop\.db cannot be used"):
        draft_mapping({"shop.db": path_of(url)})


@on("sqlite")
def test_a_sqlite_file_gives_the_rows_in_its_log_or_says_that_it_may_lack_them(url, uploaded):
    run(url, f"{SHOP}; PRAGMA journal_mode = WAL")
    with closing(opened(url)) as writer:
        writer.execute("INSERT INTO buys VALUES (99, 1)")
        whole = as_the_command_reads({"tables": [BUYS | {"file": str(path_of(url))}]})
        files = {"shop.db": uploaded(path_of(url))}
    assert (len(edges_of(whole)), whole.graph.warnings) == (31, [])
    assert "Unsure: the file is in WAL mode" in write_mapping(draft_mapping(files))
    assert sum("latest rows are missing" in warning for warning in drafted_reading(files).graph.warnings) == 1


@on("sqlite", "duckdb")
def test_the_client_refuses_a_file_whose_latest_rows_are_in_its_log(url):
    run(url, SHOP + "; PRAGMA journal_mode = WAL" * (kind_of(url) == "sqlite"))
    files = {"shop": path_of(url)}
    with closing(opened(url)) as writer:
        writer.execute("INSERT INTO buys VALUES (99, 1)")
        with pytest.raises(ClientError, match=r"has changes in .*wal"), parts_of(files):
            pass
    with parts_of(files) as parts:
        assert len(parts) == 1


@on("sqlite", "duckdb")
def test_missing_in_may_name_an_unused_column_but_no_misspelt_one(url, capsys):
    run(url, f"{SHOP}; CREATE TABLE pairs (a INTEGER, b INTEGER, c INTEGER); INSERT INTO pairs VALUES (1, 2, 0)")
    entry = {"table": "pairs", "source": "a", "target": "b"}
    assert len(edges_of(as_the_command_reads({"database": url, "tables": [entry | {"missing_in": {"c": [0]}}]}))) == 1
    with pytest.raises(SystemExit):
        as_the_command_reads({"database": url, "tables": [entry | {"missing_in": {"aa": [0]}}]})
    assert "has no column 'aa'" in capsys.readouterr().err


# Odd columns


def assert_left_out(url, reason):
    text, reading = drafted(url)
    comments = " ".join(text.replace("#", " ").split())
    assert reason in comments
    assert "'odd'" in comments
    assert reading.transforms.column_names("product") == ["price"]
    assert sizes_of(reading.graph) == {"product": 10, "customer": 7}


@pytest.mark.parametrize(
    ("url", "kind", "value", "reason"),
    [
        ("postgres", "tstzrange", "'[2024-01-01,infinity)'", "'infinity'"),
        ("postgres", "date[]", "'{infinity}'", "infinity"),
        ("postgres", "date", "'0044-03-15 BC'", "0044-03-15 BC"),
        ("postgres", "timestamp", "'12000-01-01'", "12000-01-01"),
        ("postgres", "time", "'24:00'", "24:00"),
        ("mysql", "VECTOR(2)", "STRING_TO_VECTOR('[1, 2]')", "bytes or documents"),
        ("mysql", "POINT", "POINT(1, 2)", "bytes or documents"),
        ("mysql", "JSON", """'{"a": 1}'""", "bytes or documents"),
        ("sqlite", "text", "CAST(x'636166e9' AS text)", "UTF-8"),
        ("duckdb", "STRUCT(a int)", "{a: 1}", "bytes or documents"),
        ("duckdb", "JSON", """'{"a": 1}'""", "bytes or documents"),
    ],
    indirect=["url"],
)
def test_an_odd_column_is_left_out_with_its_reason(url, kind, value, reason):
    run(url, SHOP.replace("price int", f"price int, odd {kind}"))
    run(url, f"UPDATE products SET odd = {value} WHERE id = 7")
    assert_left_out(url, reason)


@on("sqlite")
def test_a_generated_column_that_cannot_be_worked_out_is_left_out(url):
    run(url, SHOP)
    with closing(opened(url)) as connection:
        connection.create_function("own_function", 1, abs, deterministic=True)
        connection.execute("ALTER TABLE products ADD odd AS (own_function(price))")
    assert_left_out(url, "own_function")


@on("sqlite")
def test_a_column_that_is_generated_from_json_does_not_stop_a_draft(url):
    """Whether a stranger's file may call `json_extract` depends on SQLite's version."""
    run(url, f"{SHOP}; ALTER TABLE products ADD odd AS (json_extract('[' || (id % 2) || ']', '$[0]'))")
    run(url, "CREATE INDEX i ON buys (json_extract(customer_id, '$')); CREATE TABLE t (a CHECK (json_valid(a)))")
    text, reading = drafted(url)
    assert "odd" in text
    assert sizes_of(reading.graph)["product"] == 10


@on("postgres", "mysql")
def test_a_user_who_may_read_some_columns_gets_those(url):
    run(url, f"{SHOP}; ALTER TABLE products ADD odd int; UPDATE products SET odd = id * 7 % 11")
    run(url, "CREATE TABLE audit (id int)")
    reader = as_new_user(url, "GRANT SELECT (id, price) ON products TO USER; GRANT SELECT ON buys TO USER")
    text, reading = drafted(reader)
    assert "this user may" in text
    assert reading.transforms.column_names("product") == ["price"]
    assert sizes_of(reading.graph) == {"product": 10, "customer": 7}


@on("postgres")
def test_an_odd_cell_past_the_sample_is_told_by_its_column(url):
    run(url, f"{SHOP}; ALTER TABLE products ADD odd time; UPDATE products SET odd = '24:00' WHERE id = 7")
    with pytest.raises(TableError, match=r"column 'odd': it cannot be read .*24:00"), connect(url) as database:
        read_from(database, {"table": "products", "type": "product", "id": "id", "links": ["price", "odd"]})


@pytest.mark.parametrize(
    ("url", "kind", "value", "expected"),
    [
        ("mysql", "datetime", "'0000-00-00'", None),
        ("mysql", "datetime", "'2024-03-17 10:00'", "2024-03-17 10:00:00"),
        ("mysql", "bit(1)", "1", "1"),
        ("duckdb", "timestamptz", "'2024-03-17 10:00:00+09'", "2024-03-17 01:00:00"),
        ("duckdb", "date", "'infinity'", None),
        ("duckdb", "interval", "'1 hour'", "3600"),
        ("duckdb", "float", "0.1", "0.1"),
        ("duckdb", "decimal(9, 3)", "7", "7"),
    ],
    indirect=["url"],
)
def test_a_cell_is_read_as_other_sources_write_it(url, kind, value, expected):
    lax = "SET sql_mode = '';" * (kind_of(url) == "mysql")
    run(url, f"{lax} CREATE TABLE t (a int, b {kind}, c int); INSERT INTO t VALUES (1, {value}, 2)")
    with connect(url) as database:
        graph = read_from(database, {"table": "t", "type": "t", "id": "a", "links": ["b", "c"]}).graph
    assert list(graph.nodes["b"].ids if "b" in graph.nodes else []) == [expected] * bool(expected)


def test_parquets_bytes_are_left_out(tmp_path):
    columns = {"user_id": [1, 1, 2, 2], "item_id": [1, 2, 2, 3], "odd": [b"\xff\xd8"] * 4}
    pq.write_table(pa.table(columns), tmp_path / "buys.parquet")
    files = {"buys.parquet": tmp_path / "buys.parquet"}
    assert "'odd' is left out, since it holds bytes" in write_mapping(draft_mapping(files))
    with pytest.raises(TableError, match="column 'odd': it holds bytes"):
        read_tables(parse_mapping({"tables": [{"file": "buys.parquet", "source": "user_id", "target": "odd"}]}), files)


# Settings, schemas and kinds of table


def test_postgres_in_sql_ascii_is_read(postgres):
    name = f"test_{uuid4().hex}"
    run(postgres.url("postgres"), f"CREATE DATABASE {name} ENCODING SQL_ASCII TEMPLATE template0")
    url = postgres.url(name)
    run(url, rf"{SHOP}; ALTER TABLE products ADD odd text; UPDATE products SET odd = E'caf\xe9' WHERE id = 7")
    assert_left_out(url, "invalid byte sequence")


@on("postgres")
def test_postgres_is_read_in_any_style_of_dates(url):
    settings = f"ALTER DATABASE {url.rpartition('/')[2]} SET"
    run(url, f"{settings} DateStyle = 'SQL, DMY'; {settings} IntervalStyle = iso_8601; {settings} TimeZone = UTC")
    query = "SELECT '03/04/2024 10:00'::timestamptz AS a, ARRAY['1 hour'::interval] AS b"
    with connect(url) as database:
        edges = edges_of(read_from(database, {"query": query, "source": "a", "target": "b"}))
    assert set(edges) == {("2024-04-03 10:00:00+00:00", "1:00:00")}


@on("mysql")
def test_a_mysql_url_with_no_database_is_told_of_them(url):
    run(url, SHOP)
    server, _, name = url.rpartition("/")
    reader = as_new_user(url, "GRANT SELECT ON * TO USER").rpartition("/")[0]
    with pytest.raises(TableError, match=f"These have some: '{name}'. To draft from one, end the URL with its name"):
        drafted(reader)
    with connect(server) as database:
        assert len(edges_of(read_from(database, BUYS | {"table": f"{name}.buys"}))) == 30


@on("postgres", "duckdb")
def test_the_schemas_that_hold_tables_are_named(url):
    use = "USE" if kind_of(url) == "duckdb" else "SET search_path ="
    run(url, f'CREATE SCHEMA "My sales"; {use} "My sales"; {SHOP}')
    with pytest.raises(TableError, match=r"no tables in its default schema. These have some: 'My sales'.*\?schema="):
        drafted(url)
    text, reading = drafted(f"{url}?schema=My sales")
    assert sizes_of(reading.graph) == sizes_of(as_the_command_reads(text).graph) == {"product": 10, "customer": 7}


@on("postgres")
def test_tables_that_inherit_are_read_and_no_row_twice(url):
    shop = SHOP.replace("price int)", "price int) INHERITS (stamped)")
    run(
        url,
        f"""CREATE TABLE stamped (note text); {shop};
        CREATE TABLE buys_2024 () INHERITS (buys); INSERT INTO buys_2024 VALUES (8, 1)""",
    )
    text, reading = drafted(url)
    assert reading.transforms.column_names("product") == ["price"]
    assert (sizes_of(reading.graph), list(edges_of(reading).values())) == ({"product": 10, "customer": 8}, [1] * 31)
    assert "'buys_2024' is left out, since its rows are read with 'buys'" in text
    assert "'stamped' is left out, since all its rows are those of the tables that inherit" in text


@on("sqlite")
def test_virtual_tables_and_their_shadows_are_left_out(url):
    run(
        url,
        f"""{SHOP}; CREATE VIRTUAL TABLE search USING fts5(body); INSERT INTO search SELECT price FROM products;
        CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes SELECT id, 0, price FROM products;
        CREATE TABLE search_log AS SELECT * FROM buys; CREATE TABLE near_chunks AS SELECT * FROM buys;
        PRAGMA writable_schema = ON;
        INSERT INTO sqlite_master VALUES ('table', 'near', 'near', 0, 'CREATE VIRTUAL TABLE near USING vec0(a)')""",
    )
    text, _ = drafted(url)
    assert {table.layout.table for table in parse_mapping(text).tables} == {"products", "buys", "search_log"}
    assert "'boxes_node' is left out, since it belongs to the virtual table 'boxes'" in text
    assert "'near' is left out, since it cannot be read (no such module: vec0)" in text
