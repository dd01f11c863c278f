import numpy as np
import pytest
from scipy import sparse

from benchmarks.generated import planted
from benchmarks.uses import extending, recommending


def test_recall_passes_over_known_links_and_users_with_none_held_out():
    scores = -np.arange(30.0)[None].repeat(2, axis=0)
    known, hidden = np.zeros((2, 2, 30))
    known[0, :2], hidden[0, [21, 22]] = 1, 1
    assert recommending.recall(scores, sparse.csr_array(known), sparse.csr_array(hidden)) == pytest.approx(0.5)


def test_held_out_links_are_gone_from_the_graph():
    graph = planted(200).graph
    known, hidden = recommending.split(graph, seed=0)
    assert 0 < hidden.nnz < known.relations[0].matrix.nnz
    assert (known.relations[0].matrix + hidden != graph.relations[0].matrix).nnz == 0


def test_held_out_nodes_take_their_edges_with_them():
    graph = planted(200).graph
    kept = extending.keeping(graph, "item", np.array([7, 3]))
    assert kept.nodes["item"].ids == ["i7", "i3"]
    assert (kept.relations[0].matrix != graph.relations[0].matrix[[7, 3]]).nnz == 0
