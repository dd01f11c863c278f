"""Reads N-Triples as two tables: `edges` between resources, and `nodes` with a column for each kind of literal."""

import logging
import re
from collections import Counter, defaultdict
from typing import Any

from rdflib import RDFS, BNode, Literal
from rdflib.exceptions import ParserError
from rdflib.plugins.parsers.ntriples import W3CNTriplesParser

from stencil_tables.errors import error_at
from stencil_tables.mapping import Layout
from stencil_tables.sources.converted import Cells, Converted, with_header
from stencil_tables.sources.files import open_text
from stencil_tables.sources.handles import File

logging.getLogger("rdflib.term").setLevel(logging.ERROR)  # it warns of each literal that is not of its declared type


class Triples(Converted):
    def tables(self, layout: Layout, place: File) -> list[str]:
        return ["nodes", "edges"]

    def cells(self, layout: Layout, path: File, table: str) -> Cells:
        triples = _read(layout, path)
        names = _short_names({predicate for _, predicate, _ in triples})
        if table == "edges":
            links = (
                [head, names[predicate], tail] for head, predicate, tail in triples if not isinstance(tail, Literal)
            )
            return [["subject", "predicate", "object"], *links]
        records: dict[str, dict[str, Any]] = defaultdict(dict)
        for head, predicate, tail in triples:
            if isinstance(tail, Literal):
                records[head].setdefault(names[predicate], str(tail))
        return with_header([record | {"entity_id": head} for head, record in records.items()], ["entity_id"])


class _Sink:
    def __init__(self) -> None:
        self.triples: list[tuple[Any, Any, Any]] = []

    def triple(self, head: Any, predicate: Any, tail: Any) -> None:
        self.triples.append((head, predicate, tail))


def _read(layout: Layout, path: File) -> list[tuple[str, str, Any]]:
    sink: Any = _Sink()
    blanks: dict[str, BNode] = {}
    parser = W3CNTriplesParser(sink, blanks)
    with open_text(path, layout.encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                parser.parsestring(line.strip("\ufeff \t\n") + "\n")
            except (ParserError, ValueError):
                raise error_at(layout.file, number, None, "this is no triple. Write <s> <p> <o> . on a line.") from None
    # The parser numbers blank nodes afresh each time, so they get their names in the file back.
    written = {node: f"_:{name}" for name, node in blanks.items()}

    def term(node: Any) -> Any:
        return node if isinstance(node, Literal) else written.get(node) or str(node)

    return [(term(head), str(predicate), term(tail)) for head, predicate, tail in sink.triples]


def _short_names(predicates: set[str]) -> dict[str, str]:
    """The end of each IRI, or all of it where two end alike."""
    ends = {one: "name" if one == str(RDFS.label) else re.split("[/#]", one.rstrip("/#"))[-1] for one in predicates}
    uses = Counter(ends.values())
    return {predicate: end if uses[end] == 1 else predicate for predicate, end in ends.items()}
