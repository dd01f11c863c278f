"""The first rows of a text file that no mapping describes yet."""

import re
from collections import Counter
from dataclasses import replace
from itertools import compress, takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from stencil_tables.cells.numbers import share_of_numbers
from stencil_tables.columns import TEXT, Column, tidied
from stencil_tables.errors import error_at
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, Sample
from stencil_tables.sources.dialects import (
    HEAD_LINES,
    candidate_rows,
    evened,
    find_dialect,
    head_lines,
    headings_among,
    is_spaces,
    may_group_by_points,
    split_lines,
    split_rows,
    usual_width,
)
from stencil_tables.sources.files import is_longer_than_head
from stencil_tables.sources.handles import File
from stencil_tables.sources.margins import TAIL_ROWS, are_subtotals, footer_length, is_units_row, repeats_heading

_Rows = dict[int, list[str]]
"""By their numbers in the file."""

_COMMENT = re.compile(r"\ufeff?([#%]( |$)|%%)")


def sample_text(layout: Layout, path: File) -> Sample:
    lines = head_lines(layout, path, SAMPLED_ROWS)
    is_whole = len(lines) < SAMPLED_ROWS and not is_longer_than_head(path)
    may_be_cut = len(lines) > 2 and not lines[-1].endswith("\n")
    if layout.columns:
        return _sample_as_named(layout, path, lines[:-1] if may_be_cut else lines, is_whole)
    # Edge lists open with comments. One with commas may be a header that NumPy wrote.
    comments, names = _preamble(lines[:998])
    if comments and "," not in lines[comments - 1]:
        layout = replace(layout, skip_rows=max(comments, layout.skip_rows))
    separator = _likeliest_separator(layout, lines[:-1] if may_be_cut else lines)
    footer = footer_length(split_lines(lines[-TAIL_ROWS:], separator)) if is_whole else 0
    del lines[len(lines) - (footer or may_be_cut) :]

    rows, keys = _of_one_width(_with_header_evened(layout, split_rows(layout, lines, separator)))
    width = len(rows[min(rows)])
    # A spreadsheet pads its title to the table's width.
    top = next((number for number, row in rows.items() if sum(map(bool, row)) > width / 2), min(rows))
    first, *rest = (row for number, row in rows.items() if number >= top)
    while not any(row[width - 1] for row in (first, *rest)):
        width -= 1

    has_units = top + 1 in rows and is_units_row(rest[0], rest[1:HEAD_LINES])
    opening = [row for number, row in rows.items() if number <= top + has_units]
    body = _own_rows(rest[has_units:], headings_among(opening, len(first)))
    columns = _columns(layout, first[:width], body)
    has_header = _is_header(layout, columns)
    if not has_header:
        columns = _columns(layout, [""] * width, [first, *rest])
        keys |= {"skip_rows": top - 1} if top > 1 else {}
    may_group = may_group_by_points(separator, body)
    columns = [replace(column, may_group_by_points=may_group) for column in columns]
    return Sample(columns, is_whole, has_header, names=[] if has_header else names, layout=keys)


def _own_rows(rows: list[list[str]], headings: list[list[str]]) -> list[list[str]]:
    """Without subtotals and repeated headings."""
    if not rows:
        return rows
    columns = [pa.array(cells, TEXT) for cells in zip(*rows, strict=True)]
    is_aside = np.any([are_subtotals(columns), *(repeats_heading(columns, one) for one in headings)], axis=0)
    return list(compress(rows, ~is_aside))


def _sample_as_named(layout: Layout, path: File, lines: list[str], is_whole: bool) -> Sample:
    dialect, positions = find_dialect(layout, path, layout.columns or [])
    numbered = split_rows(layout, lines, dialect.separator)
    rows = [row for number, row in numbered.items() if number > dialect.header_row and len(row) >= len(positions)]
    return Sample(_columns(layout, list(positions), rows), is_whole)


def _likeliest_separator(layout: Layout, lines: list[str]) -> str:
    candidates = candidate_rows(layout, lines)

    def evenness(mark: str) -> tuple[bool, bool, float]:
        rows = candidates[mark]
        width, share = usual_width(rows)
        first, *body = rows.values()
        # Spaces are also in titles and names, so they must part every row alike.
        is_even = {len(evened(first, body)), *map(len, body)} == {width}
        return width > 1 and (is_even or not is_spaces(mark)), not is_spaces(mark), share

    return max(candidates, key=evenness)


