"""Tells the columns that name things, such as people or projects, from those that only describe a row."""

from stencil_tables.drafting.noise import EMAIL, URL, why_noise
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import (
    FEW_VALUES,
    holds_amounts,
    is_mostly,
    is_settled_by,
    looks_like_codes,
    tells_when,
)
from stencil_tables.drafting.words import (
    A_CONTACT,
    ACTORS,
    ACTORS_ROLES,
    AN_ID,
    BODIES,
    FULL_NAME,
    GOODS,
    PAIRED_ROLES,
    PEOPLE,
    PLACES,
    REGIONS,
    STATES,
    TAG_WORDS,
    UNDERTAKINGS,
)

_MOST_DISTINCT = 0.75
_ROWS_OF_AN_OCCASION = 5
_SENTENCE = r"(\S+ ){5}"
_LONG_CODE = r"^\S{5,}$"
_NAMED_THINGS = ACTORS | ACTORS_ROLES | GOODS | PAIRED_ROLES | BODIES | PEOPLE | UNDERTAKINGS
_NO_THINGS = STATES | REGIONS | PLACES | TAG_WORDS


def may_name_things(column: Profile) -> bool:
    """Rows share its values, which are more than a handful, and are no times, amounts or states."""
    if len(column.distinct) <= FEW_VALUES or not column.has_repeats or column.last_word in STATES:
        return False
    if column.kind == "date" or tells_when(column) or holds_amounts(column):
        return False
    if column.kind == "number":
        return column.is_named_as_id or column.is_named_as_code or looks_like_codes(column)
    return column.kind in ("category", "text", "list")


def names_things(column: Profile) -> bool:
    """Its name tells of a kind of thing, or its values are e-mail addresses, URLs or long codes."""
    if not may_name_things(column) or len(column.distinct) > _MOST_DISTINCT * column.count:
        return False
    if column.is_first_name or column.is_last_name or is_mostly(column, _SENTENCE) or is_descriptive(column):
        return False
    if is_mostly(column, f"{EMAIL}|{URL}"):
        return why_noise(column) in (AN_ID, A_CONTACT)
    if why_noise(column) not in (None, AN_ID):
        return False
    if column.is_named_as_code or column.kind == "number":
        return is_mostly(column, _LONG_CODE) and "line" not in column.words
    is_role = column.last_word in ("by", "to") and holds_people(column)
    return is_role or is_named_as_thing(column)


def is_named_as_thing(column: Profile) -> bool:
    return column.noun.rpartition("_")[2] in _NAMED_THINGS


def is_descriptive(column: Profile) -> bool:
    """As `Ship City` and `status_code` are."""
    nouns = [noun for noun in column.noun.split("_") if noun not in ("code", "abbr")]
    return bool(set(nouns[-1:]) & _NO_THINGS)


def holds_people(column: Profile) -> bool:
    return is_mostly(column, f"{FULL_NAME}|{EMAIL}")


def further_things(columns: list[Profile], taken: list[Profile]) -> list[Profile]:
    """Those of the columns that name things, and that neither the `taken` ones nor each other settle."""
    found: list[Profile] = []
    things = sorted(filter(names_things, columns), key=lambda column: (-len(column.distinct), -column.count))
    for column in things:
        if not any(is_settled_by(column, other) for other in (*taken, *found) if not _is_occasion(other)):
            found.append(column)
    return [column for column in columns if column in found]


def _is_occasion(column: Profile) -> bool:
    """An order, with its few rows, settles its customer, who is still a thing."""
    return column.count < _ROWS_OF_AN_OCCASION * len(column.distinct)
