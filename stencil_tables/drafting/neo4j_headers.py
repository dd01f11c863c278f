"""Names the columns of Neo4j's import files, whose header may be a file of its own, or name several ids alike."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Place, Places
from stencil_tables.sources.dialects import candidate_rows, head_lines, is_spaces, usual_width
from stencil_tables.sources.files import bare_name
from stencil_tables.sources.handles import File
from stencil_tables.sources.registry import format_of, open_source

_KEY = re.compile(r":(START_|END_)?ID(\(.*\))?(\{.*\})?$")
_FIRST_LINES = 5


class Headers(NamedTuple):
    keys: dict[str, dict[str, Any]]
    """By file, those that its entry needs."""
    header_files: dict[str, str]
    """For each file of rows, the file that is its header."""


def find_headers(files: Places, options: dict[str, Any]) -> Headers:
    openings = {name: rows for name, place in files.items() if (rows := _first_rows(Layout(name, **options), place))}
    headed = {name: rows for name, rows in openings.items() if any(map(_KEY.search, rows[0]))}
    lone = {name: rows[0] for name, rows in headed.items() if len(rows) == 1}
    widths = {name: len(rows[0]) for name, rows in openings.items() if name not in headed}
    header_files = _paired(lone, widths)
    keys: dict[str, dict[str, Any]] = {name: {"columns": _distinct(lone[one])} for name, one in header_files.items()}
    for name, (header, *rows) in headed.items():
        if rows and any(header.count(key) > 1 for key in filter(_KEY.search, header)):
            keys[name] = {"columns": _distinct(header), "skip_rows": 1}
    return Headers(keys, header_files)


def _first_rows(layout: Layout, place: Place) -> list[list[str]]:
    """Nothing for a file that is not text, or that has a fault, which is told when the file is sampled."""
    with suppress(TableError), open_source(layout, place):
        if isinstance(place, File) and format_of(layout, place) in ("csv", "tsv"):
            candidates = candidate_rows(layout, head_lines(layout, place, _FIRST_LINES))
            marked = [rows for mark, rows in candidates.items() if not is_spaces(mark)]
            return list(max(marked, key=_evenness, default={}).values())
    return []


def _evenness(rows: dict[int, list[str]]) -> tuple[bool, float, int]:
    width, share = usual_width(rows)
    return width > 1, share, width


def _paired(headers: dict[str, list[str]], widths: dict[str, int]) -> dict[str, str]:
    """`roles-header.csv` is that of `roles.csv` and `roles-part2.csv`. Where names tell nothing, widths may."""
    stems = {header: re.sub("headers?", "", _stem(header)) for header in headers}
    paired = {}
    for name, width in widths.items():
        alike = [header for header, stem in stems.items() if stem and _stem(name).startswith(stem)]
        fitting = [header for header in alike if len(headers[header]) == width]
        if alike:
            paired[name] = max(fitting or alike, key=lambda header: len(stems[header]))
    unpaired = [header for header in headers if header not in paired.values()]
    for name, width in widths.items():
        fitting = [header for header in unpaired if len(headers[header]) == width]
        if name not in paired and len(fitting) == 1:
            paired[name] = fitting[0]
    for header in headers:
        if header not in paired.values():
            raise TableError(
                f"{quote(header)} is a header with no rows. Give the files that have them, named alike, "
                "as roles-header.csv and roles-part1.csv are."
            )
    return paired


def _stem(file: str) -> str:
    return column_key(bare_name(file)[0]).replace(".", "")


def _distinct(header: list[str]) -> list[str]:
    """`:ID,:ID` becomes `part 1:ID,part 2:ID`."""
    return [
        f"part {header[: at + 1].count(name)}{name}" if header.count(name) > 1 or not name else name
        for at, name in enumerate(header)
    ]
