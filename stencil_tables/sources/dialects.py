"""Finds the separator and the header of a text file, from its first rows."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Sequence
from csv import Error as CsvError
from csv import reader
from dataclasses import dataclass, replace
from itertools import islice, takewhile, zip_longest
from statistics import mode
from typing import Any

import pyarrow as pa
from pyarrow import csv

from stencil_core.errors import quote
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key, locate
from stencil_tables.mapping import Layout
from stencil_tables.sources.files import ALIGNING_SPACES, one_mark, read_head, with_one_mark
from stencil_tables.sources.handles import File
from stencil_tables.sources.margins import is_units_row

# Where several fit, the first wins: commas and spaces are the likeliest to be part of a value.
_SEPARATORS = ("\t", "::", ";", ",", "|", " ", ALIGNING_SPACES)
HEAD_LINES = 60
DECIMAL_COMMA = re.compile(r"-?(\d{1,3}(\.\d{3})+,\d+|\d+,\d\d)(\s?[^\w\s])?")
_MOST_HEADINGS = 4
_NAMES_A_KEY = re.compile(r"(?i)(id|key|no|nr|number|index|rank|#)\W*$")


@dataclass(frozen=True)
class Dialect:
    separator: str
    header: list[str]
    header_row: int
    """0 if the names come from the mapping."""
    has_units: bool = False
    """Whether the row under the header gives units."""
    may_group_by_points: bool = False
    headings: Sequence[list[str]] = ()
    """The header, and the titles and units that may be repeated with it."""


def parse_options(layout: Layout, separator: str, on_ragged_row: Any) -> csv.ParseOptions:
    # Empty lines are kept, so that the parser's row numbers are the file's.
    return csv.ParseOptions(
        delimiter=one_mark(separator),
        quote_char=False if layout.quote is False or (len(separator) > 1 and not layout.quote) else '"',
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_ragged_row,
    )


def head_lines(layout: Layout, path: File, count: int) -> list[str]:
    head = read_head(path)
    if head.startswith((b"PAR1\x15", b"PK\x03\x04")):
        raise TableError(
            f"{quote(layout.file)} is not text. If it is Parquet, set 'format: parquet'; if a workbook, 'format: xlsx'."
        )
    # An incremental decoder bears with a last character that is cut short.
    text = codecs.getincrementaldecoder(layout.encoding)().decode(head)
    lines = list(islice(io.StringIO(text, newline=None), count))
    if not "".join(lines).strip("\ufeff \t\n"):
        raise TableError(f"{quote(layout.file)} is empty. Give a file with rows.")
    return lines


def split_rows(layout: Layout, lines: list[str], separator: str) -> dict[int, list[str]]:
    """The cells of each row that has any, by row number, however many cells the rows have."""
    marked = [with_one_mark(line, separator) for line in lines]
    content = pa.py_buffer(("".join(marked) + "\n").encode())

    def read(width: int) -> tuple[dict[int, list[str]], set[int]]:
        others: dict[int, int] = {}

        def set_aside(row: Any) -> str:
            others[row.number] = row.actual_columns
            return "skip"

        names = list(map(str, range(width)))
        table = csv.read_csv(
            content,
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content)),
            parse_options(layout, separator, set_aside),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        numbers = [number for number in range(1, len(table) + len(others) + 1) if number not in others]
        cells = zip(*(map(str.strip, column) for column in table.to_pydict().values()), strict=True)
        found = {number: list(row) for number, row in zip(numbers, cells, strict=True) if any(row)}
        return found, set(others.values())

    # Any width would do to begin with, but each row of another costs a call into Python.
    mark = one_mark(separator)
    rows, widths = read(1 + mode([line.count(mark) for line in marked[-HEAD_LINES:]] or [0]))
    for width in widths:
        rows |= read(width)[0]
    return {number: rows[number] for number in sorted(rows) if number > layout.skip_rows}


def candidate_rows(layout: Layout, lines: list[str]) -> dict[str, dict[int, list[str]]]:
    """The first rows, as each possible separator would split them."""
    lines = lines[: layout.skip_rows + HEAD_LINES]
    text = "".join(lines)
    found = [mark for mark in _SEPARATORS if mark in text or mark == ","]
    if ALIGNING_SPACES not in found and re.search("^ | $", text, re.MULTILINE):
        found.append(ALIGNING_SPACES)
    separators = [layout.separator] if layout.separator else found
    candidates = {mark: rows for mark in separators if (rows := split_rows(layout, lines, mark))}
    if not candidates:
        raise TableError(f"{quote(layout.file)} has no rows with values. Check the file, and any 'skip_rows'.")
    return candidates


def find_dialect(layout: Layout, path: File, wanted: list[str]) -> tuple[Dialect, dict[str, int]]:
    """The dialect, and the position of each wanted column."""
    candidates = candidate_rows(layout, head_lines(layout, path, layout.skip_rows + HEAD_LINES))
    if layout.columns:
        dialect, hint = _fitting(candidates, layout.columns), " These are the names in 'columns'."
    else:
        dialect = _holding(candidates, wanted)
        hint = " If the file has no header, name its columns in 'columns'."
        if len(dialect.header) == 1:
            hint += " If it has more than one column, set 'separator'."
    rows = candidates[dialect.separator]
    body = [row for number, row in rows.items() if number > dialect.header_row]
    header = evened(dialect.header, body, has_header=not layout.columns)
    if dialect.separator.isspace() and not header[-1] and not layout.short_rows:
        # Only some lines end in a space, which is dropped from them.
        header = header[:-1] if any(len(row) == len(header) - 1 for row in body) else header
    has_units = dialect.header_row > 0 and dialect.header_row + 1 in rows and is_units_row(body[0], body[1:])
    titles = [row for number, row in rows.items() if number < dialect.header_row]
    dialect = replace(
        dialect,
        header=header,
        has_units=has_units,
        headings=headings_among([*titles, header, *body[:has_units]], len(header)) if dialect.header_row else (),
        may_group_by_points=may_group_by_points(dialect.separator, body),
    )
    return dialect, locate(wanted, header, layout.file, hint)


def headings_among(rows: list[list[str]], width: int) -> list[list[str]]:
    """Of a table's opening rows. In a lone column, a value may well be the column's name."""
    return [row for row in rows if len(row) == width > 1 and any(cell.strip('\ufeff" ') for cell in row)][
        -_MOST_HEADINGS:
    ]


def may_group_by_points(separator: str, rows: list[list[str]]) -> bool:
    """Whether 1.234 may be a thousand and more: where the separator or another column allows for decimal commas."""
    columns = ([cell for cell in cells if cell] for cells in zip_longest(*rows[:HEAD_LINES], fillvalue=""))
    with_commas = (sum(map(bool, map(DECIMAL_COMMA.fullmatch, cells))) > max(len(cells) / 2, 2) for cells in columns)
    return separator in ";\t" or any(with_commas)


def is_spaces(separator: str) -> bool:
    return not separator.strip(" ")


def usual_width(rows: dict[int, list[str]]) -> tuple[int, float]:
    """The commonest number of cells, the larger in a tie, and the share of rows that have it."""
    return _usual_width(list(rows.values()))


def _usual_width(rows: list[list[str]]) -> tuple[int, float]:
    count, width = max((count, width) for width, count in Counter(map(len, rows)).items())
    return width, count / len(rows)


def evened(header: list[str], body: list[list[str]], *, has_header: bool = True) -> list[str]:
    """The header, as wide as the rows if it is clear which cells it leaves unnamed.

    Some programs end each row with a separator, but not the header; others do the reverse. R names no row numbers.
    """
    if not body:
        return header
    width, named = _usual_width(body)[0], len(header)
    if not any(header[width:]) and not any(any(row[named:]) for row in body):
        return header[:width] + [""] * (width - named)
    if has_header and width == named + 1 and _are_numbered([row for row in body if len(row) == width], header[0]):
        return ["", *header]
    return header


def _are_numbered(rows: list[list[str]], first_name: str) -> bool:
    """Whether the first cells are row numbers. They may be the first name's own values, unless codes follow them."""
    firsts = [row[0] for row in rows]
    if len(rows) < 3 or not any(firsts == [str(start + n) for n in range(len(rows))] for start in (0, 1)):
        return False
    if _NAMES_A_KEY.search(first_name):
        return all(re.fullmatch(r"[\w-]*\d[\w-]*", row[1]) for row in rows)
    return not all(row[1].isdigit() for row in rows)


