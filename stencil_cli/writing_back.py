"""`stencil export --to`: a job's answers as a table in the user's own database."""

import json
import tempfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Column, MetaData, Table, Text, inspect, select

from stencil_cli.databases import table_errors_explained
from stencil_cli.label_sets import newest_set, type_of_set
from stencil_cli.table_writing import VERSION, name_in, require_writable, write_table
from stencil_client import Job
from stencil_core.errors import quote
from stencil_tables import TableError
from stencil_tables.sources.connections import engine_for, errors_explained
from stencil_tables.sources.registry import database_format
from stencil_tables.sources.urls import is_url, parse_url


def write_back_if_outdated(job: Job, what: str, url: str, name: str, version: str, **options: Any) -> int | None:
    """None if the table has this version already. Each row holds it, which also shows that the table is a sync's."""
    with table_errors_explained(), errors_explained(parsed := _url_of(url)), engine_for(parsed).connect() as connection:
        schema, table_name = name_in(connection, name)
        if inspect(connection).has_table(table_name, schema):
            if VERSION not in [one["name"] for one in inspect(connection).get_columns(table_name, schema)]:
                raise TableError(f"The table {quote(name)} exists, and no sync wrote it. Drop it, or name another.")
            written = Table(table_name, MetaData(), Column(VERSION, Text), schema=schema)
            if connection.scalar(select(written).limit(1)) == version:
                return None
    return write_back(job, what, url, name, replace=True, version=version, **options)


def write_back(
    job: Job, what: str, url: str, name: str, *, replace: bool, version: str | None = None, **options: Any
) -> int:
    """Gives the number of rows. The table appears whole, or the database stays as it was."""
    with table_errors_explained(), errors_explained(parsed := _url_of(url)), tempfile.TemporaryDirectory() as folder:
        engine = engine_for(parsed)
        with engine.connect() as connection:
            table = name_in(connection, name)
            require_writable(connection, table, replace=replace)
        rows = _rows(job, what, Path(folder, "rows.jsonl"), **options)
        if version:
            rows = (row | {VERSION: version} for row in rows)
        first = next(rows, None)
        if first is None:
            raise TableError(f"Job {job.id} has no {what} to write.")
        return write_table(engine, table, first, chain([first], rows), replace=replace)


def _url_of(database: str) -> URL:
    kind = database_format(Path(database)) if not is_url(database) and Path(database).is_file() else None
    return URL.create(kind, database=database) if kind else parse_url(database)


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
