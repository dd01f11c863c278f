import gzip
import json
import os
from pathlib import Path

import pytest

from benchmarks.datasets import DATASETS
from benchmarks.variants import paper_features
from stencil_core import Graph

pytestmark = pytest.mark.real_data


@pytest.fixture
def data():
    if "STENCIL_TEST_DATA" not in os.environ:
        pytest.skip("STENCIL_TEST_DATA is not set")
    return Path(os.environ["STENCIL_TEST_DATA"])


def entries(matrix):
    return None if matrix is None else (matrix.shape, dict(matrix.todok().items()))


def contents(graph):
    nodes = {kind: (group.ids, group.labels, entries(group.features)) for kind, group in graph.nodes.items()}
    return nodes, [(repr(relation), entries(relation.matrix)) for relation in graph.relations]


@pytest.mark.parametrize("name", DATASETS)
def test_the_public_files_give_the_graph_of_the_job(data, name):
    job = json.loads(gzip.decompress((data / "jobs" / f"{name}.json.gz").read_bytes()))
    dataset = DATASETS[name](data / "sources")
    same = contents(dataset.graph) == contents(Graph.from_dict(job["graph"]))
    assert same
    assert dataset.metapaths == job["metapaths"]


def test_dblp_can_have_features_on_papers_only(data):
    nodes = paper_features(DATASETS["dblp"](data / "sources")).graph.nodes
    assert nodes["author"].features is None
    assert nodes["paper"].features.shape == (len(nodes["paper"]), len(nodes["term"]))