def split_lines(lines: list[str], separator: str) -> list[list[str]]:
    """A row for each line, up from the last to the first that has part of a value of several lines."""
    whole = list(takewhile(lambda line: line.count('"') % 2 == 0, reversed(lines)))[::-1]
    marked = (with_one_mark(line, separator).rstrip("\r\n\x1a") for line in whole)
    return [_cells(line, one_mark(separator)) for line in marked]


def _cells(line: str, mark: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(reader([line], delimiter=mark), [])]
    except CsvError:  # a cell past its limit of length
        return line.split(mark)


def _fitting(candidates: dict[str, dict[int, list[str]]], names: list[str]) -> Dialect:
    def fit(mark: str) -> tuple[int, bool]:
        rows = candidates[mark]
        is_guess = is_spaces(mark) and any(usual_width(v)[0] > 1 for key, v in candidates.items() if not is_spaces(key))
        fitting = sum(len(row) >= len(names) and not any(row[len(names) :]) for row in rows.values())
        return -1 if is_guess else fitting, usual_width(rows)[0] > 1

    separator = max(candidates, key=fit)
    number, first = next(iter(candidates[separator].items()))
    has_header = list(map(column_key, first[: len(names)])) == list(map(column_key, names))
    return Dialect(separator, names, number if has_header else 0)


def _holding(candidates: dict[str, dict[int, list[str]]], wanted: list[str]) -> Dialect:
    """The first row with most of the wanted names, or else the first that looks like a header."""
    keys = set(map(column_key, wanted))
    options = []
    for mark, rows in candidates.items():
        width, share = usual_width(rows)
        for number, row in rows.items():
            found, is_usual = len(keys & set(map(column_key, row))), len(row) == width
            rank = found, is_usual, not is_spaces(mark), width > 1, share, -number
            options.append((rank, Dialect(mark, row, number)))
    return max(options, key=lambda option: option[0])[1]
