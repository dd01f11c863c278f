import numpy as np
import pytest

from stencil_core import Graph, StencilError
from stencil_core.archive import read_archive, write_archive
from stencil_core.graph.example import example_job
from stencil_core.graph.io.files import FORMAT_VERSION
from tests.stencil_core.helpers import refused, written

GRAPH = Graph.from_dict(example_job(12)["graph"])


def setting(name, place, value):
    return lambda _, arrays: arrays[name].__setitem__(place, value)


SPOILS = {
    "an index past the end": setting("relation0.indices", 0, 999),
    "falling offsets": setting("relation0.indptr", -1, 0),
    "a wrong shape": setting("relation0.shape", 1, 999),
    "a negative weight": setting("relation0.data", 0, -1),
    "a feature that is NaN": setting("features0", (1, 1), np.nan),
    "too few features": lambda _, arrays: arrays.update(features0=arrays["features0"][1:]),
    "text for features": lambda _, arrays: arrays.update(features0=arrays["features0"].astype(str)),
    "a missing array": lambda _, arrays: arrays.pop("relation1.data"),
    "a repeated id": setting("ids0", 4, ord("0")),
    "ids in another order": setting("id_order0", [0, 1], [1, 0]),
    "an order past the end": setting("id_order0", 0, 999),
    "an id that is not UTF-8": setting("ids0", 0, 255),
    "NUL in a name": setting("names0", 1, 0),
    "a name that is not UTF-8": setting("names0", 1, 255),
    "a label that is not listed": setting("labels0", 1, 99),
    "a negative label": setting("labels0", 1, -1),
    "NUL in a label": lambda header, _: header["nodes"]["paper"]["distinct_labels"].__setitem__(0, "\0"),
    "an unknown type": lambda header, _: header["relations"][0].update(target_type="other"),
    "a list for the nodes": lambda header, _: header.update(nodes=[]),
}


@pytest.mark.parametrize("spoil", SPOILS)
def test_a_file_that_was_tampered_with_is_refused(spoil):
    header, arrays = read_archive(written(GRAPH.save), "graph", FORMAT_VERSION)
    SPOILS[spoil](header, arrays)
    with refused(StencilError, "damaged"):
        Graph.load(written(lambda file: write_archive(file, "graph", FORMAT_VERSION, header, arrays)))


def test_the_stored_keys_are_those_of_format_4():
    header, arrays = read_archive(written(GRAPH.save), "graph", 4)
    assert set(header) == {"kind", "version", "nodes", "relations", "warnings", "weighted_relations", "events"}
    assert set(header["nodes"]["paper"]) == {"distinct_labels"}
    assert {"ids0", "id_order0", "names0", "labels0"} < set(arrays)
    assert set(header["relations"][0]) == {"source_type", "name", "target_type", "reverse_name"}
    assert {"features0", "relation0.data", "relation0.indices", "relation0.indptr", "relation0.shape"} < set(arrays)


def test_the_structure_can_be_read_alone():
    bare = Graph.load(written(GRAPH.save), features=False)
    assert (bare.nodes["paper"].features, bare.edge_count) == (None, GRAPH.edge_count)


def test_one_list_makes_every_label_a_list():
    nodes = {"a": {"ids": [0, 1, 2, 3], "labels": ["x", ["y", 7, "y", None], [], None]}}
    edges = [{"source_type": "a", "target_type": "a", "source": [0], "target": [1]}]
    graph = Graph.load(written(Graph.from_dict({"nodes": nodes, "edges": edges}).save))
    assert graph.nodes["a"].labels == [["x"], ["y", "7"], None, None]
