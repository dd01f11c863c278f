"""Holds a job's metapaths to its graph, or chooses them. The API does so where it can, and otherwise the worker."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from stencil_core import Graph
from stencil_core.errors import listing, quote
from stencil_core.graph.metapath_syntax import EVERY_RELATION
from stencil_core.graph.metapaths import resolve_hop, resolve_metapaths
from stencil_core.graph.ranking import choose_metapaths
from stencil_core.graph.views import View, ViewCache, select_views
from stencil_service.errors import InvalidError
from stencil_service.limits import require_within
from stencil_service.settings import Settings


@dataclass(frozen=True)
class Plan:
    specs: list[Any]
    views: list[View]
    warnings: list[str]
    view_cache: ViewCache
    """Holds `views`, so that no later step of the job builds them again."""

    @property
    def target_type(self) -> str:
        return self.views[0].metapath.target_type

    @property
    def columns(self) -> dict[str, Any]:
        """What the job's row gets."""
        return {
            "target_type": self.target_type,
            "metapaths": [view.name for view in self.views],
            "metapath_specs": self.specs,
            "warnings": self.warnings,
        }


def target_of(graph: Graph, target: str, specs: list[Any], predict: str | None) -> str:
    """With no other word on it, the type that is recommended. A hop that the graph lacks is refused either way."""
    recommended = ""
    if predict == EVERY_RELATION:
        recommended = _most_linked_type(graph)
    elif predict:
        recommended = resolve_hop(graph, predict).step.target_type
    return target if target or specs else recommended


def _most_linked_type(graph: Graph) -> str:
    edge_counts: Counter[str] = Counter()
    for relation in graph.relations:
        edge_counts[relation.source_type] += relation.matrix.nnz
        edge_counts[relation.target_type] += relation.matrix.nnz
    return max(edge_counts, key=lambda node_type: (edge_counts[node_type], len(graph.nodes[node_type])))


def plan_job(graph: Graph, target: str, specs: list[Any], predict: str | None, settings: Settings) -> Plan:
    """One of `target`, `specs` and `predict` is enough."""
    view_cache = ViewCache()
    target = target_of(graph, target, specs, predict)
    specs = specs or choose_metapaths(graph, target, view_cache)[: settings.max_metapaths]
    metapaths = resolve_metapaths(graph, specs)
    if target and target != metapaths[0].target_type:
        raise InvalidError(
            f"target is {quote(target)}, but the metapaths start at {listing([metapaths[0].target_type])}. "
            "Leave out either, or make them agree."
        )
    for number, metapath in enumerate(metapaths):
        what = f"The number of hops in metapaths[{number}]"
        require_within(settings, "max_metapath_hops", len(metapath.hops), what, InvalidError)
    views, warnings = select_views(graph, specs, view_cache)
    return Plan(specs, list(views.values()), [*graph.warnings, *warnings], view_cache)
