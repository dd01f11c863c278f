"""The first rows of a text file that no mapping describes yet."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from stencil_tables.cells.numbers import share_of_numbers
from stencil_tables.columns import TEXT, Column, tidied
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import SAMPLED_ROWS, Sample
from stencil_tables.sources.dialects import candidate_rows, head_lines, is_spaces, split_rows, usual_width
from stencil_tables.sources.files import is_longer_than_head
from stencil_tables.sources.handles import File

_COMMENT = re.compile(r"\ufeff?([#%]( |$)|%%)")


def sample_text(layout: Layout, path: File) -> Sample:
    lines = head_lines(layout, path, SAMPLED_ROWS)
    is_whole = len(lines) < SAMPLED_ROWS and not is_longer_than_head(path)
    if len(lines) > 2 and not lines[-1].endswith("\n"):
        lines.pop()  # it may have been cut
    # Edge lists open with comments. One with commas may be a header that NumPy wrote.
    comments, names = _preamble(lines[:998])
    if comments and "," not in lines[comments - 1]:
        layout = replace(layout, skip_rows=max(comments, layout.skip_rows))
    candidates = candidate_rows(layout, lines)

    def evenness(mark: str) -> tuple[bool, bool, float]:
        width, share = usual_width(candidates[mark])
        return width > 1 and (not is_spaces(mark) or share == 1), not is_spaces(mark), share

    rows = split_rows(layout, lines, separator := max(candidates, key=evenness))
    width, _ = usual_width(rows)
    opening = min(number for number, row in rows.items() if len(row) == width)
    # One short row is a slip, or a file that was cut. Several of one width come from a program.
    short = Counter(
        len(row) for number, row in rows.items() if number > opening and max(1, width / 3) < len(row) < width
    )
    keys: dict[str, Any] = {"short_rows": True} if max(short.values(), default=0) > 1 else {}
    rows = {
        number: row + [""] * (width - len(row))
        for number, row in rows.items()
        if len(row) == width or (keys and number > opening and len(row) < width)
    }
    # A spreadsheet pads its title to the table's width.
    top = next((number for number, row in rows.items() if sum(map(bool, row)) > width / 2), min(rows))
    first, *body = (row for number, row in rows.items() if number >= top)
    while not any(row[width - 1] for row in (first, *body)):
        width -= 1

    def columns(names: list[str], cells: list[list[str]]) -> list[Column]:
        values = (tidied(pa.array([row[at] for row in cells], TEXT)) for at in range(width))
        found = (Column.of(layout, *pair, np.arange(len(cells))) for pair in zip(names[:width], values, strict=True))
        return [replace(column, may_group_by_points=separator in ";\t") for column in found]

    below = columns(first, body)
    if _is_header(columns(first, [first]), below):
        return Sample(below, is_whole, layout=keys)
    keys |= {"skip_rows": top - 1} if top > 1 else {}
    return Sample(columns([""] * width, [first, *body]), is_whole, has_header=False, names=names, layout=keys)


def _preamble(lines: list[str]) -> tuple[int, list[str]]:
    """How many lines precede the rows. Matrix Market and KONECT also say whether the two ends are of one type."""
    opening, values = lines[0].lstrip("\ufeff"), ["weight", "timestamp"]
    if opening.startswith("%%MatrixMarket"):
        count = len(list(takewhile(lambda line: line.lstrip("\ufeff").startswith("%"), lines)))
        is_square = len(set("".join(lines[count : count + 1]).split()[:2])) == 1
        return count + 1, [*(["source", "target"] if is_square else ["row_id", "column_id"]), *values]
    count = len(list(takewhile(_COMMENT.match, lines)))
    if found := re.match(r"% (bip|a?sym) ", opening):
        return count, [*(["left_id", "right_id"] if found[1] == "bip" else ["source", "target"]), *values]
    return count, []


def _is_header(first: list[Column], below: list[Column]) -> bool:
    """A header has a word above some numbers; or else has no numbers, and no name that recurs as a value."""
    pairs = [(top, rest) for top, rest in zip(first, below, strict=True) if top.name]
    if any(top.name[0] in "~:" or re.search(r":(ID|token)\b", top.name) for top, _ in pairs):  # of a graph's export
        return True
    if any(top.name[0].isalpha() and share_of_numbers(rest) == 1 for top, rest in pairs):
        return True
    if all(any(map(str.isdigit, top.name)) for top, _ in pairs):
        return False
    return not any(share_of_numbers(top) or top.name in rest.values.to_pylist() for top, rest in pairs)
