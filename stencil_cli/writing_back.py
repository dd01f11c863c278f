"""`stencil export --to`: a job's answers as a table in the user's own database."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from pgvector.sqlalchemy import VECTOR
from sqlalchemy import (
    ARRAY,
    JSON,
    REAL,
    URL,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    MetaData,
    Table,
    Text,
    inspect,
    select,
    text,
)
from sqlalchemy.exc import SQLAlchemyError

from stencil_cli.databases import is_database, table_errors_explained
from stencil_cli.label_sets import newest_set, type_of_set
from stencil_client import Job
from stencil_core.errors import quote
from stencil_tables import TableError
from stencil_tables.sources.connections import engine_for, errors_explained
from stencil_tables.sources.urls import is_url, parse_url

_ROWS_AT_ONCE = 2000
_VERSION = "stencil_version"
_INTEGERS, _FRACTIONS = ("rank", "cluster"), ("score", "probability", "value", "low", "high", "known_value")
_DOCUMENTS = ("labels", "known_labels", "probabilities")
_FLAGS = ("fitted_on_later_outcomes", "exists", "repeat")


def write_back_if_outdated(job: Job, what: str, url: str, name: str, version: str, **options: Any) -> int | None:
    """None if the table has this version already. Each row holds it, which also shows that the table is a sync's."""
    schema, _, table_name = name.rpartition(".")
    with table_errors_explained(), errors_explained(parsed := _url_of(url)), engine_for(parsed).connect() as connection:
        if inspect(connection).has_table(table_name, schema or None):
            if _VERSION not in [one["name"] for one in inspect(connection).get_columns(table_name, schema or None)]:
                raise TableError(f"The table {quote(name)} exists, and no sync wrote it. Drop it, or name another.")
            written = Table(table_name, MetaData(), Column(_VERSION, Text), schema=schema or None)
            if connection.scalar(select(written).limit(1)) == version:
                return None
    return write_back(job, what, url, name, replace=True, version=version, **options)


def write_back(
    job: Job, what: str, url: str, name: str, *, replace: bool, version: str | None = None, **options: Any
) -> int:
    """Gives the number of rows. The table appears whole, or the database stays as it was."""
    with table_errors_explained(), errors_explained(parsed := _url_of(url)), tempfile.TemporaryDirectory() as folder:
        engine, (schema, _, table_name) = engine_for(parsed), name.rpartition(".")
        with engine.connect() as connection:
            _require_free(connection, schema or None, table_name, replace)
        rows = _rows(job, what, Path(folder, "rows.jsonl"), **options)
        if version:
            rows = (row | {_VERSION: version} for row in rows)
        if (first := next(rows, None)) is None:
            raise TableError(f"Job {job.id} has no {what} to write.")
        # Filled under another name, since some databases commit a CREATE or a DROP by itself.
        staging = Table(f"stencil_{uuid4().hex[:16]}", MetaData(), schema=schema or None)
        try:
            with engine.begin() as connection:
                count = _fill(connection, staging, first, chain([first], rows))
                if _require_free(connection, staging.schema, table_name, replace):
                    Table(table_name, MetaData(), schema=staging.schema).drop(connection)
                names = connection.dialect.identifier_preparer
                connection.exec_driver_sql(
                    f"ALTER TABLE {names.format_table(staging)} RENAME TO {names.quote(table_name)}", ()
                )
        except BaseException:
            with suppress(SQLAlchemyError):
                staging.drop(engine, checkfirst=True)
            raise
        return count


def _url_of(database: str) -> URL:
    return parse_url(f"sqlite:///{database}" if is_database(database) and not is_url(database) else database)


def _require_free(connection: Connection, schema: str | None, name: str, replace: bool) -> bool:
    """Whether there is a table to replace."""
    if not name or len(name.encode()) > connection.dialect.max_identifier_length:  # Postgres would cut it short
        raise TableError(f"--table needs a name of 1 to {connection.dialect.max_identifier_length} bytes.")
    if (exists := inspect(connection).has_table(name, schema)) and not replace:
        raise TableError(f"The table {quote(name)} exists. Give another --table, or --replace.")
    return exists


def _rows(
    job: Job,
    what: str,
    path: Path,
    k: int | None,
    label_set: str | None,
    as_of: str | None = None,
    exclude_linked: bool | None = None,
    **options: Any,
) -> Iterator[dict[str, Any]]:
    """All are fetched first, so that no transaction waits for the service."""
    if what == "vectors":
        job.export(path, **options)
    elif what == "recommendations":
        job.export_recommendations(path, k or 10, exclude_linked=exclude_linked)
    elif what == "clusters":
        job.clusters(k, **options)
        job.export_clusters(path, k, **options)
    else:
        name = label_set or newest_set(job, options.get("type"))
        job.export_predictions(name, path, type=type_of_set(job, name, options.get("type")), as_of=as_of)
    with path.open(encoding="utf-8", newline="\n") as lines:
        for row in map(json.loads, lines):
            if what != "recommendations":
                yield row
                continue
            for rank, item in enumerate(row["recommendations"], 1):
                ranked = {"node": row["node"], "rank": rank, "item": item["node"], "name": item["name"]}
                yield ranked | {"score": item["score"], "basis": row["basis"], "repeat": item["repeat"]}


def _fill(connection: Connection, table: Table, first: dict[str, Any], rows: Iterator[dict[str, Any]]) -> int:
    for name, value in first.items():
        table.append_column(Column(name, _vector_type(connection, len(value)) if name == "vector" else _type_of(name)))
    table.create(connection)
    count = 0
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        connection.execute(table.insert(), batch)
        count += len(batch)
    return count


def _type_of(name: str) -> Any:
    for names, column_type in (_INTEGERS, Integer), (_FRACTIONS, Double), (_DOCUMENTS, JSON), (_FLAGS, Boolean):
        if name in names:
            return column_type
    return Text


def _vector_type(connection: Connection, width: int) -> Any:
    if connection.dialect.name != "postgresql":
        return JSON
    return VECTOR(width) if connection.scalar(text("SELECT to_regtype('vector')::text")) else ARRAY(REAL)
