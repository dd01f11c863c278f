"""Ranks a target's candidate metapaths, and chooses among them, without labels. docs/metapaths.md gives the rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stencil_core.errors import MetapathError, listing, quote
from stencil_core.graph.candidates import candidate_metapaths
from stencil_core.graph.evidence import Evidence, gather_evidence
from stencil_core.graph.extent import Extent
from stencil_core.graph.graph import Graph

MOST_CHOSEN = 5
MOST_COARSE = 2

_COARSE_REACH = 5  # neighbours, as a multiple of the square root of the number of nodes
_RARE_SHARE = 0.05  # of the widest coverage
_AMPLE_AGREEMENT = 0.2
_SHARE_OF_BEST, _COARSE_SHARE_OF_BEST = 0.25, 0.75
_MANY_UNREACHED = 0.1


@dataclass(frozen=True)
class Ranked:
    metapath: str
    extent: Extent
    score: float
    """Agreement times coverage, from 0 to 1."""
    chosen: bool
    reason: str


def rank_metapaths(graph: Graph, target: str) -> list[Ranked]:
    """Every candidate: the chosen first, and then by score. Ties go to wider coverage, then to simpler metapaths."""
    candidates = gather_evidence(graph, candidate_metapaths(graph, target))
    widest = max((candidate.extent.coverage for candidate in candidates if not candidate.is_uniform), default=0)
    candidates.sort(key=lambda c: (_flaw(c, widest) is not None, -_score(c), -c.extent.coverage))
    chosen: list[Evidence] = []
    ranked = []
    for candidate in candidates:
        is_chosen, reason = _judge(candidate, chosen, widest)
        ranked.append(Ranked(candidate.name, candidate.extent, _score(candidate), is_chosen, reason))
        if is_chosen:
            chosen.append(candidate)
    return sorted(ranked, key=lambda entry: (not entry.chosen, -entry.score))


def choose_metapaths(graph: Graph, target: str) -> list[str]:
    """The metapaths to train on, best first."""
    ranked = rank_metapaths(graph, target)
    if chosen := [candidate.metapath for candidate in ranked if candidate.chosen]:
        return chosen
    raise MetapathError(
        f"No metapath joins any pair of different {quote(target)} nodes: "
        f"{listing([candidate.metapath for candidate in ranked])}. "
        "Add edges to nodes that they share, or choose another target."
    )


class _Verdict(NamedTuple):
    is_chosen: bool
    reason: str


def _judge(candidate: Evidence, chosen: list[Evidence], widest: float) -> _Verdict:
    if flaw := _flaw(candidate, widest):
        if candidate.extent.coverage and not chosen:
            return _Verdict(True, f"{flaw} It is used since no metapath does better.")
        return _Verdict(False, flaw)
    if twin := next((other for other in chosen if other.name in candidate.twins), None):
        return _Verdict(False, f"It groups the nodes much as {quote(twin.name)} does, so it would count that twice.")
    verdict = _on_its_merits(candidate, chosen)
    if not verdict.is_chosen:
        return verdict
    coarse = [other.name for other in chosen if _is_coarse(other)]
    if _is_coarse(candidate) and len(coarse) >= MOST_COARSE:
        return _Verdict(False, f"{_coarseness(candidate)} Beside {listing(coarse)}, it would swamp the finer views.")
    if len(chosen) >= MOST_CHOSEN:
        return _Verdict(False, f"At most {MOST_CHOSEN} are chosen, and as many rank above it. {verdict.reason}")
    return verdict


def _flaw(candidate: Evidence, widest: float) -> str | None:
    """What rules a candidate out, whatever the others say."""
    if not candidate.extent.coverage:
        return "It joins no two different nodes."
    if candidate.is_uniform:
        return "It joins all nodes alike, so it tells none apart."
    if candidate.extent.coverage < _RARE_SHARE * widest:
        return f"Only {np.count_nonzero(candidate.linked):,} of {len(candidate.linked):,} nodes have a neighbour in it."
    return None


def _on_its_merits(candidate: Evidence, chosen: list[Evidence]) -> _Verdict:
    best = chosen[0].agreement if chosen else candidate.agreement
    coverage = f"It covers {100 * candidate.extent.coverage:.3g}% of the nodes"
    if not best or (candidate.by_features is None and candidate.by_views is None):
        return _Verdict(True, f"{coverage}. It is kept on trust, since no features or other metapaths can judge it.")
    is_coarse = _is_coarse(candidate)
    needed = min(_AMPLE_AGREEMENT, best * (_COARSE_SHARE_OF_BEST if is_coarse else _SHARE_OF_BEST))
    if candidate.agreement >= needed:
        return _Verdict(True, f"{coverage}, and its neighbours are alike: {_findings(candidate)}.")
    # Other views cannot speak for it where they are absent.
    if candidate.by_features is None and not is_coarse:
        alone = float(np.mean(candidate.linked & ~np.any([other.linked for other in chosen], axis=0)))
        if alone >= _MANY_UNREACHED:
            return _Verdict(True, f"It gives neighbours to {alone:.0%} of the nodes that no better metapath covers.")
    if not candidate.agreement:
        return _Verdict(False, f"Its neighbours are no more alike than strangers: {_findings(candidate)}.")
    shortfall = f"{_findings(candidate)}, where a mean of {needed:.2f} is needed"
    if is_coarse:
        return _Verdict(False, f"{_coarseness(candidate)} They are too little alike for that: {shortfall}.")
    return _Verdict(False, f"Its neighbours are much less alike than those of {quote(chosen[0].name)}: {shortfall}.")


def _score(candidate: Evidence) -> float:
    # Rounded, so that the order does not rest on how a machine sums.
    return round(candidate.agreement * candidate.extent.coverage, 4)


def _reach(candidate: Evidence) -> float:
    return candidate.extent.neighbours / candidate.extent.coverage


def _is_coarse(candidate: Evidence) -> bool:
    return bool(_reach(candidate) > _COARSE_REACH * len(candidate.linked) ** 0.5)


def _coarseness(candidate: Evidence) -> str:
    return f"It is coarse: a node has about {_reach(candidate):,.0f} neighbours."


def _findings(candidate: Evidence) -> str:
    judges = {"the features": candidate.by_features, "the other metapaths": candidate.by_views}
    found = [f"{max(0.0, value):.2f} with {judge}" for judge, value in judges.items() if value is not None]
    return f"agreement {' and '.join(found)}"
