"""Rows of text and numbers, as CSV or JSON lines."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, Literal

import orjson
from fastapi.responses import StreamingResponse
from pydantic import Field

from app.http.fields import Closed, Text

LINE_END = csv.excel.lineterminator
MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
ROW_RESPONSES: dict[int | str, dict[str, Any]] = {200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}

_FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")


class CsvOptions(Closed):
    exact: bool = Field(False, description="In CSV, leave text as it is even where a spreadsheet would run it.")


class RowOptions(CsvOptions):
    format: Literal["jsonl", "csv"] = "jsonl"
    type: Text | None = Field(None, description="A node type. By default, the job's target.")


def inert(text: str) -> str:
    """Text that no spreadsheet runs as a formula. A number is none, whatever its sign."""
    if _NUMBER.fullmatch(text):
        return text
    return f"'{text}" if text.startswith(("\t", "\r")) or text.lstrip().startswith(_FORMULA_STARTS) else text


def csv_text(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def csv_lines(rows: Iterable[Iterable[Any]]) -> list[str]:
    """Each row without its `LINE_END`, so that more cells can follow."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)  # it writes once for each row
    return [line.removesuffix(LINE_END) for line in lines]


def download(content: Iterator[bytes], stem: str, extension: str, media_type: str) -> StreamingResponse:
    headers = {"Content-Disposition": f'attachment; filename="{stem}.{extension}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)


def download_rows(batches: Iterable[list[dict[str, Any]]], stem: str, options: RowOptions) -> StreamingResponse:
    content = csv_rows(batches, exact=options.exact) if options.format == "csv" else json_lines(batches)
    return download(content, stem, options.format, MEDIA_TYPES[options.format])


def json_lines(batches: Iterable[list[dict[str, Any]]]) -> Iterator[bytes]:
    return (b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in batch) for batch in batches)


def csv_rows(batches: Iterable[list[dict[str, Any]]], *, exact: bool) -> Iterator[bytes]:
    """A list is joined by `|`, and a dict gives a column for each of its keys."""

    def cell(value: Any) -> Any:
        value = "|".join(value) if isinstance(value, list) else value
        return inert(value) if isinstance(value, str) and not exact else value

    for number, batch in enumerate(filter(None, batches)):
        rows = list(map(_flattened, batch))
        lines = [list(row.values()) for row in rows]
        if number == 0:
            header = list(rows[0])
            lines.insert(0, header)
        yield csv_text(map(cell, line) for line in lines)


def _flattened(row: dict[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": part for inner, part in value.items()}
        else:
            flat[key] = value
    return flat
