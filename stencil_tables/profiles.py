"""What a column's name and first values suggest about it."""

import re
from dataclasses import dataclass
from typing import Self

import pyarrow.compute as pc

from stencil_tables.columns import Column, flags
from stencil_tables.kinds import infer_kind

_LIST_MARKS = "|;"
_SOME = 0.2
_LONGEST_ITEM = 40
_FILLER = {"id", "ids", "key", "name", "names", "list", "data", "metadata", "info", "table", "export", "nodes", "edges"}
_ID_WORDS = {"id", "ids", "key", "uuid", "guid"}
_SAME_IN_PLURAL = ("ss", "us", "is", "news", "series", "species")


def words_of(name: str) -> list[str]:
    """The words of `actor_1_name`, `Actor 1 Name` or `actorName`, in lower case and without numbers."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def nouns_of(name: str) -> list[str]:
    """The words that say what a column or a file is about, in the singular."""
    return [_singular(word) for word in words_of(name) if word not in _FILLER]


def _singular(word: str) -> str:
    if word.endswith(_SAME_IN_PLURAL) or len(word) < 4:
        return word
    if word.endswith("ies") and word not in ("movies", "cookies"):
        return word[:-3] + "y"
    return re.sub(r"(?<=ss|ch|sh)es$|s$", "", word)


@dataclass(frozen=True)
class Profile:
    name: str
    kind: str
    split: str | None
    rows: int
    count: int
    """Of values, which in a column of lists are the items."""
    distinct: frozenset[str]

    @classmethod
    def of(cls, column: Column) -> Self:
        split = _list_mark(column)
        values = column.items(split)[0].values
        distinct = frozenset(values.unique().to_pylist())
        return cls(column.name, infer_kind(column, split), split, len(column.rows), len(values), distinct)

    @property
    def noun(self) -> str:
        return "_".join(nouns_of(self.name))

    @property
    def last_word(self) -> str:
        return "".join(words_of(self.name)[-1:])

    @property
    def is_named_as_id(self) -> bool:
        return self.last_word in _ID_WORDS

    @property
    def could_be_id(self) -> bool:
        """Exports repeat a few rows, so nearly distinct is enough."""
        return self.kind not in ("list", "vector") and len(self.distinct) >= 0.9 * self.rows

    @property
    def has_repeats(self) -> bool:
        return len(self.distinct) < 0.95 * self.count


def _list_mark(column: Column) -> str | None:
    if column.holds_lists or column.holds_numbers or not column.filled.any():
        return None
    texts = column.values.drop_null()
    for mark in _LIST_MARKS:
        if flags(pc.match_substring(texts, mark)).mean() >= _SOME:
            lengths = pc.utf8_length(pc.split_pattern(texts, mark).flatten())
            if pc.mean(lengths).as_py() <= _LONGEST_ITEM:
                return mark
    return None
