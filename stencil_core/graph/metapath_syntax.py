"""The forms in which a metapath may be written, each read into the steps that it asks for."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

from stencil_core.errors import MetapathError, choices, listing, quote

MetapathSpec: TypeAlias = str | Sequence[str] | Sequence[Sequence[str]]
Direction: TypeAlias = Literal["forward", "backward", "both"]

EVERY_RELATION = "*"
"""In place of one hop to predict."""

_CONNECTOR = re.compile(r"\s*(?:(?P<back><)?-\[(?P<name>.+?)\]-(?P<ahead>>)?|-)\s*", re.DOTALL)
_INITIALS = re.compile(r"\w+|\w(-\w)+")
_LONGEST_TEXT = 10_000


class Step(NamedTuple):
    """One hop as written. With no `relation` or `direction`, any that joins the two types will do."""

    source_type: str
    target_type: str
    relation: str | None = None
    direction: Direction = "both"

    def __str__(self) -> str:
        return self.source_type + self.connector + self.target_type

    @property
    def connector(self) -> str:
        if self.relation is None:
            return "-"
        return f"{'<' * (self.direction == 'backward')}-[{self.relation}]-{'>' * (self.direction == 'forward')}"


FORM_MEND = (
    "Write it as text ('paper-author-paper'), a list of types, "
    "or a list of [source_type, relation, target_type] triples."
)


def has_form(spec: Any) -> bool:
    """Whether it could be a metapath in some graph."""
    if not _is_list(spec):
        return isinstance(spec, str)
    return all(isinstance(item, str) for item in spec) or all(map(_is_triple, spec))


def read_steps(spec: Any, types: Collection[str]) -> list[Step]:
    if not has_form(spec):
        raise MetapathError(FORM_MEND)
    if isinstance(spec, str):
        steps = _read_text(spec.strip(), types)
    elif all(isinstance(item, str) for item in spec):
        steps = _between([_known(item, types) for item in spec])
    else:
        steps = _read_triples(spec, types)
    if not steps:
        raise MetapathError("It has no hop. Name at least two types, as in 'paper-author-paper'.")
    return steps


def write_steps(steps: list[Step], types: Collection[str]) -> str:
    """Text that reads as these steps. Types go in double quotes if their bare names would be misread."""

    def written(mark: str) -> str:
        rest = "".join(f"{step.connector}{mark}{step.target_type}{mark}" for step in steps)
        return f"{mark}{steps[0].source_type}{mark}{rest}"

    with suppress(MetapathError):
        if read_steps(bare := written(""), types) == steps:
            return bare
    return written('"')


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _is_triple(value: Any) -> bool:
    return _is_list(value) and len(value) == 3 and all(isinstance(part, str) for part in value)


def _known(node_type: str, types: Collection[str]) -> str:
    if node_type not in types:
        raise MetapathError(f"The graph has no node type {quote(node_type)}. {choices(node_type, types)}")
    return node_type


def _between(types: list[str]) -> list[Step]:
    return [Step(source, target) for source, target in pairwise(types)]


def _read_triples(triples: Sequence[Sequence[str]], types: Collection[str]) -> list[Step]:
    steps = [Step(_known(source, types), _known(target, types), name, "forward") for source, name, target in triples]
    for number, (step, following) in enumerate(pairwise(steps), start=1):
        if step.target_type != following.source_type:
            raise MetapathError(
                f"Hop {number} ends at {quote(step.target_type)}, but the next starts at "
                f"{quote(following.source_type)}. Start each triple where the last one ended."
            )
    return steps


def _read_text(text: str, types: Collection[str]) -> list[Step]:
    if len(text) > _LONGEST_TEXT:
        raise MetapathError(f"It is over {_LONGEST_TEXT} characters long. Use fewer hops.")
    readings = _readings(text, types)
    if len(readings) > 1:
        raise MetapathError("Type names with hyphens let it be read in two ways. Write it as a list of types.")
    if readings:
        return readings[0]
    if not text:
        return []
    if _INITIALS.fullmatch(text) and (text.isupper() or text[0] == text[-1]):
        return _between([_by_initial(letter, types) for letter in text.replace("-", "")])
    for word in _CONNECTOR.sub("\0", text).split("\0"):
        _known(word, types)
    raise MetapathError("It cannot be read. Write it as a list of types.")


def _readings(text: str, types: Collection[str]) -> list[list[Step]]:
    """Up to two ways to split the text at its connectors; type names may themselves hold hyphens."""
    # For each position at which a type's name ends: the readings that get there, and that type.
    reached: dict[int, list[tuple[list[Step], str]]] = {}
    spellings = {f'"{node_type}"': node_type for node_type in types} | {node_type: node_type for node_type in types}
    for spelling in filter(text.startswith, spellings):
        reached[len(spelling)] = [([], spellings[spelling])]
    for position in range(len(text)):
        if position not in reached or not (connector := _CONNECTOR.match(text, position)):
            continue
        back, ahead = bool(connector["back"]), bool(connector["ahead"])
        direction: Direction = "both" if back == ahead else "backward" if back else "forward"
        for spelling, node_type in spellings.items():
            if text.startswith(spelling, connector.end()):
                found = reached.setdefault(connector.end() + len(spelling), [])
                for steps, last in reached[position][:2]:
                    found.append(([*steps, Step(last, node_type, connector["name"], direction)], node_type))
    return [steps for steps, _ in reached.get(len(text), [])[:2]]


def _by_initial(letter: str, types: Collection[str]) -> str:
    matches = [node_type for node_type in types if node_type[0].casefold() == letter.casefold()]
    if not matches:
        raise MetapathError(f"No node type has the initial {letter!r}. The types are: {listing(types)}.")
    if len(matches) > 1:
        raise MetapathError(
            f"The initial {letter!r} is ambiguous: it could be any of {listing(matches)}. Write the types in full."
        )
    return matches[0]
