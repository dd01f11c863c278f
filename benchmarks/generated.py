"""Synthetic graphs of any size, with planted classes. Nothing in them is real."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from benchmarks.datasets import Dataset
from stencil_core import Graph
from stencil_core.graph.labels import Label
from stencil_core.graph.nodes import Nodes
from stencil_core.graph.relations import Matrix, Relation

_CLASSES = 10
_FEATURES = 128
_SIGNAL = 2.8
_NOISY_LINKS = 0.3
_DEGREE_EXPONENT = 2.5
_FEWEST_GROUPS = 10 * _CLASSES


def planted(nodes: int, *, hub: bool = False, seed: int = 0) -> Dataset:
    """`nodes` items in 10 classes, which are their labels, with exactly 6 edges an item.

    - Features: 128 columns of unit Gaussian noise, plus the class's centre. The centres are orthogonal, of length 2.8,
      which leaves raw features a Micro-F1 of about 50 from 10,000 items up.
    - Relations: 4 edges an item to `owner` nodes (one for 4 items) and 2 to `tag` nodes (one for 50), with 100 of
      each at least. Each owner and tag has a class. An edge goes to one of the item's class, but 30% ignore the class.
    - Degrees follow a power law of exponent 2.5 on both sides; an item has at least half the mean in each relation.
    - `hub` adds one tag that every item touches, and so one more edge an item. All else stays the same.
    """
    rng = np.random.default_rng(seed)
    classes = rng.integers(_CLASSES, size=nodes)
    owners = _links(classes, groups=nodes // 4, edges_an_item=4, rng=rng)
    tags = _links(classes, groups=nodes // 50, edges_an_item=2, rng=rng)
    if hub:
        tags = sparse.hstack([tags, sparse.csr_array(np.ones((nodes, 1)))], format="csr")
    names = [f"class{number}" for number in range(_CLASSES)]
    labels: list[Label] = [names[number] for number in classes.tolist()]
    graph = Graph(
        {
            "item": Nodes(_ids("i", nodes), features=_features(classes, rng), labels=labels),
            "owner": Nodes(_ids("o", owners.shape[1])),
            "tag": Nodes(_ids("t", tags.shape[1])),
        },
        [Relation("item", "owned_by", "owner", owners), Relation("item", "tagged", "tag", tags)],
    )
    return Dataset(graph, ["item-owner-item", "item-tag-item"])


def _ids(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{row}" for row in range(count)]


def _features(classes: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.float32]:
    centres = (_SIGNAL * np.linalg.qr(rng.standard_normal((_FEATURES, _CLASSES))).Q.T).astype(np.float32)
    features = rng.standard_normal((len(classes), _FEATURES), dtype=np.float32)
    for number, centre in enumerate(centres):  # a class at a time, to hold no second copy
        features[classes == number] += centre
    return features


def _links(classes: NDArray[np.int64], groups: int, edges_an_item: int, rng: np.random.Generator) -> Matrix:
    """`[items, groups]`. Group `g` is of class `g % _CLASSES`."""
    items, groups_a_class = len(classes), max(groups, _FEWEST_GROUPS) // _CLASSES
    shape = items, groups_a_class * _CLASSES
    shuffled = rng.permutation(items)  # so that a row's number says nothing of its degree
    sources = np.tile(np.arange(items), edges_an_item // 2)
    links: Matrix = sparse.csr_array(shape)
    while len(sources):
        is_noise = rng.random(len(sources)) < _NOISY_LINKS
        group_classes = np.where(is_noise, rng.integers(_CLASSES, size=len(sources)), classes[sources])
        targets = _skewed(groups_a_class, len(sources), rng) * _CLASSES + group_classes
        links = links + sparse.coo_array((np.ones(len(sources)), (sources, targets)), shape=shape).tocsr()
        # The other half of the edges, and later those that were repeats.
        sources = shuffled[_skewed(items, edges_an_item * items - links.nnz, rng)]
    links.data[:] = 1
    return links


def _skewed(count: int, draws: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Numbers below `count`, whose frequencies follow the power law."""
    return (count * rng.random(draws) ** ((_DEGREE_EXPONENT - 1) / (_DEGREE_EXPONENT - 2))).astype(np.int64)
