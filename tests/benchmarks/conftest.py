import pytest

from benchmarks.datasets import Dataset
from stencil_core import Graph
from stencil_core.graph.example import example_job


@pytest.fixture(scope="session")
def example():
    job = example_job(papers=120)
    return Dataset(Graph.from_dict(job["graph"]), job["metapaths"])
