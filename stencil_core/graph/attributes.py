"""A node type's attributes: values that are stored, returned and filtered by, and never reach training."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stencil_core.errors import GraphError, quote
from stencil_core.graph.columns import Coded
from stencil_core.graph.labels import classes_in
from stencil_core.graph.times import seconds_of
from stencil_core.graph.values import as_column, as_list, as_text, require_length

Kind: TypeAlias = Literal["number", "boolean", "date", "text", "list"]
Attributes: TypeAlias = dict[str, "Attribute"]

PLURALS = {"number": "numbers", "boolean": "booleans", "date": "dates", "text": "text", "list": "lists of text"}

_LARGEST_EXACT = 2**53
_ISO_DATE_LENGTH = 10


@dataclass(frozen=True, eq=False)
class Attribute:
    kind: Kind
    values: Any
    """Numbers are an array, in which NaN is none. The others are `Coded`, and a date is its ISO 8601 text."""

    @classmethod
    def of(cls, kind: Kind, values: Sequence[Any]) -> Self:
        return cls(kind, np.array(values, dtype=np.float64) if kind == "number" else Coded.of(values))

    @classmethod
    def joined(cls, name: str, parts: Sequence["Attribute | int"]) -> Self:
        """One after another, as the first's kind. A count stands for so many nodes with no value."""
        kinds = [part.kind for part in parts if isinstance(part, Attribute)]
        kind: Kind = "list" if kinds[0] == "text" and "list" in kinds else kinds[0]
        first, *rest = (cls.absent(kind, part) if isinstance(part, int) else part._as(kind, name) for part in parts)
        if kind == "number":
            return cls(kind, np.concatenate([part.values for part in (first, *rest)]))
        return cls(kind, first.values.followed_by([value for part in rest for value in part.values]))

    @classmethod
    def absent(cls, kind: Kind, count: int) -> Self:
        return cls(kind, np.full(count, np.nan) if kind == "number" else Coded(np.zeros(count, np.int32), [None]))

    def take(self, rows: NDArray[np.intp]) -> Self:
        return replace(self, values=self.values.take(rows))

    def tolist(self) -> list[Any]:
        if self.kind != "number":
            return list(self.values)
        return [None if one != one else int(one) if _is_whole(one) else one for one in self.values.tolist()]

    @cached_property
    def numbers(self) -> NDArray[np.float64]:
        """Of numbers, or of dates as seconds."""
        if self.kind == "number":
            return np.asarray(self.values)
        return np.asarray(self.values.spread(list(map(seconds_of, self.values.distinct)), np.float64))

    @cached_property
    def codes_by_term(self) -> dict[Any, list[int]]:
        """For each text, list item or boolean, the distinct values that hold it."""
        found: dict[Any, list[int]] = {}
        for code, value in enumerate(self.values.distinct):
            if value is None:
                continue
            for term in value if isinstance(value, list) else [value]:
                found.setdefault(term, []).append(code)
        return found

    @cached_property
    def terms_by_spelling(self) -> dict[Any, list[Any]]:
        """The keys of `codes_by_term`, grouped by their `plain_spelling`."""
        found: dict[Any, list[Any]] = {}
        for term in self.codes_by_term:
            found.setdefault(plain_spelling(term), []).append(term)
        return found

    def codes_having(self, value: str | bool) -> set[int]:
        """The distinct values that are or hold this one, whatever its letter case and spacing."""
        terms = self.terms_by_spelling.get(plain_spelling(value), ())
        return {code for term in terms for code in self.codes_by_term[term]}

    def _as(self, kind: Kind, name: str) -> "Attribute":
        if kind == "list" and self.kind in ("text", "date"):
            return Attribute(kind, Coded(self.values.codes, [one and [one] for one in self.values.distinct]))
        if kind != self.kind and (kind, self.kind) != ("text", "date"):
            raise GraphError(
                f"The attribute {quote(name)} holds {PLURALS[kind]}, but is given {PLURALS[self.kind]}. Keep one kind."
            )
        return self


def plain_spelling(value: Any) -> Any:
    """A text in lower case, with single spaces and none at its ends. A boolean stays as it is."""
    if not isinstance(value, str):
        return value
    return " ".join(unicodedata.normalize("NFKC", value).casefold().split())


def values_at(attributes: Attributes, rows: NDArray[np.intp]) -> list[dict[str, Any]]:
    columns = {name: attribute.take(rows).tolist() for name, attribute in attributes.items()}
    return [{name: values[place] for name, values in columns.items()} for place in range(len(rows))]


def read_attributes(value: Any, place: str, count: int) -> Attributes:
    """Those that have any value."""
    if not isinstance(value, Mapping):
        raise GraphError(f"{place} must be an object with a list for each attribute, not {quote(value)}.")
    found = {}
    for key, column in value.items():
        here = f"{place}.{(name := as_text(key, f'A name in {place}'))[:100]}"
        require_length(len(items := as_list(column, here)), here, count, "ids")
        if attribute := read_attribute(items, here):
            found[name] = attribute
    return found


def read_attribute(items: list[Any], place: str) -> Attribute | None:
    values = [_value(item, place, index) for index, item in enumerate(items)]
    firsts: dict[Kind, int] = {}
    for index, value in enumerate(values):
        if value is not None:
            firsts.setdefault(kind_of(value), index)
    if set(firsts) == {"text", "list"}:
        return Attribute.of("list", [classes_in(value) or None for value in values])
    if len(firsts) > 1:
        (kind, _), (_, index), *_ = firsts.items()
        raise GraphError(f"{place}[{index}] is {quote(items[index])}, among {PLURALS[kind]}. Give one kind, or null.")
    if not firsts:
        return None
    attribute = Attribute.of(next(iter(firsts)), values)
    is_dated = attribute.kind == "text" and all(map(is_date, filter(None, attribute.values.distinct)))
    return replace(attribute, kind="date") if is_dated else attribute


def kind_of(value: Any) -> Kind:
    if isinstance(value, bool | np.bool_):
        return "boolean"
    return "number" if isinstance(value, Real) else "list" if isinstance(value, list) else "text"


def is_date(text: str) -> bool:
    return len(text) >= _ISO_DATE_LENGTH and text[4] == text[7] == "-" and seconds_of(text) is not None


def _value(item: Any, place: str, index: int) -> Any:
    if isinstance(item, list | tuple | np.ndarray):
        return list(dict.fromkeys(as_column(item, f"{place}[{index}]", as_text))) or None
    if item is None or type(item).__name__ == "NAType" or item != item or item == "":
        return None
    if isinstance(item, bool | np.bool_):
        return bool(item)
    if isinstance(item, Real):
        if (isinstance(item, Integral) and abs(int(item)) > _LARGEST_EXACT) or math.isinf(item):
            raise GraphError(f"{place}[{index}] is {quote(item)}, which a float cannot hold. Give such ids as text.")
        return float(item)
    if not isinstance(item, str | date):
        raise GraphError(f"{place}[{index}] is {quote(item)}. Give a number, text, a boolean or a list of text.")
    return item.isoformat() if isinstance(item, date) else as_text(item, f"{place}[{index}]")


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= _LARGEST_EXACT
