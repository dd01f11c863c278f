"""Rules, as in AnyBURL (Meilicke et al., 2019): where a path of some hops leads, so does the hop that is asked about.

That path is the rule's body, and the hop its head. No entity comes twice on a path, so no triple speaks for itself.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stencil_core.linalg.sparse import concatenated_ranges
from stencil_core.triples.index import Integers, TripleIndex
from stencil_core.tuning import triples as tuned

LONGEST_BODY = 3
NO_HOP = -1


class Paths(NamedTuple):
    """Paths of one length, each along the body of a rule."""

    queries: Integers
    """Each one's source, by its place among those that were asked about."""
    rules: Integers
    entities: Integers
    """`[paths, length + 1]`, from the source on."""


class Conclusions(NamedTuple):
    """Each entry says that a rule leads from a source to a target."""

    queries: Integers
    rules: Integers
    targets: Integers
    path_counts: Integers


class _Level(NamedTuple):
    """The prefixes of one length that the bodies have, sorted by the prefix that each extends."""

    child_counts: Integers
    """For each prefix of the level before, how many of these extend it."""
    hops: Integers
    """Each one's last hop."""
    rules: Integers
    """The rule whose whole body it is, or -1."""


@dataclass(frozen=True)
class Rules:
    """The rules of one head, with their record among the sources that are known to have that hop."""

    bodies: Integers
    """`[rules, LONGEST_BODY]`. A shorter one ends in `NO_HOP`."""
    cases: Integers
    """How many pairs each body was seen to join."""
    true_cases: Integers
    """How many of those the head joins too."""

    @classmethod
    def untried(cls, bodies: Integers) -> Self:
        no_cases = np.zeros(len(bodies), dtype=np.int64)
        return cls(bodies, no_cases, no_cases)

    def __len__(self) -> int:
        return len(self.bodies)

    def take(self, chosen: NDArray[np.intp]) -> "Rules":
        return Rules(self.bodies[chosen], self.cases[chosen], self.true_cases[chosen])

    @cached_property
    def confidences(self) -> NDArray[np.float32]:
        return (self.true_cases / (self.cases + tuned.UNSEEN_CASES)).astype(np.float32)

    @cached_property
    def lengths(self) -> Integers:
        return np.asarray(np.count_nonzero(self.bodies != NO_HOP, axis=1))

    def conclusions(self, index: TripleIndex, sources: Integers) -> Conclusions:
        shape = len(sources), max(1, len(self)), index.entity_count
        keys = [
            np.ravel_multi_index((paths.queries, paths.rules, paths.entities[:, -1]), shape)
            for paths in self.paths(index, sources)
        ]
        distinct_keys, path_counts = np.unique(np.concatenate(keys), return_counts=True)
        queries, rules, targets = np.unravel_index(distinct_keys, shape)
        return Conclusions(queries, rules, targets, path_counts)

    def paths(self, index: TripleIndex, sources: Integers) -> Iterator[Paths]:
        """The paths from the sources, by length. Bodies that begin alike share the work of walking that part."""
        queries = np.arange(len(sources))
        prefixes = np.zeros(len(sources), dtype=np.int64)
        entities = sources[:, None]
        for level in self._levels:
            parents, prefixes, ends = _extend(index, level, queries, prefixes, entities[:, -1])
            queries = queries[parents]
            entities = entities[parents]

            is_new = (entities != ends[:, None]).all(axis=1)
            queries = queries[is_new]
            prefixes = prefixes[is_new]
            entities = np.column_stack([entities[is_new], ends[is_new]])

            rules = level.rules[prefixes]
            is_whole = rules >= 0
            yield Paths(queries[is_whole], rules[is_whole], entities[is_whole])

    @cached_property
    def _levels(self) -> list[_Level]:
        levels = []
        parents = np.zeros(len(self), dtype=np.int64)
        parent_count = 1
        for depth in range(LONGEST_BODY):
            long_enough = np.flatnonzero(self.lengths > depth)
            steps = np.column_stack([parents[long_enough], self.bodies[long_enough, depth]])
            distinct, parents[long_enough] = np.unique(steps, axis=0, return_inverse=True)
            ending_here = np.flatnonzero(self.lengths == depth + 1)
            rules = np.full(len(distinct), -1)
            rules[parents[ending_here]] = ending_here
            levels.append(_Level(np.bincount(distinct[:, 0], minlength=parent_count), distinct[:, 1], rules))
            parent_count = len(distinct)
        return levels


def _extend(
    index: TripleIndex, level: _Level, queries: Integers, prefixes: Integers, ends: Integers
) -> tuple[Integers, Integers, Integers]:
    """Take paths one hop further. For each longer path: the path that it extends, its prefix, and its end."""
    first_children = level.child_counts.cumsum() - level.child_counts
    child_counts = level.child_counts[prefixes]
    parents = np.repeat(np.arange(len(prefixes)), child_counts)
    children = concatenated_ranges(first_children[prefixes], child_counts)
    starts, lengths = index.spans(ends[parents], level.hops[children])

    # A prefix that fans out through a hub says little of any one target, and would take most of the time.
    groups = queries[parents] * len(level.hops) + children
    lengths[np.bincount(groups, lengths)[groups] > tuned.MOST_PATHS] = 0
    return (
        np.repeat(parents, lengths),
        np.repeat(children, lengths),
        index.edges.targets[concatenated_ranges(starts, lengths)],
    )
