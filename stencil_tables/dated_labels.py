"""The labels of a node table whose `label_time` dates them. A node may have one for each moment."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from stencil_core.errors import quote
from stencil_core.graph.attributes import Attribute
from stencil_core.graph.dated_labels import dated_item
from stencil_tables.attributes import iso_dates
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.cells.times import read_times
from stencil_tables.columns import readable
from stencil_tables.errors import TableError
from stencil_tables.merging import Cells

_LATEST = 253_402_214_400  # in the year 9999
_EARLIEST = -62_135_510_400  # in the year 1


class DatedCells(NamedTuple):
    labels: Cells
    times: Cells
    kind: str


def gather_dated_labels(parts: list[DatedCells], count: int) -> Attribute:
    """Of two labels for one node and moment, the first is kept."""
    by_node: dict[int, dict[str, Any]] = {}
    for part in parts:
        conflicts = []
        for row, node, moment, label in _examples(part):
            if by_node.setdefault(node, {}).setdefault(moment, label) != label:
                conflicts.append(row)
        part.labels.tally.add_rows("conflicts", np.array(conflicts), part.labels.column.name)

    items: list[list[str] | None] = [None] * count
    for node, by_moment in by_node.items():
        items[node] = sorted(dated_item(moment, label) for moment, label in by_moment.items())
    return Attribute.of("list", items)


def dated_classes(attribute: Attribute) -> list[str]:
    """Those of a graph's dated labels, each once."""
    items = (item for items in attribute.values.distinct for item in items or [])
    return list(dict.fromkeys(item.partition(" ")[2] for item in items))


def _examples(part: DatedCells) -> list[tuple[int, int, str, Any]]:
    """The row, node, moment and label of each that has all of those."""
    column = part.labels.column
    if column.holds_lists:
        raise TableError(f"The label {quote(column.name)} holds lists. With 'label_time', a row has one label.")
    if part.kind == "number":
        labels = pa.array(read_numbers(column), from_pandas=True).to_pylist()
    else:
        labels = readable(column.text()).to_pylist()
    times = part.times.without_gaps()
    seconds = read_times(times)
    times.refuse((seconds < _EARLIEST) | (seconds > _LATEST), "is not a time. Give a date, or seconds since 1970.")
    moments = iso_dates(pa.array(seconds, from_pandas=True))

    has_label = np.array([label is not None for label in labels], dtype=bool)
    part.labels.tally.add_rows("labels_without_time", column.rows[has_label & np.isnan(seconds)])
    rows = zip(column.rows.tolist(), part.labels.nodes.tolist(), moments, labels, strict=True)
    return [(row, node, moment, label) for row, node, moment, label in rows if moment and label is not None]
