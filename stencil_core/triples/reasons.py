"""Why a triple is likely: the rules that lead to it, each with a real path and its record."""

import re

import numpy as np

from stencil_core.analysis.paths import PathNode
from stencil_core.graph.metapaths import Hop, name_of
from stencil_core.graph.relations import UNNAMED
from stencil_core.links.reasons import MOST_REASONS, Reason
from stencil_core.links.wording import is_person, plain
from stencil_core.triples.candidates import Evidence
from stencil_core.triples.index import Integers, reverse_of

_PER_HOP = 0.95  # of two rules that are about as sure, the shorter is the better reason
_FIRST_WORDS_AFTER_IS = {"at", "based", "born", "from", "in", "linked", "located", "married", "near", "on", "under"}
_LAST_WORDS_AFTER_IS = {"by", "of"}
_AUXILIARIES = {"are", "had", "has", "is", "was"}
_PUBLIC_PEOPLE = {"people", "person", "persons"}


def reasons_for(evidence: Evidence, hop: int, source: int, targets: Integers) -> list[list[Reason]]:
    """For each target, with the most confident rule first."""
    rules = evidence.rules[hop]
    found: dict[int, dict[int, list[int]]] = {target: {} for target in targets.tolist()}
    for paths in rules.paths(evidence.index, np.array([source])):
        is_wanted = np.isin(paths.entities[:, -1], targets)
        for rule, entities in zip(paths.rules[is_wanted].tolist(), paths.entities[is_wanted].tolist(), strict=True):
            found[entities[-1]].setdefault(rule, entities)

    merits = rules.confidences * _PER_HOP**rules.lengths
    reasons = []
    for target in targets.tolist():
        best = sorted(found[target], key=lambda rule: -merits[rule])[:MOST_REASONS]
        by_rules = [_by_rule(evidence, hop, rule, found[target][rule]) for rule in best]
        reasons.append(by_rules or [_by_factorisation(evidence, hop, target)])
    return reasons


def _by_rule(evidence: Evidence, hop: int, rule: int, entities: list[int]) -> Reason:
    index = evidence.index
    rules = evidence.rules[hop]
    hops = [index.hops[number] for number in rules.bodies[rule, : rules.lengths[rule]]]
    nodes = [PathNode.of(index.graph, index.node_of(entity)) for entity in entities]
    cases = int(rules.cases[rule])
    true_cases = int(rules.true_cases[rule])
    share = max(1, 100 * true_cases // cases)  # rounded down, so that 100% is only for a rule that never failed
    text = f"{_path_text(hops, nodes)}; true in {share}% of {cases:,} such cases"
    return Reason("rule", text, name_of(index.graph, hops), nodes, [], cases=cases, true_cases=true_cases)


def _by_factorisation(evidence: Evidence, hop: int, target: int) -> Reason:
    index = evidence.index
    count = int(index.degrees(np.array([target]), reverse_of(hop))[0])
    text = "No rule leads here, so this rests on the pattern of the two nodes' other links"
    if count:
        text += f"; {count:,} {'node has' if count == 1 else 'nodes have'} this same link"
    return Reason("factorisation", text, None, [PathNode.of(index.graph, index.node_of(target))], [])


def _path_text(hops: list[Hop], nodes: list[PathNode]) -> str:
    """Such as "born in Lyon, which is in France". A path that goes against a relation is told a triple at a time."""
    names = [nodes[0].name or nodes[0].node, *map(_middle_name, nodes[1:-1]), nodes[-1].name or nodes[-1].node]
    phrases = [_phrase(hop.relation.name) for hop in hops]
    if all(hop.direction == "forward" for hop in hops):
        later = [f"which {_as_verb(phrase)} {name}" for phrase, name in zip(phrases[1:], names[2:], strict=True)]
        return ", ".join([f"{phrases[0]} {names[1]}", *later])
    clauses = []
    for hop, phrase, start, end in zip(hops, phrases, names, names[1:], strict=False):
        head, tail = (start, end) if hop.direction == "forward" else (end, start)
        clauses.append(f"{head} {_as_verb(phrase)} {tail}")
    return ", and ".join(clauses)


def _middle_name(node: PathNode) -> str:
    """As in any recommendation, the text names no other customer."""
    if is_person(node.type) and node.type.casefold() not in _PUBLIC_PEOPLE:
        return f"another {plain(node.type)}"
    return node.name or node.node


def _phrase(relation: str) -> str:
    """The words of a name such as `born_in`, `BORN_IN` or `http://schema.org/birthPlace`."""
    if relation == UNNAMED:
        return "linked to"
    last_part = re.split("[/#]", relation.rstrip("/#"))[-1]
    if last_part.isupper():  # as Neo4j's are
        last_part = last_part.lower()
    spaced = re.sub("(?<=[a-z])([A-Z])", lambda capital: f" {capital[1].lower()}", last_part)
    return plain(spaced).strip() or relation


def _as_verb(phrase: str) -> str:
    words = phrase.casefold().split() or [""]
    needs_is = words[0] in _FIRST_WORDS_AFTER_IS or words[-1] in _LAST_WORDS_AFTER_IS
    return f"is {phrase}" if needs_is and words[0] not in _AUXILIARIES else phrase