def _with_header_evened(layout: Layout, rows: _Rows) -> _Rows:
    """A row of names that is one cell short, straight above rows that have no header of their own, is no title."""
    width, _ = usual_width(rows)
    opening = min(number for number, row in rows.items() if len(row) == width)
    names = rows.get(opening - 1, [])
    if len(names) != width - 1 or len(names) < 2 or not all(names) or names[0].startswith(("#", "%")):
        return rows
    body = [row for number, row in rows.items() if opening <= number < opening + HEAD_LINES and len(row) == width]
    if body[0][-1] and _is_header(layout, _columns(layout, body[0], body[1:])):
        return rows
    header = evened(names, body)
    if len(header) < width:
        problem = (
            f"the header has {len(names)} names, but the rows have {width} cells. Add the missing name, "
            "which for row numbers may be empty; or remove the line, if it is a title."
        )
        raise error_at(layout.file, opening - 1, None, problem)
    return rows | {opening - 1: header}


def _columns(layout: Layout, names: list[str], rows: list[list[str]]) -> list[Column]:
    values = (tidied(pa.array([row[at] for row in rows], TEXT)) for at in range(len(names)))
    return [Column.of(layout, *pair, np.arange(len(rows))) for pair in zip(names, values, strict=True)]


def _of_one_width(rows: _Rows) -> tuple[_Rows, dict[str, Any]]:
    """The rows that belong to the table, and any key that a mapping needs for them."""
    width, _ = usual_width(rows)
    opening = min(number for number, row in rows.items() if len(row) == width)
    # One short row is a slip, or a file that was cut. Several of one width come from a program.
    short = Counter(
        len(row) for number, row in rows.items() if number > opening and max(1, width / 3) < len(row) < width
    )
    keys: dict[str, Any] = {"short_rows": True} if max(short.values(), default=0) > 1 else {}
    kept = {}
    for number, row in rows.items():
        is_short = bool(keys) and number > opening and len(row) < width
        if is_short or (len(row) >= width and not any(row[width:])):
            kept[number] = row[:width] + [""] * (width - len(row))
    return kept, keys


def _preamble(lines: list[str]) -> tuple[int, list[str]]:
    """How many lines precede the rows. Matrix Market and KONECT also say whether the two ends are of one type."""
    opening, values = lines[0].lstrip("\ufeff"), ["weight", "timestamp"]
    if opening.startswith("%%MatrixMarket"):
        count = len(list(takewhile(lambda line: line.lstrip("\ufeff").startswith("%"), lines)))
        is_square = len(set("".join(lines[count : count + 1]).split()[:2])) == 1
        return count + 1, [*(["source", "target"] if is_square else ["row_id", "column_id"]), *values]
    count = len(list(takewhile(_COMMENT.match, lines))) or _unspaced_comments(lines)
    if found := re.match(r"% (bip|a?sym) ", opening):
        return count, [*(["left_id", "right_id"] if found[1] == "bip" else ["source", "target"]), *values]
    return count, []


def _unspaced_comments(lines: list[str]) -> int:
    """Several lines such as `#version 2`. One alone may be a header, and hashtags would go on among the rows."""
    is_marked = [line.lstrip("\ufeff").startswith("#") for line in lines]
    count = sum(is_marked)
    return count if 1 < count < len(lines) / 2 and all(is_marked[:count]) else 0


def _is_header(layout: Layout, below: list[Column]) -> bool:
    """A header has a word above some numbers; or else has no numbers, and no name that recurs as a value."""
    names = [column.name for column in below]
    first = _columns(layout, names, [names])
    pairs = [(top, rest) for top, rest in zip(first, below, strict=True) if top.name]
    if any(top.name[0] in "~:" or re.search(r":(ID|token)\b", top.name) for top, _ in pairs):  # of a graph's export
        return True
    if any(top.name[0].isalpha() and share_of_numbers(rest) == 1 for top, rest in pairs):
        return True
    if all(any(map(str.isdigit, top.name)) for top, _ in pairs):
        return False
    return not any(share_of_numbers(top) or top.name in rest.values.to_pylist() for top, rest in pairs)
