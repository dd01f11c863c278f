"""Labels with the moments that they are to be predicted from, as a graph keeps them.

They are a node's list attribute, with items such as "2024-03-01 true", and so follow it through every change as
attributes do. No ordinary label set sees them, and a `History` leaves them out of its inputs.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from stencil_core.graph.graph import Graph
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.times import seconds_of

DATED_LABELS = "(dated labels)"
"""The attribute's name."""


class DatedLabels(NamedTuple):
    rows: list[int]
    times: list[float]
    labels: list[Any]


def dated_item(moment: str, label: str | float) -> str:
    """`moment` is ISO 8601, with no space."""
    return f"{moment} {label}"


def dated_labels(nodes: Nodes, kind: str = "class") -> DatedLabels:
    """Those that a mapping's `label_time` gave, in the form that `DatedExamples.of` takes.

    Args:
        nodes: The labelled type's nodes.
        kind: Whether each label is a "class" or a "number".
    """
    found = DatedLabels([], [], [])
    attribute = nodes.attributes.get(DATED_LABELS)
    for row, items in enumerate(attribute.values if attribute else []):
        for item in items or []:
            moment, _, label = item.partition(" ")
            time = seconds_of(moment)
            if time is not None:
                found.rows.append(row)
                found.times.append(time)
                found.labels.append(float(label) if kind == "number" else label)
    return found


def without_dated_labels(graph: Graph) -> Graph:
    labelled = {node_type: nodes for node_type, nodes in graph.nodes.items() if DATED_LABELS in nodes.attributes}
    for node_type, nodes in labelled.items():
        attributes = {name: attribute for name, attribute in nodes.attributes.items() if name != DATED_LABELS}
        labelled[node_type] = replace(nodes, attributes=attributes)
    return replace(graph, nodes={**graph.nodes, **labelled}) if labelled else graph
