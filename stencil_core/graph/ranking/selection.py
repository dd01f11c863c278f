"""Chooses metapaths greedily by score, passing over any that is flawed, weak or a twin of one chosen, and says why."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stencil_core.errors import listing, quote
from stencil_core.graph.extent import Extent
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import alone
from stencil_core.graph.ranking.candidates import candidate_metapaths
from stencil_core.graph.ranking.scores import MetapathScores, score_metapaths
from stencil_core.graph.views import ViewCache
from stencil_core.tuning.ranking import (
    AMPLE_AGREEMENT,
    COARSE_REACH,
    COARSE_SHARE_OF_BEST,
    MANY_UNREACHED,
    MOST_CHOSEN,
    MOST_COARSE,
    RARE_SHARE,
    SHARE_OF_BEST,
)


@dataclass(frozen=True)
class Ranked:
    """One candidate metapath, and what was made of it."""

    metapath: str
    extent: Extent
    score: float
    """Agreement times coverage, from 0 to 1."""
    chosen: bool
    reason: str
    """Why it was chosen or left out, in whole sentences."""


def rank_metapaths(graph: Graph, target: str, view_cache: ViewCache | None = None) -> list[Ranked]:
    """Score every candidate metapath of a node type, without labels, and say which are worth training on.

    Args:
        graph: The graph whose schema gives the candidates.
        target: The node type at which each metapath starts and ends.
        view_cache: Keeps the candidates' views, so that a fit need not build them again.

    Returns:
        The chosen first, and then the others, each by falling score. Ties go to wider coverage, and then to simpler
        metapaths. Where none joins two nodes, the one chosen is the type by itself, as in `"customer alone"`.

    Raises:
        MetapathError: `target` is not a node type, or has neither edges nor features.
    """
    metapaths = candidate_metapaths(graph, target)
    candidates = score_metapaths(graph, metapaths, view_cache or ViewCache()) if metapaths else []
    widest = max((candidate.extent.coverage for candidate in candidates if not candidate.is_uniform), default=0)

    def priority(candidate: MetapathScores) -> tuple[bool, float, float]:
        is_flawed = _flaw(candidate, widest) is not None
        return is_flawed, -_score(candidate), -candidate.extent.coverage

    chosen: list[MetapathScores] = []
    ranked = []
    for candidate in sorted(candidates, key=priority):
        is_chosen, reason = _judge(candidate, chosen, widest)
        ranked.append(Ranked(candidate.name, candidate.extent, _score(candidate), is_chosen, reason))
        if is_chosen:
            chosen.append(candidate)
    if not chosen:
        reason = "No metapath joins two nodes, so each is known by its own features and the rows linked to it."
        extent = Extent(coverage=0, edges=0, neighbours=0, pairs=len(graph.nodes[target]))
        ranked.append(Ranked(alone(target), extent, score=0, chosen=True, reason=reason))
    return sorted(ranked, key=lambda entry: (not entry.chosen, -entry.score))


def choose_metapaths(graph: Graph, target: str, view_cache: ViewCache | None = None) -> list[str]:
    """Choose the metapaths to train on, as `rank_metapaths` ranks them.

    Args:
        graph: The graph whose schema gives the candidates.
        target: The node type to embed.
        view_cache: Keeps the candidates' views, so that a fit need not build them again.

    Returns:
        At least one metapath, best first, in the form that `Stencil` takes.

    Raises:
        MetapathError: `target` is not a node type, or has neither edges nor features.
    """
    ranked = rank_metapaths(graph, target, view_cache)
    return [candidate.metapath for candidate in ranked if candidate.chosen]


class _Verdict(NamedTuple):
    is_chosen: bool
    reason: str


def _judge(candidate: MetapathScores, chosen: list[MetapathScores], widest: float) -> _Verdict:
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
        return _Verdict(False, f"At most {MOST_CHOSEN} are chosen, and that many rank above it. {verdict.reason}")
    return verdict


def _flaw(candidate: MetapathScores, widest: float) -> str | None:
    """What rules a candidate out, whatever the others say."""
    if not candidate.extent.coverage:
        return "It joins no two different nodes."
    if candidate.is_uniform:
        return "It joins all nodes alike, so it tells none apart."
    if candidate.extent.coverage < RARE_SHARE * widest:
        return f"Only {np.count_nonzero(candidate.linked):,} of {len(candidate.linked):,} nodes have a neighbour in it."
    return None


def _on_its_merits(candidate: MetapathScores, chosen: list[MetapathScores]) -> _Verdict:
    best = chosen[0].agreement if chosen else candidate.agreement
    coverage = f"It covers {100 * candidate.extent.coverage:.3g}% of the nodes"
    if not best or (candidate.by_features is None and candidate.by_views is None):
        return _Verdict(True, f"{coverage}. It is kept unchecked, since no features or other metapaths can judge it.")
    is_coarse = _is_coarse(candidate)
    needed = min(AMPLE_AGREEMENT, best * (COARSE_SHARE_OF_BEST if is_coarse else SHARE_OF_BEST))
    if candidate.agreement >= needed:
        return _Verdict(True, f"{coverage}, and its neighbours are alike: {_findings(candidate)}.")
    # Other views cannot speak for it where they are absent.
    if candidate.by_features is None and not is_coarse:
        is_covered = np.any([other.linked for other in chosen], axis=0)
        gain = float(np.mean(candidate.linked & ~is_covered))
        if gain >= MANY_UNREACHED:
            return _Verdict(True, f"It gives neighbours to {gain:.0%} of the nodes that no better metapath covers.")
    if not candidate.agreement:
        return _Verdict(False, f"Its neighbours are no more alike than random nodes: {_findings(candidate)}.")
    shortfall = f"{_findings(candidate)}, where a mean of {needed:.2f} is needed"
    if is_coarse:
        return _Verdict(False, f"{_coarseness(candidate)} They are not alike enough for that: {shortfall}.")
    return _Verdict(False, f"Its neighbours are much less alike than those of {quote(chosen[0].name)}: {shortfall}.")


def _score(candidate: MetapathScores) -> float:
    # Rounded, so that the order does not rest on how a machine sums.
    return round(candidate.agreement * candidate.extent.coverage, 4)


def _reach(candidate: MetapathScores) -> float:
    """The mean number of neighbours, among the nodes that have any."""
    return candidate.extent.neighbours / candidate.extent.coverage


def _is_coarse(candidate: MetapathScores) -> bool:
    return bool(_reach(candidate) > COARSE_REACH * len(candidate.linked) ** 0.5)


def _coarseness(candidate: MetapathScores) -> str:
    return f"It is coarse: a node has about {_reach(candidate):,.0f} neighbours."


def _findings(candidate: MetapathScores) -> str:
    judges = {"the features": candidate.by_features, "the other metapaths": candidate.by_views}
    found = [f"{max(0.0, value):.2f} with {judge}" for judge, value in judges.items() if value is not None]
    return f"agreement {' and '.join(found)}"
