"""A completer as one file. The keys here are the format: users' files have them, so they never change."""

import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stencil_core.analysis.boosting import Trees
from stencil_core.archive import Arrays, File, read_archive, write_archive
from stencil_core.errors import GraphError, listing, quote
from stencil_core.graph.graph import Graph
from stencil_core.triples.candidates import Evidence
from stencil_core.triples.factors import Factors
from stencil_core.triples.gaps import GapModel
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.ranker import Ranker
from stencil_core.triples.rules import NO_HOP, Rules

_FORMAT = "completer", 1


class Model(NamedTuple):
    evidence: Evidence
    ranker: Ranker
    gaps: GapModel


def write_completer(file: File, model: Model, report: dict[str, Any]) -> None:
    graph = model.evidence.index.graph
    rules = model.evidence.rules
    header = {
        "relations": [list(relation.edge_type) for relation in graph.relations],
        "nodes": {kind: [len(nodes), _checksum(graph, kind, len(nodes))] for kind, nodes in graph.nodes.items()},
        "ranker": model.ranker.trees and model.ranker.trees.text,
        "gaps": model.gaps.trees and model.gaps.trees.text,
        "report": report,
    }
    arrays: Arrays = {
        "entities": model.evidence.factors.entities.astype(np.float16),
        "hops": model.evidence.factors.hops,
        "rule_counts": np.array([len(own) for own in rules]),
        "bodies": np.concatenate([own.bodies for own in rules]),
        "cases": np.concatenate([own.cases for own in rules]),
        "true_cases": np.concatenate([own.true_cases for own in rules]),
    }
    write_archive(file, *_FORMAT, header, arrays)


def read_completer(file: File, graph: Graph, kept: Mapping[str, NDArray[np.intp]]) -> tuple[Model, dict[str, Any]]:
    header, arrays = read_archive(file, *_FORMAT)
    index = TripleIndex(graph)
    fitted_hops = _fitted_hops(header["relations"], graph)
    evidence = Evidence(
        index, _read_factors(header, arrays, index, fitted_hops, kept), _read_rules(arrays, fitted_hops)
    )
    ranker, gaps = (Trees(header[key]) if header[key] else None for key in ("ranker", "gaps"))
    return Model(evidence, Ranker(ranker), GapModel(gaps)), header["report"]


def _fitted_hops(fitted_relations: list[list[str]], graph: Graph) -> NDArray[np.int64]:
    """For each of the graph's hops, its number in the fit."""
    numbers = {tuple(edge_type): number for number, edge_type in enumerate(fitted_relations)}
    edge_types = [relation.edge_type for relation in graph.relations]
    if set(edge_types) != set(numbers):
        differing = listing(["{}-[{}]->{}".format(*one) for one in sorted(set(edge_types) ^ set(numbers))])
        raise GraphError(f"The completer was fitted on a graph that differs in these relations: {differing}.")
    return np.array([2 * numbers[edge_type] + way for edge_type in edge_types for way in (0, 1)])


def _read_rules(arrays: Arrays, fitted_hops: NDArray[np.int64]) -> list[Rules]:
    bodies = np.where(arrays["bodies"] == NO_HOP, NO_HOP, np.argsort(fitted_hops)[arrays["bodies"]])
    whole = Rules(bodies, arrays["cases"], arrays["true_cases"])
    by_fitted_hop = np.split(np.arange(len(whole)), arrays["rule_counts"].cumsum()[:-1])
    return [whole.take(by_fitted_hop[hop]) for hop in fitted_hops]


def _read_factors(
    header: dict[str, Any],
    arrays: Arrays,
    index: TripleIndex,
    fitted_hops: NDArray[np.int64],
    kept: Mapping[str, NDArray[np.intp]],
) -> Factors:
    entities = np.zeros((index.entity_count, arrays["entities"].shape[1]), dtype=np.float32)
    is_new = np.ones(index.entity_count, dtype=bool)
    first_fitted = 0
    for kind, (count, checksum) in header["nodes"].items():
        rows = kept.get(kind, np.arange(count))
        rows = rows[rows < count]
        if len(rows) == count and checksum != _checksum(index.graph, kind, count):
            raise GraphError(
                f"The completer was fitted on other {quote(kind)} nodes, or on these in another order. "
                "Give the graph that it was fitted on, or an extension of that; after an update, give `kept` too."
            )
        first = index.entities_of(kind).start
        entities[first : first + len(rows)] = arrays["entities"][first_fitted + rows]
        is_new[first : first + len(rows)] = False
        first_fitted += count
    factors = Factors(entities, arrays["hops"][fitted_hops])
    return factors.folded_in(index, np.flatnonzero(is_new)) if is_new.any() else factors


def _checksum(graph: Graph, node_type: str, count: int) -> int:
    return zlib.crc32("\0".join(graph.nodes[node_type].ids[:count]).encode())
