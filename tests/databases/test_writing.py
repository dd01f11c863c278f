"""Whatever fails, an export leaves the old table, its views and its grants."""

import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import Engine, Integer, event, inspect
from sqlalchemy.exc import OperationalError

from stencil_cli.writing_back import write_back, write_back_if_outdated
from stencil_tables.sources.connections import engine_for
from stencil_tables.sources.urls import parse_url
from tests.databases.clients import as_new_user, kind_of, on, run

OLD = [{"node": "old", "cluster": 1}]
SAME_COLUMNS = [{"node": "a", "cluster": 2}, {"node": "A 😀", "cluster": 3}]
OTHER_COLUMNS = [{"node": "a", "score": 0.5}, {"node": "A 😀", "score": None}]

with_any_columns = pytest.mark.parametrize("rows", [SAME_COLUMNS, OTHER_COLUMNS], ids=["same", "other"])


class Answers:
    """Stands where a job would, with the rows that it exports."""

    id = "job"

    def __init__(self, rows):
        self.rows = rows

    def export(self, path):
        path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))


def write(url, rows, table="for_you", replace=True):
    return write_back(Answers(rows), "vectors", url, table, replace=replace, k=None, label_set=None)


def nodes_in(url, table="for_you"):
    return {node for (node,) in run(url, f"SELECT node FROM {table}")}


def tables_in(url):
    return inspect(engine_for(parse_url(url))).get_table_names()


def refusal(capsys, *arguments, **options):
    with pytest.raises(SystemExit):
        write(*arguments, **options)
    return " ".join(capsys.readouterr().err.split())


def test_each_kind_of_value_is_written(url):
    row = {"node": "é", "rank": 1, "score": 0.25, "repeat": True, "labels": ["x"], "vector": [0.5, 1.0], "name": None}
    assert write(url, [row], "For 100%", replace=False) == write(url, [row], "For 100%") == 1
    mark = "`" if kind_of(url) == "mysql" else '"'
    ((*plain, labels, vector, name),) = run(url, f"SELECT * FROM {mark}For 100%{mark}")
    parsed = [json.loads(cell) if isinstance(cell, str) else cell for cell in (labels, vector)]
    assert [*plain, *parsed, name] == list(row.values())


@on("postgres", "mysql", "duckdb")
@with_any_columns
def test_a_table_lands_in_the_schema_that_is_named(url, rows):
    marts = f"marts_{url[-8:]}" if kind_of(url) == "mysql" else "marts"
    run(url, f"CREATE SCHEMA {marts}")
    write(url, OLD)
    write(url, OLD, f"{marts}.for_you", replace=False)
    write(url, rows, f"{marts}.for_you")
    assert nodes_in(url, f"{marts}.for_you") == {"a", "A 😀"}
    assert (tables_in(url), nodes_in(url)) == (["for_you"], {"old"})


@with_any_columns
def test_views_and_grants_survive(url, rows):
    write(url, OLD)
    run(url, "CREATE VIEW shown AS SELECT node FROM for_you")
    reader = url if kind_of(url) in ("sqlite", "duckdb") else as_new_user(url, "GRANT SELECT ON for_you TO USER")
    write(url, rows)
    assert nodes_in(url, "shown") == nodes_in(reader) == {"a", "A 😀"}
    assert [len(row) for row in run(url, "SELECT * FROM for_you")] == [2, 2]
    assert tables_in(url) == ["for_you"]


@on("postgres", "mysql", "sqlite")
def test_a_table_that_the_user_made_keeps_its_index_and_its_own_columns(url):
    run(url, "CREATE TABLE for_you (node varchar(9), cluster int, shown int DEFAULT 7)")
    run(url, "CREATE INDEX i ON for_you (node)")
    writer = url if kind_of(url) == "sqlite" else as_new_user(url, "GRANT SELECT, INSERT, DELETE ON for_you TO USER")
    write(writer, SAME_COLUMNS)
    assert run(url, "SELECT cluster, shown FROM for_you ORDER BY 1") == [(2, 7), (3, 7)]
    assert [index["name"] for index in inspect(engine_for(parse_url(url))).get_indexes("for_you")] == ["i"]


def test_an_export_that_would_break_a_view_is_refused(url, capsys):
    write(url, OLD)
    run(url, "CREATE VIEW shown AS SELECT node, cluster FROM for_you")
    run(url, "CREATE TABLE gone (a int); CREATE VIEW broken_for_you AS SELECT a AS for_you FROM gone")
    run(url, "DROP TABLE gone" + " CASCADE" * (kind_of(url) == "postgresql"))
    assert "shown" in refusal(capsys, url, OTHER_COLUMNS)
    assert (run(url, "SELECT * FROM shown"), tables_in(url)) == ([("old", 1)], ["for_you"])


