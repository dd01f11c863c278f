from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.filtered_links import recalls
from benchmarks.links import compare, copies_of
from benchmarks.service import Service
from benchmarks.suite import LinkTask
from stencil_core import Graph
from stencil_core.evaluation.ranking_metrics import recall_and_ndcg
from stencil_core.linalg.sparse import compact, kept_entries
from tests.shops import shop


@pytest.fixture
def task():
    graph = Graph.from_dict(shop(96, 160))
    first, *others = graph.relations
    is_hidden = np.arange(first.matrix.nnz) % 5 == 0
    known = Graph(graph.nodes, [replace(first, matrix=kept_entries(first.matrix, ~is_hidden)), *others])
    return LinkTask(known, "user-item", compact(kept_entries(first.matrix, is_hidden)))


def test_recall_and_ndcg_are_the_usual_ones():
    recall, ndcg = recall_and_ndcg([np.array([0, 1, 2])], sparse.csr_array([[0, 0, 1, 1]]))
    assert (recall[0], ndcg[0]) == pytest.approx((0.5, 0.5 / (1 + 1 / np.log2(3))))


def test_copies_multiply_the_links(task):
    assert copies_of(task, 3).edge_count == 3 * task.known.matrix.nnz


def test_a_filter_that_keeps_few_items_misses_none(task):
    assert recalls(task) == [1] * 8


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
@pytest.mark.long
def test_every_method_is_scored_on_the_hidden_links(service, task):
    ours, _, cosine, popular = (float(cell.split()[0]) for cell in compare(Service(service.client, 0), task, 50)[:4])
    assert min(ours, cosine) > 2 * popular
