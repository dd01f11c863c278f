import csv
import io

from stencil_core.graph.features import dense

FEATURED = "type: n, id: id, links: group, features: f"


def edges_of(reading, relation=0):
    """The weights, by pair of ids."""
    graph = reading.graph
    chosen = graph.relations[relation]
    sources, targets = graph.nodes[chosen.source_type].ids, graph.nodes[chosen.target_type].ids
    return {(sources[row], targets[column]): weight for (row, column), weight in chosen.matrix.todok().items()}


def features_of(reading, kind="n"):
    return dense(reading.graph.nodes[kind].features).tolist()


def content_of(reading):
    """The whole graph, as values that compare."""
    nodes = {
        kind: (group.ids, group.names, group.labels, group.features is not None and features_of(reading, kind))
        for kind, group in reading.graph.nodes.items()
    }
    return nodes, [edges_of(reading, number) for number in range(len(reading.graph.relations))]


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def with_feature(cells, **options):
    """A table for `FEATURED`, whose column `f` has these cells."""
    return as_csv([("id", "group", "f"), *((number, "g", cell) for number, cell in enumerate(cells))], **options)
