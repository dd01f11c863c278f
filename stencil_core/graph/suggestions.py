"""The values of a text attribute that a filter might mean."""

import difflib
import heapq
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from stencil_core.errors import listing, quote
from stencil_core.graph.attributes import Attribute, Attributes, plain_spelling

_MOST_COMPARED = 5000
"""Only so many of the commonest values are searched for a typing error, which takes microseconds for each."""
_LONGEST_COMPARED = 100
_MOST_IN_A_NOTE = 3


class Suggestion(NamedTuple):
    value: str
    nodes: int
    """How many have it."""


def suggest_values(attribute: Attribute, text: str = "", limit: int = 20) -> list[Suggestion]:
    """The values that hold a text, or failing that those spelt nearly like it.

    A whole match comes first, then those that start with the text, and among equals the commonest. Values that differ
    only in letter case and spacing are one, and are shown by their commonest spelling.
    """
    nodes_by_code = np.bincount(attribute.values.codes, minlength=len(attribute.values.distinct)).tolist()
    terms_by_spelling = attribute.terms_by_spelling
    wanted = plain_spelling(text)

    def nodes_with_term(term: str) -> int:
        return sum(nodes_by_code[code] for code in attribute.codes_by_term[term])

    def nodes_with(spelling: str) -> int:
        return sum(map(nodes_with_term, terms_by_spelling[spelling]))

    def rank(spelling: str) -> tuple[bool, bool, int, str]:
        return spelling != wanted, not spelling.startswith(wanted), -nodes_with(spelling), spelling

    # A value stays among the distinct ones when its last node is removed.
    holding = (spelling for spelling in terms_by_spelling if spelling and wanted in spelling and nodes_with(spelling))
    found = heapq.nsmallest(limit, holding, key=rank)
    if not found:
        commonest = filter(nodes_with, heapq.nlargest(_MOST_COMPARED, terms_by_spelling, key=nodes_with))
        short = [spelling for spelling in commonest if len(spelling) <= _LONGEST_COMPARED]
        found = difflib.get_close_matches(wanted[:_LONGEST_COMPARED], short, n=limit)
    return [Suggestion(max(terms_by_spelling[one], key=nodes_with_term), nodes_with(one)) for one in found]


def note_on_unknown_value(attributes: Attributes, where: Mapping[str, Any], node_type: str) -> str | None:
    """For a valid filter that asks for a text which no node has: a sentence that says so, and suggests others."""
    for name, condition in where.items():
        attribute = attributes[name]
        if attribute.kind not in ("text", "list"):
            continue
        tests = condition if isinstance(condition, Mapping) else {"eq": condition}
        asked = [tests["eq"]] if "eq" in tests else tests.get("in", [])
        if not asked or any(map(attribute.codes_having, asked)):
            continue
        note = f"No {quote(node_type)} has {quote(asked[0])} as its {quote(name)}."
        close = suggest_values(attribute, asked[0], _MOST_IN_A_NOTE)
        if close:
            return f"{note} Did you mean {' or '.join(quote(one.value) for one in close)}?"
        commonest = [one.value for one in suggest_values(attribute, limit=_MOST_IN_A_NOTE)]
        return f"{note} The commonest values are {listing(commonest)}."
    return None
