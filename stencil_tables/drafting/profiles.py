"""What a column's name and first values suggest about it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_tables.cells.gaps import gaps_in
from stencil_tables.cells.keys import key_text
from stencil_tables.cells.kinds import infer_kind
from stencil_tables.cells.lists import with_lists_read
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.columns import Column, all_match, flags, items_in, matches
from stencil_tables.drafting.words import (
    ACTORS,
    CODE_WORDS,
    DISLIKES,
    EVENTS,
    FIRST_NAMES,
    FULL_NAME,
    GOODS,
    LAST_NAMES,
    PERIODS,
    RELATION_WORDS,
)
from stencil_tables.errors import TableError
from stencil_tables.headers import column_key

_LIST_MARKS = "|;"
_SPACED_LISTS = {"tags", "hashtags", "labels", "categories"}
_NEARLY_ALL, _SOME, _A_FEW = 0.9, 0.2, 0.05
_MOST_VERDICTS = 6
_LONGEST_ITEM = 40
_FILLER = {
    "id",
    "ids",
    "key",
    "name",
    "names",
    "list",
    "data",
    "metadata",
    "info",
    "table",
    "export",
    "nodes",
    "edges",
    "sheet",
    "tbl",
}
_ID_WORDS = {"id", "ids", "key", "uuid", "guid"}
_DIRECTIONS = "(?i)^(un)?directed$"
_RUN_TOGETHER = {f"{noun}id": [noun, "id"] for noun in ACTORS | GOODS | EVENTS} | {
    f"{end}{noun}": [end, noun] for end in ("src", "dst") for noun in ("addr", "ip", "host", "id", "node")
}
# Words that end in s and are no plurals, such as `status`, `analytics`, `https`, and short forms such as `trans`.
_NO_PLURAL = re.compile(
    r".*(ss|us|is|news|series|species|ytics|istics|omics|physics|matics|litics)|[^aeiouy]+"
    r"|trans|alias|atlas|bias|canvas|lens|chaos|kudos|diabetes|sens|cons|pres|addis|macos|aws"
)
_PLURALS = {"people": "person", "menus": "menu", "skus": "sku", "buses": "bus", "quizzes": "quiz", "txns": "txn"}
_ONLY_S_ADDED = re.compile(r".*(movie|cookie|calorie|selfie|cache|niche)s|[a-z]ies")
_LEAST_OVERLAP = 0.5
_FEWEST_ENTITIES = 8
_MUSICAL_KEYS = 24


def words_of(name: str) -> list[str]:
    """The words of `actor_1_name`, `Actor 1 Name` or `actorName`, in lower case and without numbers."""
    untyped = re.sub(r"(?<=.):(?!ID\b)[a-zA-Z_]+(\[\]|\(\w+\))?$", "", name)  # as in `year:int`
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", untyped.replace("(s)", "s"))
    words = re.findall(r"[^\W\d_]+", spaced.lower())
    return [part for word in words for part in _RUN_TOGETHER.get(word, [word])]


def nouns_of(name: str) -> list[str]:
    """The words that say what a column or a file is about, in the singular."""
    return [_singular(word) for word in words_of(name) if word not in _FILLER]


def table_nouns(name: str) -> list[str]:
    """`Orders Jan` and `Orders Feb` are parts of one table."""
    undated = re.sub(r"(?<=\d)T(?=\d)", " ", name)  # as in 2024-05-02T1412
    return [noun for noun in nouns_of(undated) if noun not in PERIODS]


def _singular(word: str) -> str:
    if word in _PLURALS:
        return _PLURALS[word]
    if _NO_PLURAL.fullmatch(word) or len(word) < 4:
        return word
    if _ONLY_S_ADDED.fullmatch(word):
        return word[:-1]
    if word.endswith("ies"):
        return word[:-3] + "y"
    return re.sub(r"(ss|ch|sh|x|status|campus|bonus|alias)es$|s$", r"\1", word)


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    kind: str
    split: str | None
    column: Column
    values: pa.Array
    """Without gaps. In a column of lists, these are the items."""

    @classmethod
    def of(cls, column: Column, split: str | None = None) -> Self:
        column = column.without(gaps_in(column))
        if (kind := infer_kind(column, split)) == "list" and not split:
            column = with_lists_read(column)
        elif kind in ("category", "text") and (split := split or _list_mark(column)):
            kind = infer_kind(column, split)
        return cls(column.name, kind, split, column, key_text(column.items(split)[0]))

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    @cached_property
    def distinct(self) -> pa.Array:
        return self.values.unique()

    @property
    def rows(self) -> int:
        return len(self.column.rows)

    @property
    def count(self) -> int:
        return len(self.values)

    @cached_property
    def words(self) -> set[str]:
        return set(words_of(self.name))

    @cached_property
    def holds_integers(self) -> bool:
        return all_match(self.distinct, r"^-?\d+$")

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """One for each filled cell. Empty if they are no numbers, or are written in a way that is ambiguous."""
        if self.kind != "number":
            return np.empty(0)
        try:
            return read_numbers(self.column.where(self.column.filled))
        except TableError:
            return np.empty(0)

    def share_among(self, ids: pa.Array) -> float:
        return float(flags(pc.is_in(self.distinct, ids)).mean()) if self.count else 0

    @cached_property
    def noun(self) -> str:
        return "_".join(nouns_of(self.name))

    @cached_property
    def last_word(self) -> str:
        return "".join(words_of(self.name)[-1:])

    @cached_property
    def is_named_as_id(self) -> bool:
        if self.words == {"key"} and len(self.distinct) <= min(_MUSICAL_KEYS, self.count / 4):
            return False
        return self.last_word in _ID_WORDS or words_of(self.name)[:1] == ["id"]

    @property
    def is_named_as_code(self) -> bool:
        return self.last_word in CODE_WORDS or self.name.endswith("#")

    @property
    def is_first_name(self) -> bool:
        return {"first", "name"} <= self.words or column_key(self.name) in FIRST_NAMES

    @property
    def is_last_name(self) -> bool:
        return {"last", "name"} <= self.words or column_key(self.name) in LAST_NAMES

    @property
    def names_relations(self) -> bool:
        """Whether, in a table of edges, it says what kind each is."""
        is_named = self.noun.removesuffix("_type") in RELATION_WORDS or self.noun in ("edge_type", "label")
        is_named |= self.noun == "type" and len(self.distinct) > 1
        is_few = len(self.distinct) <= _MOST_VERDICTS and not self.holds_integers
        has_dislikes = is_few and bool(DISLIKES & {value.lower() for value in self.distinct.to_pylist()})
        # An edge with an empty relation would be skipped.
        is_usable = self.kind != "list" and self.count == self.rows and not all_match(self.distinct, _DIRECTIONS)
        # A label of 0 or 1 says whether there is an edge, and not of what kind.
        is_verdict = all_match(self.distinct, "(?i)^(true|false|yes|no)$") or (
            self.noun in ("label", "interaction", "reaction") and all_match(self.distinct, "^(-?1|0)$")
        )
        return is_usable and (is_named or has_dislikes) and not is_verdict

    @property
    def could_be_id(self) -> bool:
        """Exports repeat a few rows, so nearly distinct is enough."""
        return self.kind not in ("list", "vector", "date") and len(self.distinct) >= 0.9 * self.rows

    @property
    def is_spread(self) -> bool:
        """Whether no value fills half of it."""
        return bool(pc.max(self.values.value_counts().field("counts")).as_py() < self.count / 2)

    @property
    def has_repeats(self) -> bool:
        return len(self.distinct) < 0.95 * self.count


def are_triples(head: Profile, relation: Profile, tail: Profile) -> bool:
    """By their values: both ends draw on one set of things, and the column between them has far fewer."""
    entity_count = min(len(head.distinct), len(tail.distinct))
    overlap = max(head.share_among(tail.distinct), tail.share_among(head.distinct))
    are_keys = all(column.holds_integers or column.kind in ("category", "text") for column in (head, relation, tail))
    is_few = 2 * len(relation.distinct) <= entity_count and relation.count == relation.rows
    return are_keys and is_few and entity_count >= _FEWEST_ENTITIES and overlap >= _LEAST_OVERLAP


def _list_mark(column: Column) -> str | None:
    if column.holds_lists or column.holds_numbers or not column.filled.any():
        return None
    texts = column.values.drop_null()
    for mark in _LIST_MARKS:
        if flags(pc.match_substring(texts, mark)).mean() >= _SOME:
            lengths = pc.utf8_length(pc.split_pattern(texts, mark).flatten())
            if pc.mean(lengths).as_py() <= _LONGEST_ITEM and not _has_fixed_ending(texts, mark):
                return mark
    if _are_ticked_boxes(texts, ",") or _are_listed_codes(texts) or _are_listed_people(texts):
        return ","
    # Sentences also have words in any place, so here the name must agree.
    is_named_so = bool(_SPACED_LISTS.intersection(words_of(column.name)[-1:]))
    return " " if is_named_so and _are_ticked_boxes(texts, " ") else None


def _has_fixed_ending(texts: pa.Array, mark: str) -> bool:
    """As a page's title has in `Prices | Acme`, and a media type in `text/html; charset=utf-8`."""
    firsts, later = _first_and_later_items(texts.unique(), mark)
    is_common = flags(pc.match_substring(texts, mark)).mean() >= _NEARLY_ALL
    return bool(is_common and len(later) == 1 and not flags(pc.is_in(later, firsts)).any())


