"""The words of a reason. They count other sources, and never name one."""

import re
from dataclasses import dataclass
from typing import Self

from stencil_core.graph.graph import Graph
from stencil_core.graph.metapaths import Hop
from stencil_core.graph.moments import DAY, duration_text

_PEOPLE = {
    "buyer",
    "client",
    "customer",
    "employee",
    "follower",
    "friend",
    "guest",
    "listener",
    "member",
    "patient",
    "person",
    "reader",
    "reviewer",
    "shopper",
    "student",
    "subscriber",
    "user",
    "viewer",
    "visitor",
}
_MAKERS = {"artist", "author", "band", "brand", "composer", "creator", "director", "maker", "manufacturer", "writer"}
_MAKING = {"authored", "composed", "created", "designed", "directed", "made", "performed", "produced", "written"}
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

    def habit(self, count: int, age: float, gap: float) -> str:
        """Such as "Bought 6 times, about every 9 days". The latest one's age and the mean gap are in seconds."""
        done = _PARTICIPLES.get(self.verb, self.verb).capitalize()
        if count == 1:
            return f"{done} once, within the last day" if age < DAY else f"{done} once, {_rounded(age)} ago"
        if count == 2:
            return f"{done} twice, {_rounded(gap)} apart"
        return f"{done} {count:,} times, about every {_rounded(gap).removeprefix('1 ')}"

    def sources(self, count: int) -> str:
        """Such as "38 people"."""
        if is_person(self.source_type):
            return "1 person" if count == 1 else f"{count:,} people"
        return counted(count, self.source_type)

    def did(self, count: int) -> str:
        """Such as "rated", or "are linked to"."""
        return f"{'is' if count == 1 else 'are'} {_NO_VERB}" if self.verb == _NO_VERB else self.verb

    def also_chose(self, count: int, item: str) -> str:
        """Such as "38 people who rated Patton also rated this"."""
        who = "who" if is_person(self.source_type) else "that"
        if self.verb == _NO_VERB:
            return f"{self.sources(count)} {_NO_VERB} {item} {'is' if count == 1 else 'are'} also {_NO_VERB} this"
        return f"{self.sources(count)} {who} {self.verb} {item} also {self.verb} this"


def counted(count: int, node_type: str) -> str:
    return f"{count:,} {plain(node_type) if count == 1 else plural(node_type)}"


def plural(node_type: str) -> str:
    noun = plain(node_type)
    if noun.casefold() == "person":
        return "people"
    if noun.endswith(("ss", "ch", "sh", "x")):
        return f"{noun}es"
    return noun if noun.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def is_person(node_type: str) -> bool:
    """Whether its last word is one for a customer, as in `app_users`."""
    return any(word.removesuffix("s") in _PEOPLE or word == "people" for word in _words(node_type)[-1:])


def is_friendship(hop: Hop) -> bool:
    return any(word.startswith("friend") for word in _words(hop.relation.name))


def is_maker(hop: Hop) -> bool:
    """Whether an item is *by* the node that this hop leads to."""
    words = _words(hop.relation.name)
    is_made_by = hop.direction == "forward" and words[-1:] == ["by"] and _MAKING.issuperset(words[-2:-1])
    return is_made_by or hop.step.target_type.casefold() in _MAKERS


def plain(name: str) -> str:
    return name.replace("_", " ")


def _rounded(seconds: float) -> str:
    """To the nearest day, hour or minute."""
    unit = next((unit for unit in (DAY, 3600, 60) if seconds >= 0.9 * unit), 1)
    return duration_text(round(seconds / unit) * unit)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)]
