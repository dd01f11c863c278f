"""Reads JSON lines: an object to a row. A nested object gives columns such as `address.town`."""

import json
from collections.abc import Iterator
from typing import Any

from stencil_core.errors import quote
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import error_at
from stencil_tables.mapping import Layout
from stencil_tables.sources.base import Sample, Source
from stencil_tables.sources.files import open_text
from stencil_tables.sources.handles import File
from stencil_tables.sources.records import Numbered, Record, read_records, sample_records


class JsonLines(Source):
    def sample(self, layout: Layout, place: File) -> Sample:
        return sample_records(layout, _records(layout, place, may_be_cut=True))

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        return read_records(layout, _records(layout, place, may_be_cut=False), wanted)


def _records(layout: Layout, file: File, *, may_be_cut: bool) -> Iterator[Numbered]:
    # Not Arrow's reader, which refuses a column that is a number in one row and text in another, and rounds long ids.
    with open_text(file, layout.encoding) as lines:
        for number, line in enumerate(lines, 1):
            text = line.strip("\ufeff\x1a\x1e \t\n")
            if not text or number <= layout.skip_rows:
                continue
            try:
                value = json.loads(text)
                record = _flattened(value) if isinstance(value, dict) else None
            except (ValueError, RecursionError):
                record = None
            if record is not None:
                yield number, record
            elif not (may_be_cut and number > 1 and not line.endswith("\n")):
                problem = f"{quote(text)} is not a JSON object. Write one whole object on each line."
                raise error_at(layout.file, number, None, problem)


def _flattened(value: dict[str, Any], prefix: str = "") -> Record:
    record: Record = {}
    for key, given in value.items():
        item = _unwrapped(given)
        if isinstance(item, dict):
            record |= _flattened(item, f"{prefix}{key}.")
        else:
            record[prefix + key] = item
    return record


def _unwrapped(value: Any) -> Any:
    """MongoDB writes an id as {"$oid": "..."}, and dates and long numbers likewise."""
    if isinstance(value, list):
        return list(map(_unwrapped, value))
    if isinstance(value, dict) and len(value) == 1:
        ((key, inner),) = value.items()
        return _unwrapped(inner) if key.startswith("$") else value
    return value
