"""Reads RDF as two tables: `edges` between resources, and `nodes` with a column for each kind of literal."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

from stencil_core.graph.times import seconds_of
from stencil_tables.columns import Rows
from stencil_tables.counts import Tally
from stencil_tables.errors import error_at
from stencil_tables.headers import column_key
from stencil_tables.mapping import Layout
from stencil_tables.sources.files import open_text
from stencil_tables.sources.handles import File
from stencil_tables.sources.records import GraphSource, Record

_ID, _NAME = "entity_id", "name"
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_BASE = "http://stencil.invalid/"  # the parser needs one for relative IRIs, and it is taken off them again
_LONGEST_ITEM = 40
_SURPLUS = "surplus literals"


class Triples(GraphSource):
    """N-Quads and N-Triples, which is a part of it. The statements of all graphs are read as one."""

    syntax = RdfFormat.N_QUADS
    form = "Write <s> <p> <o> . on a line."
    key_columns = {"nodes": [_ID], "edges": ["subject", "predicate", "object"]}  # noqa: RUF012

    def parse(self, layout: Layout, file: File) -> dict[str, list[Record]]:
        with open_text(file, layout.encoding) as stream:
            text = stream.read().lstrip("\ufeff").rstrip("\x1a")
        try:
            triples = list(_triples(text, self.syntax))
        except SyntaxError as error:
            cause = error.msg.partition(": ")[2][:200] or error.msg[:200]
            line = (error.lineno or 1) - ("line jumps" in cause)  # a line that stops short is noticed on the next
            raise error_at(layout.file, line, None, f"this is no triple ({cause}). {self.form}") from None
        names = _short_names({predicate for _, predicate, _ in triples})
        edges = []
        literals: dict[str, dict[str, list[Literal]]] = defaultdict(lambda: defaultdict(list))
        for head, predicate, tail in triples:
            if isinstance(tail, Literal):
                literals[head][names[predicate]].append(tail)
            else:
                edges.append({"subject": head, "predicate": names[predicate], "object": tail})
        nodes, surplus = _node_records(literals)
        return {"nodes": nodes, "edges": edges, _SURPLUS: [dict(surplus)]}

    def read(self, layout: Layout, place: File, wanted: list[str], tally: Tally) -> Iterator[Rows]:
        ((_, surplus),) = self._records(layout, place, _SURPLUS)
        for name, count in surplus.items():
            if column_key(name) in map(column_key, wanted):
                tally.add("surplus_literals", count, name)
        return super().read(layout, place, wanted, tally)


class Turtle(Triples):
    """Also TriG, which adds named graphs to it."""

    syntax = RdfFormat.TRIG
    form = "Check the Turtle there."


def _triples(text: str, syntax: RdfFormat) -> Iterator[tuple[str, str, Any]]:
    """Resources are given as their ids."""
    written = set(re.findall(r"_:([0-9a-f]{16,})", text))
    # The parser names each `[ ]` at random. Here it has the same id in every reading, and another in another file.
    digest = sha256(text.encode()).hexdigest()[:8]
    anonymous: dict[str, str] = {}

    def id_of(term: Any) -> str:
        if isinstance(term, NamedNode):
            return term.value.removeprefix(_BASE)
        if isinstance(term, BlankNode) and re.fullmatch("[0-9a-f]{16,}", term.value) and term.value not in written:
            return anonymous.setdefault(term.value, f"_:{digest}-{len(anonymous) + 1}")
        return str(term)

    for quad in parse(text, syntax, base_iri=_BASE, lenient=True):
        tail = quad.object
        yield id_of(quad.subject), id_of(quad.predicate), tail if isinstance(tail, Literal) else id_of(tail)


def _node_records(literals: dict[str, dict[str, list[Literal]]]) -> tuple[list[Record], Counter[str]]:
    """A record for each subject; and by column, how many values had no room in it."""
    columns: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for head, by_name in literals.items():
        for name, given in by_name.items():
            ordered = sorted(given, key=lambda literal: not (literal.language or "en").startswith("en"))
            columns[name][head] = list(dict.fromkeys(literal.value for literal in ordered))
    records: dict[str, Record] = {head: {_ID: head} for head in literals}
    surplus: Counter[str] = Counter()
    for name, cells in columns.items():
        values = [value for cell in cells.values() for value in cell]
        # A node has one name, and a number or a date is one column of its features.
        has_one = len(values) == len(cells) or name == _NAME or all(seconds_of(one) is not None for one in values)
        is_prose = sum(map(len, values)) > _LONGEST_ITEM * len(values)
        surplus[name] = len(values) - len(cells) if has_one else 0
        for head, cell in cells.items():
            records[head].setdefault(name, cell[0] if has_one else " ".join(cell) if is_prose else cell)
    return list(records.values()), surplus


def _short_names(predicates: set[str]) -> dict[str, str]:
    """The end of each IRI, or all of it where two end alike."""
    ends = {one: _NAME if one == _LABEL else re.split("[/#]", one.rstrip("/#"))[-1] for one in predicates}
    uses = Counter(ends.values())
    return {predicate: end if uses[end] == 1 else predicate for predicate, end in ends.items()}