@with_any_columns
def test_a_failure_at_any_statement_leaves_the_old_rows_or_all_the_new(url, rows):
    write(url, OLD)
    for failing in count():
        statements = count()

        def fail(connection, cursor, statement, *_):
            is_change = not statement.lstrip().startswith(("SELECT", "SHOW", "PRAGMA", "DESCRIBE", "SET", "BEGIN"))
            if is_change and next(statements) == failing:  # noqa: B023
                raise OperationalError(statement, None, Exception("The server has gone"))

        event.listen(Engine, "before_cursor_execute", fail)
        try:
            with suppress(SystemExit):
                write(url, rows)
                break
        finally:
            event.remove(Engine, "before_cursor_execute", fail)
        assert (run(url, "SELECT * FROM for_you"), tables_in(url)) == ([("old", 1)], ["for_you"])
    assert failing >= 2
    assert nodes_in(url) == {"a", "A 😀"}


@on("mysql")
@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_a_row_that_mysql_refuses_leaves_the_old_table(url, capsys, engine):
    run(url, f"CREATE TABLE for_you (node text, cluster int) ENGINE = {engine}; INSERT INTO for_you VALUES ('old', 1)")
    rows = [*SAME_COLUMNS, {"node": "x" * 70_000, "cluster": 1}]
    assert "too long" in refusal(capsys, f"{url}?sql_mode=NO_ENGINE_SUBSTITUTION", rows)
    assert (nodes_in(url), tables_in(url)) == ({"old"}, ["for_you"])


@on("mysql")
def test_mysql_may_require_a_primary_key(url):
    strict = f"{url}?init_command=SET sql_require_primary_key = ON"
    for rows in OLD, SAME_COLUMNS, OTHER_COLUMNS:
        assert write(strict, rows) == len(rows)
    assert run(url, "SELECT * FROM for_you") == [("a", 0.5), ("A 😀", None)]


@on("mysql")
def test_a_mysql_url_with_no_database_needs_one_in_the_table(url, capsys):
    server, _, database = url.rpartition("/")
    assert "names no database" in refusal(capsys, server, OLD)
    write(server, OLD, f"{database}.for_you")
    assert nodes_in(url) == {"old"}


def test_rows_of_other_tables_are_never_deleted(url, capsys):
    cascade = "" if kind_of(url) == "duckdb" else "ON DELETE CASCADE"
    run(
        url,
        f"""CREATE TABLE for_you (node varchar(9) PRIMARY KEY, cluster int); INSERT INTO for_you VALUES ('old', 1);
        CREATE TABLE clicks (node varchar(9), FOREIGN KEY (node) REFERENCES for_you (node) {cascade});
        INSERT INTO clicks VALUES ('old'); CREATE VIEW shown AS SELECT * FROM for_you""",
    )
    assert "Rows of 'clicks' depend on" in refusal(capsys, url, SAME_COLUMNS)
    assert "is a view" in refusal(capsys, url, SAME_COLUMNS, "shown")
    assert nodes_in(url) == nodes_in(url, "clicks") == {"old"}


@on("postgres", "mysql")
def test_two_exports_at_once_do_not_mix_their_rows(url):
    write(url, OLD)
    exports = [[{"node": name, "cluster": number} for number in range(300)] for name in "ab"]
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda rows: write(url, rows), exports))
    assert run(url, "SELECT count(*), count(DISTINCT node) FROM for_you") == [(300, 1)]


@on("postgres")
def test_vectors_of_another_width_keep_the_grants(url):
    run(url, "CREATE EXTENSION vector")
    write(url, [{"node": "old", "vector": [1, 2]}])
    reader = as_new_user(url, "GRANT SELECT (vector) ON for_you TO USER")
    write(url, [{"node": "a", "vector": [1, 2, 3]}])
    assert run(reader, "SELECT vector FROM for_you") == [("[1,2,3]",)]


def test_a_sync_writes_only_what_is_outdated(url):
    def sync(version):
        return write_back_if_outdated(Answers(OLD), "vectors", url, "for_you", version, k=None, label_set=None)

    assert [sync("1"), sync("1"), sync("2")] == [1, None, 1]


@on("sqlite", "duckdb")
def test_a_file_may_be_given_by_its_path(url):
    write(url, OLD)
    write(url.partition(":///")[2], SAME_COLUMNS)
    assert nodes_in(url) == {"a", "A 😀"}


def test_sql_server_is_sent_its_own_sql_and_no_rename():
    """Only the statements are checked, since no SQL Server can be had here."""
    from stencil_cli.table_columns import TableName, alter_columns, type_of

    sent = io.StringIO()
    context = MigrationContext.configure(dialect_name="mssql", opts={"as_sql": True, "output_buffer": sent})
    types = {"node": type_of("node"), "repeat": type_of("repeat")}
    alter_columns(Operations(context), TableName("marts", "for_you"), {"node": Integer(), "old": Integer()}, types)
    assert [line for line in sent.getvalue().splitlines() if line not in ("", "GO")] == [
        "ALTER TABLE marts.for_you ALTER COLUMN node NVARCHAR(max) NULL;",
        "ALTER TABLE marts.for_you ADD repeat BIT NULL;",
        "ALTER TABLE marts.for_you DROP COLUMN old;",
    ]
