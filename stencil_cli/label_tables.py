"""Reads the table of `stencil labels`. It stands apart, so that a question about a set need not load PyArrow."""

from pathlib import Path
from typing import Any

from stencil_cli.databases import table_errors_explained
from stencil_cli.printing import remark
from stencil_core.graph.dated_labels import dated_labels
from stencil_core.graph.nodes import labelled
from stencil_tables import Transforms, parse_mapping, read_tables
from stencil_tables.headers import column_key
from stencil_tables.sources.rows import read_sample

_TIME = "time"


def usual_time_column(path: Path, encoding: str | None) -> str | None:
    """The column named `time`, if the table has one."""
    with table_errors_explained():
        layout = parse_mapping({"tables": [_entry(path, _TIME, encoding)]}).tables[0].layout
        names = [column.name for column in read_sample(layout, path).columns]
    name = next((name for name in names if column_key(name) == _TIME), None)
    if name:
        remark(f"Each label is to be predicted from what was known at its {name!r}. If not, give --undated.")
    return name


def read_label_table(
    path: Path, ids: str, label: str, kind: str, time: str | None, split: str | None, encoding: str | None
) -> Any:
    """Labels by id; or with a `time`, examples. It is read as any node table is, so that the same ids match."""
    table = _entry(path, ids, encoding) | {"label": {label: kind}}
    if split:
        table["split"] = {label: split}
    if time:
        table["label_time"] = time
    with table_errors_explained():
        graph = read_tables(parse_mapping({"tables": [table]}), {path.name: path}, transforms=Transforms()).graph
    for warning in graph.warnings:
        remark(f"Warning: {warning}")
    nodes = graph.nodes["node"]
    if time:
        return [(nodes.ids[row], moment, value) for row, moment, value in zip(*dated_labels(nodes, kind), strict=True)]
    return {nodes.ids[row]: value for row, value in zip(*labelled(nodes), strict=True)}


def _entry(path: Path, ids: str, encoding: str | None) -> dict[str, Any]:
    return {"file": path.name, "type": "node", "id": ids, "encoding": encoding or "utf-8"}
