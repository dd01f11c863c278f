"""The words of a reason. They count other sources, and never name one."""

import re
from dataclasses import dataclass
from typing import Self

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop

_PEOPLE = {"user", "customer", "person", "member", "shopper", "client", "buyer", "visitor", "reader", "listener"}
_MAKERS = {"artist", "author", "band", "brand", "composer", "creator", "director", "maker", "manufacturer", "writer"}
_PAST_TENSES = {
    "bought": "buy buys bought purchase purchases order orders basket baskets sale sales invoice invoices transaction "
    "transactions",
    "rated": "rate rates rating ratings",
    "reviewed": "review reviews",
    "played": "play plays",
    "listened to": "listen listens listened",
    "watched": "watch watches",
    "viewed": "view views",
    "visited": "visit visits checkin checkins",
    "clicked": "click clicks",
    "liked": "like likes",
    "followed": "follow follows",
    "cited": "cite cites citation citations",
    "read": "read reads",
    "wrote": "write writes wrote",
}
_PAST_TENSE_OF = {word: verb for verb, words in _PAST_TENSES.items() for word in words.split()}
_NO_VERB = "linked to"
_PARTICIPLES = {"wrote": "written", _NO_VERB: "linked"}


@dataclass(frozen=True)
class Wording:
    source_type: str
    verb: str
    """What a source did to an item, in the past tense."""

    @classmethod
    def of(cls, graph: Graph, hop: Hop) -> Self:
        """From the relation's name, or else that of a table that feeds it."""
        relation = hop.relation
        feeding = [
            table.name for table in graph.events if any(one.edge_type == relation.edge_type for one in table.links)
        ]
        words = _words(relation.name)
        # "written by", walked backwards, is what the source did. A plain verb walked backwards is not.
        is_passive = words[-1:] == ["by"]
        is_from_source = hop.direction == "both" or (hop.direction == "backward") == is_passive
        nouns = [word for name in [relation.name, *feeding] if name != str(relation.edge_type) for word in _words(name)]
        if words and words[0].endswith("ed") and words[0] not in _PAST_TENSE_OF:
            verb = " ".join(words[:-1] if is_passive else words) if is_from_source else None
        else:
            verb = next((_PAST_TENSE_OF[word] for word in nouns if word in _PAST_TENSE_OF), None)
            if hop.step.source_type == hop.step.target_type and not is_from_source:
                verb = None
        return cls(hop.step.source_type, verb or _NO_VERB)

    @property
    def participle(self) -> str:
        """Such as "Bought"."""
        return _PARTICIPLES.get(self.verb, self.verb).capitalize()

    def sources(self, count: int) -> str:
        """Such as "38 people"."""
        if self.source_type.casefold() in _PEOPLE:
            return "1 person" if count == 1 else f"{count:,} people"
        return counted(count, self.source_type)

    def did(self, count: int) -> str:
        """Such as "rated", or "are linked to"."""
        return f"{'is' if count == 1 else 'are'} {_NO_VERB}" if self.verb == _NO_VERB else self.verb

    def also_chose(self, count: int, item: str) -> str:
        """Such as "38 people who rated Patton also rated this"."""
        who = "who" if self.source_type.casefold() in _PEOPLE else "that"
        if self.verb == _NO_VERB:
            return f"{self.sources(count)} {_NO_VERB} {item} {'is' if count == 1 else 'are'} also {_NO_VERB} this"
        return f"{self.sources(count)} {who} {self.verb} {item} also {self.verb} this"


def counted(count: int, node_type: str) -> str:
    noun = plain(node_type)
    if count != 1 and not noun.endswith("s"):
        noun = re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun}"


def is_maker(hop: Hop) -> bool:
    """Whether an item is *by* the node that this hop leads to."""
    is_passive = _words(hop.relation.name)[-1:] == ["by"] and hop.direction == "forward"
    return is_passive or hop.step.target_type.casefold() in _MAKERS


def plain(name: str) -> str:
    return name.replace("_", " ")


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
