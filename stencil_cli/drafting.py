"""`stencil draft`. It reads the tables where they lie, so it needs no service."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from stencil_cli.databases import table_errors_explained
from stencil_cli.printing import fail, print_json, remark
from stencil_core.errors import listing
from stencil_tables import Draft, draft_mapping, write_mapping
from stencil_tables.sources.connections import connect
from stencil_tables.sources.urls import is_url
from stencil_tables.sources.zips import is_of_the_system, may_be_table


def drafted(sources: list[str], folder: Path, **options: str | None) -> Draft:
    """A mapping names its files from its own `folder`."""
    with table_errors_explained(), ExitStack() as stack:
        files: dict[str, Any] = {}
        for source in sources:
            if is_url(source):
                database = stack.enter_context(connect(source))
                files[database.name] = database
            elif Path(source).is_dir():
                files |= {os.path.relpath(path, folder): path for path in _tables_in(Path(source))}
            else:
                files[os.path.relpath(source, folder)] = Path(source)
        return draft_mapping(files, **options)


def _tables_in(folder: Path) -> list[Path]:
    """Not those in its own folders."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and not is_of_the_system(path.name))
    others = [path.name for path in files if not may_be_table(path.name)]
    if others:
        remark(f"Left out of {folder}, since they are not tables that Stencil reads: {listing(others)}.")
    return [path for path in files if path.name not in others]


def draft(sources: list[str], out: Path | None, *, as_json: bool, **options: str | None) -> None:
    mapping = drafted(sources, out.parent if out else Path(), **options)
    try:
        if out:
            with out.open("x", encoding="utf-8") as file:
                file.write(write_mapping(mapping))
            remark(f"Check {out}, then run: stencil train {shlex.quote(str(out))}")
    except FileExistsError:
        fail(f"{out} exists, and may hold your edits. Remove it, or give another --out.")
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.")
    if as_json:
        print_json(mapping)
    elif not out:
        print(write_mapping(mapping), end="")
