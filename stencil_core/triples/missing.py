"""The likeliest links that a whole graph lacks. No matrix of all pairs is made."""

import numpy as np
from numpy.typing import NDArray

from stencil_core.triples.candidates import Evidence, Scores
from stencil_core.triples.gaps import GapModel, Profiles
from stencil_core.triples.index import Triples
from stencil_core.triples.questions import source_blocks
from stencil_core.triples.ranker import Ranker
from stencil_core.tuning import triples as tuned


def likeliest_missing(
    evidence: Evidence, ranker: Ranker, gaps: GapModel, hops: list[int]
) -> tuple[Triples, NDArray[np.float64]]:
    """Best first. A score is the chance that the source lacks a link, times the chance that this is the one."""
    profiles = Profiles(evidence)
    sources_by_hop = {hop: profiles.likely_sources(hop) for hop in hops}
    chances_by_hop = {hop: gaps.chances(profiles, hop, sources) for hop, sources in sources_by_hop.items()}
    all_chances = np.concatenate(list(chances_by_hop.values()))
    is_listed = np.zeros(len(all_chances), dtype=bool)
    is_listed[np.argsort(-all_chances, kind="stable")[: tuned.SHORTLIST]] = True
    are_listed = np.split(is_listed, np.cumsum([len(sources) for sources in sources_by_hop.values()])[:-1])

    nothing = np.empty(0, dtype=np.int64)
    parts = [(nothing, nothing, nothing, np.empty(0))]
    for hop, is_chosen in zip(hops, are_listed, strict=True):
        sources = sources_by_hop[hop][is_chosen]
        gap_chances = chances_by_hop[hop][is_chosen]
        for block in source_blocks(evidence.index, hop, len(sources)):
            scores = Scores(evidence, hop, sources[block])
            candidates = scores.best(tuned.MISSING_CANDIDATES, scores.is_linked | scores.is_self)
            chances = gap_chances[block, None] * ranker(scores, candidates)
            owners, places = np.nonzero(candidates.is_open)
            own_hops = np.full(len(owners), hop)
            parts.append(
                (sources[block][owners], own_hops, candidates.targets[owners, places], chances[owners, places])
            )

    *columns, link_chances = map(np.concatenate, zip(*parts, strict=True))
    best = np.argsort(-link_chances, kind="stable")
    return Triples(*columns).take(best), link_chances[best]
