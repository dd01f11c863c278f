"""What each section of the benchmark compares."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from benchmarks.datasets import DATASETS, PAPER_GRAPHS
from benchmarks.methods import Ours, Peer
from benchmarks.peers import cleora, dgi, grace, heco, metapath2vec, propagation, raw_features


class Case(NamedTuple):
    """A public graph, or a variant of it."""

    graph: str
    variant: str | None = None

    def __str__(self) -> str:
        return f"{self.graph}, {self.variant}" if self.variant else self.graph


@dataclass(frozen=True)
class Row:
    label: str
    method: Peer | Ours
    variant: str | None = None
    """Replaces the variant of each case."""
    graphs: tuple[str, ...] = tuple(DATASETS)


@dataclass(frozen=True)
class Section:
    title: str
    cases: list[Case]
    rows: list[Row]

    def only(self, graphs: list[str], labels: list[str] | None) -> Self:
        cases = [case for case in self.cases if case.graph in graphs]
        return replace(self, cases=cases, rows=[row for row in self.rows if labels is None or row.label in labels])


PEERS = [
    Peer("raw-features", raw_features.embed),
    Peer("propagation", propagation.embed),
    Peer("pycleora", cleora.embed),
    Peer("metapath2vec", metapath2vec.embed, capped=True),
    Peer("dgi", dgi.embed, capped=True),
    Peer("grace", grace.embed),
    Peer("heco", heco.embed),
]

_ALL = [Case(graph) for graph in DATASETS]

SECTIONS = {
    "peers": Section(
        "Stencil and its peers",
        _ALL,
        [
            *(Row(peer.name, peer) for peer in PEERS),
            *(Row(preset, Ours({"preset": preset})) for preset in ("paper", "fast", "default")),
            Row("paper, pe", Ours({"preset": "paper", "hardness": "pe"}), graphs=PAPER_GRAPHS),
        ],
    ),
    "robustness": Section(
        "The default preset under strain",
        _ALL,
        [
            Row("default", Ours()),
            *(Row(variant, Ours(), variant) for variant in ("random links", "random groups")),
            *(Row(variant, Ours(), variant, PAPER_GRAPHS) for variant in ("no features", "noise features")),
            Row("features on papers", Ours(), "features on papers", ("dblp",)),
        ],
    ),
}
