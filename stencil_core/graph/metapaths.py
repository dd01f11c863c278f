"""Metapaths, resolved against the relations of a graph."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stencil_core.errors import MetapathError, listing, quote
from stencil_core.graph.graph import Graph
from stencil_core.graph.metapath_syntax import Direction, MetapathSpec, Step, read_steps, write_steps
from stencil_core.graph.relations import Matrix, Relation


class Hop(NamedTuple):
    """A relation, and the way in which it is walked. Only one within a single type goes both ways."""

    relation: Relation
    direction: Direction

    @property
    def step(self) -> Step:
        """The hop written in full."""
        ends = self.relation.source_type, self.relation.target_type
        source, target = ends[::-1] if self.direction == "backward" else ends
        return Step(source, target, self.relation.name, self.direction)

    @property
    def reverse(self) -> "Hop":
        opposite: dict[Direction, Direction] = {"forward": "backward", "backward": "forward", "both": "both"}
        return Hop(self.relation, opposite[self.direction])

    def matrix(self) -> Matrix:
        """Shared by all callers, so not to be changed."""
        if self.direction == "forward":
            return self.relation.matrix
        return self.relation.transposed if self.direction == "backward" else self.relation.symmetrised


@dataclass(frozen=True)
class Metapath:
    hops: tuple[Hop, ...]
    name: str = field(compare=False)
    """The shortest text that picks these hops."""

    @property
    def is_alone(self) -> bool:
        return isinstance(self, Alone)

    @property
    def target_type(self) -> str:
        return self.hops[0].step.source_type


@dataclass(frozen=True)
class Alone(Metapath):
    """The metapath of no hops, for a type that has no other: each node is known by itself and its own rows."""

    node_type: str
    node_count: int

    @property
    def target_type(self) -> str:
        return self.node_type


def alone(node_type: str) -> str:
    """How a type's `Alone` is written."""
    return f"{node_type} alone"


def resolve_metapaths(graph: Graph, specs: Sequence[MetapathSpec]) -> list[Metapath]:
    """Resolve metapaths that must all start and end at one type."""
    if isinstance(specs, str) or not isinstance(specs, Sequence) or not specs:
        raise MetapathError("Give a list of at least one metapath, such as ['paper-author-paper'].")
    metapaths: list[Metapath] = []
    for number, spec in enumerate(specs):
        try:
            metapath = resolve_metapath(graph, spec)
            if metapaths and metapath.target_type != metapaths[0].target_type:
                raise MetapathError(
                    f"It starts at {quote(metapath.target_type)}, but metapaths[0] starts at "
                    f"{quote(metapaths[0].target_type)}. Start all at one type, or train each type apart."
                )
            if metapath.is_alone and len(specs) > 1:
                raise MetapathError("It stands for having no metapath. Give it by itself, or leave it out.")
        except MetapathError as error:
            text = f" ({quote(spec)})" if isinstance(spec, str) else ""
            raise MetapathError(f"metapaths[{number}]{text}: {error}") from None
        metapaths.append(metapath)
    return metapaths


def resolve_metapath(graph: Graph, spec: MetapathSpec) -> Metapath:
    for node_type, nodes in graph.nodes.items():
        if isinstance(spec, str) and spec == alone(node_type):
            return Alone((), spec, node_type, len(nodes))
    steps = read_steps(spec, graph.nodes)
    start, end = steps[0].source_type, steps[-1].target_type
    hops = tuple(resolve_step(graph, step) for step in steps)
    if start != end:
        raise MetapathError(
            f"It starts at {quote(start)} and ends at {quote(end)}. Extend it so that both ends have the same type."
        )
    return Metapath(hops, name_of(graph, hops))


def resolve_hop(graph: Graph, spec: MetapathSpec) -> Hop:
    """The one hop whose links are to be predicted."""
    try:
        step, *more = read_steps(spec, graph.nodes)
        if more:
            raise MetapathError(f"It has {1 + len(more)} hops. Give one, from the source to what it is recommended.")
        return resolve_step(graph, step)
    except MetapathError as error:
        raise MetapathError(f"predict ({quote(spec)}): {error}") from None


def name_of(graph: Graph, hops: Sequence[Hop]) -> str:
    return write_steps([_shortest(graph, hop) for hop in hops], graph.nodes)


def undirected_hops(graph: Graph) -> list[Hop]:
    """Every way from one type to another, or within one."""
    return [hop for hop in all_hops(graph) if hop.direction == "both" or hop.step.source_type != hop.step.target_type]


def resolve_step(graph: Graph, step: Step) -> Hop:
    matches = _matches(graph, step)
    if not matches and step.source_type != step.target_type:
        # Between two types the ends fix the direction, and a triple has no way to say "backward".
        matches = _matches(graph, step._replace(direction="both"))
    if not matches:
        # The hops from this step's own type come first, since only the first few are shown.
        steps = sorted((hop.step for hop in all_hops(graph)), key=lambda s: s.source_type != step.source_type)
        raise MetapathError(
            f"No relation gives the hop {quote(str(step))}. The hops that exist: {listing(list(map(str, steps)))}."
        )
    if len(matches) > 1:
        raise MetapathError(
            f"The hop {quote(str(step))} is ambiguous: {len(matches)} relations could be meant. "
            f"Write one of: {listing([str(hop.step) for hop in matches])}."
        )
    return matches[0]


def all_hops(graph: Graph) -> Iterator[Hop]:
    for relation in graph.relations:
        yield Hop(relation, "forward")
        yield Hop(relation, "backward")
        if relation.source_type == relation.target_type:
            yield Hop(relation, "both")


def _matches(graph: Graph, step: Step) -> list[Hop]:
    return [hop for hop in all_hops(graph) if _fits(hop, step)]


def _fits(hop: Hop, step: Step) -> bool:
    if hop.step[:2] != step[:2]:
        return False
    relation = hop.relation
    if step.direction == "both":
        named = step.relation in (None, relation.name, relation.reverse_name)
        return named and (hop.direction == "both" or step.source_type != step.target_type)
    if hop.direction == "both":
        return False
    return step.relation == (relation.name if hop.direction == step.direction else relation.reverse_name)


def _shortest(graph: Graph, hop: Hop) -> Step:
    plain = Step(*hop.step[:2])
    return plain if _matches(graph, plain) == [hop] else hop.step
