"""A fitted model of every relation of a graph, asked by names and ids."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.paths import PathNode
from stencil_core.archive import File
from stencil_core.errors import StencilError, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.graph.graph import Graph
from stencil_core.links.asking import NodeRows
from stencil_core.links.interactions import Rows
from stencil_core.links.reasons import Reason
from stencil_core.triples.index import Triples
from stencil_core.triples.missing import likeliest_missing
from stencil_core.triples.naming import find_hop, hops_named, relation_names, wrong_type
from stencil_core.triples.reasons import reasons_for
from stencil_core.triples.recommender import RelationRecommender
from stencil_core.triples.storage import Model, read_completer, write_completer

MOST_MISSING = 10_000


@dataclass
class Report:
    evaluation: Evaluation | None = None
    evaluation_by_relation: dict[str, dict[str, float]] = field(default_factory=dict)
    signal_shares: dict[str, float] = field(default_factory=dict)
    penalty: float | None = None
    """The weight of the factorisation's N3 penalty, as held-out triples chose it."""
    warnings: list[str] = field(default_factory=list)


class MissingLink(NamedTuple):
    head: PathNode
    relation: str
    tail: PathNode
    score: float
    reasons: list[Reason] | None


class Completer:
    """Says what a knowledge graph lacks. Get one from `fit_completer` or `load`. Threads may share it.

    Attributes:
        graph: What its answers rest on.
        relations: The name by which to ask about each of the graph's relations.
        report: Its evaluation, what it relies on, and any warnings.
    """

    def __init__(self, model: Model, report: Report) -> None:
        self._model = model
        self._index = model.evidence.index
        self.graph = self._index.graph
        self.relations = relation_names(self.graph)
        self.report = report
        self._rows = NodeRows(self.graph)
        self._missing: dict[tuple[int, ...], tuple[Triples, NDArray[np.float64]]] = {}

    def along(
        self, relation: str | None, *, reverse: bool = False, sources: Sequence[str] = (), items: Sequence[str] = ()
    ) -> RelationRecommender:
        """The recommender of one relation, whose `recommend` and `score` are those of any other.

        Args:
            relation: Its name. Where the graph has only one, None will do.
            reverse: Whether the sources are tails, and heads are ranked.
            sources: The ids that will be asked about. Their type settles a name that several relations have.
            items: The ids that will be scored for those.

        Raises:
            StencilError: If the relation is unknown or ambiguous, or one of the ids is only of a type that it does not
                join. The message lists what there is.
        """
        source_types = [kind for kind in self.graph.nodes if any(node in self._rows[kind] for node in sources)]
        hop = find_hop(self._index, relation, reverse=reverse, source_types=source_types)
        recommender = RelationRecommender(self._model, hop, self._rows)
        self._require_type(hop, sources, recommender.source_type)
        self._require_type(hop, items, recommender.item_type)
        return recommender

    def missing(self, relation: str | None = None, limit: int = 100, *, explain: bool = False) -> list[MissingLink]:
        """The likeliest links that the graph lacks, best first. The first call for a relation searches the graph.

        Args:
            relation: The name of the only one to search. By default, all are.
            limit: The most links to give, up to 10,000.
            explain: Whether to give each link its reasons.

        Raises:
            StencilError: If the relation is unknown, or `limit` is out of range.
        """
        if not (isinstance(limit, int) and 1 <= limit <= MOST_MISSING):
            raise StencilError(f"limit is {quote(limit)}. Give a whole number from 1 to {MOST_MISSING:,}.")
        hops = tuple(sorted({hop - hop % 2 for hop in hops_named(self._index, relation)}))
        if hops not in self._missing:
            self._missing[hops] = likeliest_missing(*self._model, list(hops))
        triples, scores = self._missing[hops]
        best = zip(*(column[:limit].tolist() for column in (*triples, scores)), strict=True)
        return [self._missing_link(*link, explain=explain) for link in best]

    def save(self, file: File) -> None:
        """Write the completer, without its graph, as one npz file with no pickle.

        Args:
            file: A path, or a binary file that is open for writing.
        """
        write_completer(file, self._model, asdict(self.report))

    @classmethod
    def load(cls, file: File, graph: Graph, kept: Mapping[str, Rows] | None = None) -> Self:
        """Read what `save` wrote. This needs no torch.

        Args:
            file: A path, or a binary file that is open for reading.
            graph: The one that it was fitted on, or one extended or updated from that, whose changes then count.
            kept: Where nodes were removed, the fitted rows of those that stay, by type, as in a `Change`.

        Raises:
            GraphError: If the graph's nodes or relations are not those of the fit.
        """
        model, report = read_completer(file, replace(graph.without_labels(), events=[]), kept or {})
        if report["evaluation"]:
            report["evaluation"] = Evaluation(**report["evaluation"])
        return cls(model, Report(**report))

    def _require_type(self, hop: int, nodes: Sequence[str], needed: str) -> None:
        """An id that the graph lacks altogether is left for the recommender to report."""
        for node in nodes:
            if node not in self._rows[needed]:
                for node_type in self.graph.nodes:
                    if node in self._rows[node_type]:
                        raise wrong_type(self._index, hop, node, node_type, needed)

    def _missing_link(self, source: int, hop: int, target: int, score: float, *, explain: bool) -> MissingLink:
        head, tail = (PathNode.of(self.graph, self._index.node_of(entity)) for entity in (source, target))
        reasons = reasons_for(self._model.evidence, hop, source, np.array([target]))[0] if explain else None
        return MissingLink(head, self.relations[hop // 2], tail, score, reasons)
