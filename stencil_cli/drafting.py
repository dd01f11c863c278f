"""`stencil draft`. It reads the tables where they lie, so it needs no service."""

import os
import shlex
from pathlib import Path

from stencil_cli.printing import fail, print_json, remark
from stencil_core import StencilError
from stencil_tables import draft_mapping, write_mapping


def draft(tables: list[Path], out: Path | None, *, as_json: bool, **options: str | None) -> None:
    # A mapping names its files from its own folder.
    files = {os.path.relpath(table, out.parent if out else Path()): table for table in tables}
    try:
        mapping = draft_mapping(files, **options)
        if out:
            with out.open("x", encoding="utf-8") as file:
                file.write(write_mapping(mapping))
            remark(f"Check {out}, then run: stencil train {shlex.quote(str(out))}")
    except StencilError as error:
        fail(str(error))
    except FileExistsError:
        fail(f"{out} exists, and may hold your edits. Remove it, or give another --out.")
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.")
    if as_json:
        print_json(mapping)
    elif not out:
        print(write_mapping(mapping), end="")