def _are_listed_codes(texts: pa.Array) -> bool:
    """Ids between commas: long, of one length, with letters and without spaces."""
    if flags(pc.match_substring(texts, ",")).mean() < _A_FEW:
        return False
    items = pc.utf8_trim_whitespace(pc.split_pattern(texts, ",").flatten())
    is_one_length = len(pc.utf8_length(items).unique()) == 1
    return is_one_length and all_match(items, r"^[\w-]{8,}$") and bool(matches(items, r"\pL").any())


def _are_listed_people(texts: pa.Array) -> bool:
    """Full names between commas, now few and now many, as in a film's cast."""
    if flags(pc.match_substring(texts, ",")).mean() < _A_FEW:
        return False
    lists = pc.split_pattern(texts.unique(), ",")
    is_varied = len(pc.list_value_length(lists).unique()) > 2
    return is_varied and bool(matches(pc.utf8_trim_whitespace(lists.flatten()), FULL_NAME).mean() >= _NEARLY_ALL)


def _are_ticked_boxes(texts: pa.Array, mark: str) -> bool:
    """As a form's `Slack, Zoom` are: few items, in any place. `Austin, TX` has each in a place of its own."""
    if flags(pc.match_substring(texts, mark)).mean() < _A_FEW:
        return False
    cells = texts.unique()
    firsts, later = _first_and_later_items(cells, mark)
    is_anywhere = flags(pc.is_in(later, firsts)).mean() >= _LEAST_OVERLAP
    is_few = len(pa.concat_arrays([firsts, later]).unique()) < len(cells)
    return bool(is_anywhere and is_few and matches(later, r"\pL").all())


def _first_and_later_items(cells: pa.Array, mark: str) -> tuple[pa.Array, pa.Array]:
    """Each different one once."""
    items, owners = items_in(pc.split_pattern(cells, mark))
    items = pc.utf8_trim_whitespace(items)
    is_first = np.diff(owners, prepend=-1) > 0
    return items.filter(is_first).unique(), items.filter(~is_first).unique()


def distinct_share(columns: list[Profile]) -> float:
    """Of the rows that have all these columns, how many differ in them."""
    if any(column.column.holds_lists for column in columns):
        return 1
    rows = pa.table({str(number): column.column.text() for number, column in enumerate(columns)}).drop_null()
    return float(rows.group_by(rows.column_names).aggregate([]).num_rows / len(rows)) if len(rows) else 1
