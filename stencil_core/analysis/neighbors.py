"""Ranks nearest neighbours, with their filters, for the library and the service alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from stencil_core.analysis.paths import Adjacency, Node, Popularity
from stencil_core.analysis.search import Index, Match, Rows, Vectors, are_blank, blank_value, top_k
from stencil_core.linalg.blocks import row_blocks
from stencil_core.tuning import analysis as tuned

_READ_AT_ONCE = 5000
_WIDENING = 8


def excluded_rows(node: Node, among: str, adjacency: Adjacency | None = None) -> set[int]:
    """What a node's neighbours of the type `among` leave out: itself, and with `adjacency` those that it links to."""
    own = {node.row} if node.type == among else set()
    return own if adjacency is None else own.union(adjacency.linked(node, among).tolist())


@dataclass(frozen=True)
class NeighborRanker:
    """Orders the nodes `j` of an index, for a query `q`, by

        q · z_j + popularity_weight · ln(1 + degree_j)

    A match's `score` stays the cosine. `candidates`, if given, are the only rows that count, and all are scored.
    Otherwise the index finds the closest; and with `popularity`, the most linked are scored beside those.
    """

    index: Index
    candidates: Rows | None = None
    popularity: Popularity | None = None
    popularity_weight: float = 0

    def rank(self, queries: Vectors, k: int, excluded: Sequence[set[int]]) -> list[list[Match]]:
        """For each of the `[q, d]` unit queries, the best `k` that are not among its `excluded` rows.

        A node of which nothing is known has no neighbours, and is no one's.
        """
        most_excluded = max(map(len, excluded), default=0)
        fetched = k + min(most_excluded, tuned.SPARE_CANDIDATES * k)
        found: list[list[Match]] = []
        for query, matches, skipped in zip(queries, self._search(queries, fetched), excluded, strict=True):
            if are_blank(query[None])[0] or not query.any():
                found.append([])
            else:
                found.append(self._best_allowed(query, matches, fetched, k, skipped))
        return found

    def _best_allowed(
        self, query: Vectors, matches: list[Match], fetched: int, k: int, skipped: set[int]
    ) -> list[Match]:
        """Searches again, more widely, while too few are left: for a hub, or a query near the blank vector."""
        while True:
            unwanted = skipped | self._blank_rows(query, matches)
            kept = [match for match in matches if match.position not in unwanted]
            is_exhausted = len(matches) < fetched
            if len(kept) >= k or is_exhausted:
                return kept[:k]
            fetched = max(k + len(skipped), _WIDENING * fetched)
            matches = self._search(query[None], fetched)[0]

    def _blank_rows(self, query: Vectors, matches: list[Match]) -> set[int]:
        """Only the matches that score as the blank vector would are read."""
        blank_cosine = float(query.sum()) * blank_value(len(query))
        rows = np.array([row for row, score in matches if abs(score - blank_cosine) < 1e-5], dtype=np.intp)
        if not len(rows):
            return set()
        return set(rows[are_blank(self.index.read(rows))].tolist())

    def _search(self, queries: Vectors, k: int) -> list[list[Match]]:
        if self.candidates is not None:
            return self._score(self.candidates, queries, k)
        if self.popularity is None:
            return self.index.nearest(queries, k)
        close = self.index.nearest(queries, tuned.CLOSE_CANDIDATES * k)
        most_linked = self.index.passing(self.popularity.order[: tuned.POPULAR_CANDIDATES])
        popular = self._score(most_linked, queries, k)
        found = []
        for close_matches, popular_matches in zip(close, popular, strict=True):
            distinct = {match.position: match for match in (*close_matches, *popular_matches)}
            found.append(self._best(distinct.values(), k))
        return found

    def _score(self, candidates: Rows, queries: Vectors, k: int) -> list[list[Match]]:
        """The best `k` of the candidates for each query, all of which are read."""
        found: list[list[Match]] = [[] for _ in queries]
        for block in row_blocks(len(candidates), _READ_AT_ONCE):
            rows = candidates[block]
            vectors = self.index.read(rows)
            bonus = 0 if self.popularity is None else self.popularity_weight * self.popularity.log_degrees[rows]
            for index, query in enumerate(queries):
                cosines = vectors @ query
                best = top_k(cosines + bonus, k)
                matches = map(Match, rows[best].tolist(), cosines[best].tolist())
                found[index] = self._best([*found[index], *matches], k)
        return found

    def _best(self, matches: Iterable[Match], k: int) -> list[Match]:
        return sorted(matches, key=self._rank_key)[:k]

    def _rank_key(self, match: Match) -> float:
        if self.popularity is None:
            return -match.score
        return -match.score - self.popularity_weight * self.popularity.log_degrees.item(match.position)
