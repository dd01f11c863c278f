"""Reads a user's databases where the command runs, so that the service is sent rows and never a password."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from stencil_cli.printing import fail
from stencil_client import Tables
from stencil_core import StencilError
from stencil_tables import Mapping, TableError, parse_mapping
from stencil_tables.extracts import extract
from stencil_tables.mapping import Layout
from stencil_tables.sources.connections import Database, connect, connect_to_file
from stencil_tables.sources.registry import database_format
from stencil_tables.sources.urls import is_url, parse_url, public_name


@contextmanager
def table_errors_explained() -> Iterator[None]:
    try:
        yield
    except StencilError as error:
        fail(str(error))


def is_database(source: str | Path) -> bool:
    if is_url(str(source)):
        return True
    return Path(source).is_file() and database_format(Path(source)) is not None


@contextmanager
def with_rows_read(tables: Any, urls: list[str]) -> Iterator[Any]:
    """The same tables, with each database swapped for copies of the columns that the mapping names.

    `urls` may add the passwords that the mapping's own lack.
    """
    if not isinstance(tables, Tables) or tables.mapping is None:
        yield tables
        return
    text = tables.mapping.read_bytes() if isinstance(tables.mapping, Path) else tables.mapping
    folder = tables.mapping.parent if isinstance(tables.mapping, Path) else Path()
    with tempfile.TemporaryDirectory(prefix="stencil-") as scratch:
        with table_errors_explained(), ExitStack() as stack:
            mapping = parse_mapping(text)
            paths = {
                name: tables.files.get(name) or tables.files.get(Path(name).name) or folder / name
                for name in mapping.files
            }
            if databases := _connected(mapping, paths, urls, stack):
                mapping, copies = extract(mapping, databases, Path(scratch))
                tables = Tables(
                    mapping.to_dict(), {name: path for name, path in paths.items() if name not in databases} | copies
                )
        yield tables


def _connected(mapping: Mapping, paths: dict[str, Path], urls: list[str], stack: ExitStack) -> dict[str, Database]:
    named, given = list(filter(is_url, mapping.files)), {public_name(parse_url(url)): url for url in urls}
    if len(named) == len(urls) == 1:  # which may also be another server with the same tables
        given = {named[0]: urls[0]}
    if unknown := set(given) - set(named):
        raise TableError(f"The mapping does not name the database {min(unknown)}. Add it as 'database'.")
    databases = {}
    for name in named:
        layouts = [Layout(*origin) for origin in mapping.columns_by_origin() if origin[0] == name]
        databases[name] = stack.enter_context(connect(given.get(name, name), layouts))
    for name, path in paths.items():
        if name not in databases and is_database(path):
            databases[name] = stack.enter_context(connect_to_file(path, name))
    return databases
