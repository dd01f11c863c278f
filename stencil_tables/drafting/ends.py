"""The two columns that a row joins, in a table that has no key of its own."""

import re
from itertools import combinations
from typing import NamedTuple

from stencil_tables.columns import all_match
from stencil_tables.drafting.noise import why_noise
from stencil_tables.drafting.profiles import Profile, are_triples, distinct_share, nouns_of, words_of
from stencil_tables.drafting.shapes import (
    FEW_VALUES,
    FEWEST_TELLING,
    are_synonyms,
    is_as_full,
    is_copy_of,
    is_flag,
    is_frame_index,
    is_row_number,
    is_settled_by,
    tells_when,
)
from stencil_tables.drafting.tables import Table
from stencil_tables.drafting.words import (
    ACTORS,
    ACTORS_ROLES,
    CODE_WORDS,
    CODED_THINGS,
    DELIVERY,
    END_WORDS,
    EVENTS,
    GOODS,
    PAIRED_ROLES,
    REMARKS,
    STATES,
    TIME_WORDS,
    TRIPLE_WORDS,
    WEIGHT_WORDS,
)
from stencil_tables.headers import column_key

_LEAST_OVERLAP, _NEARLY_ALL = 0.5, 0.95
_ROWS_A_VALUE = 4
_FEWEST_JUDGED, _LONE_SHARE = 30, 0.8
_INITIALS = ("spo", "hrt")
_SIDES = {("a", "b"), ("u", "v"), ("i", "j")}
_HANDLES = {"email", "mail", "username", "login"}
_QUALIFIERS = {"pseudo", "full", "display"}
_LONG_CODE = r"^\d{5,}[Xx]?$"


class Triple(NamedTuple):
    head: Profile
    relation: Profile
    tail: Profile


def edge_ends(table: Table, table_types: set[str]) -> tuple[Profile, Profile] | None:
    columns = [column for column in table.columns if not is_frame_index(column)]
    for name in "target", "destination":
        if (source := table.column("source")) and (target := table.column(name)) and _are_alike(source, target):
            return source, target
    if _is_pair_list(columns):
        return columns[0], columns[1]
    if has_own_id(table):
        return None
    if len(named := [c for c in columns if c.words & TRIPLE_WORDS]) == 2 < len(columns):
        return named[0], named[1]
    if triple := unnamed_triple(table):
        return triple.head, triple.tail
    if pair := _from_and_to(columns):
        return pair

    types = (table_types | set(table.nouns)) - {""}
    ends = [
        column
        for column in columns
        if (column.noun and column.is_named_as_id)
        or (column.noun in types and not _is_measure(column))
        or (column.words & END_WORDS and not column.words & DELIVERY)
    ]
    ends = [column for column in ends if column.kind != "date"]
    varied = [column for column in ends if len(column.distinct) > 1]
    ends = _without_row_ids(varied, types) if len(varied) > 1 else ends
    if len(ends) < 2:
        ends = _actor_and_item(table, columns) or _first_things(columns) or _paired_roles(columns) or ends
    if len(ends) < 2 or (_has_titles(columns, ends) and not names_actor(ends[0])):
        return None
    is_wide = len(columns) > 3 and ends[0].could_be_id and not ends[0].words & END_WORDS
    is_sparse_log = names_actor(ends[0]) and (names_goods(ends[1]) or bool(EVENTS & set(table.nouns)))
    is_rated = any(column.last_word in WEIGHT_WORDS for column in columns)
    return None if is_wide and not (is_sparse_log and is_rated) else (ends[0], ends[1])


def _from_and_to(columns: list[Profile]) -> tuple[Profile, Profile] | None:
    """Two such as `src_addr` and `dst_addr`, which draw on the same things, are the ends whatever ids a row has too."""
    ends = [c for c in columns if c.words & END_WORDS and c.has_repeats and c.kind in ("category", "text")]
    return (ends[0], ends[1]) if len(ends) == 2 and shared_type(*ends) else None


def _without_row_ids(ends: list[Profile], types: set[str]) -> list[Profile]:
    """Beside two ids that repeat, a later one that never does only tells the rows apart."""
    shared = [column for column in ends if column.has_repeats or column.noun in types]
    return shared if len(shared) > 1 and ends[0].has_repeats else ends


def _has_titles(columns: list[Profile], ends: list[Profile]) -> bool:
    """A row with a title of its own, such as a paper, is a thing, whatever ids it also holds."""
    titles = [c for c in columns if column_key(c.name) in ("title", "name") and c not in ends]
    return any(column.could_be_id for column in titles) and not any(end.could_be_id for end in ends[:2])


def twin_type(first: Profile, second: Profile) -> str | None:
    """What two columns such as `protein_a` and `protein_b`, or `user1` and `user2`, name. Empty for `a` and `b`."""
    words = words_of(first.name), words_of(second.name)
    is_numbered = words[0] == words[1] and [re.findall(r"\d+", c.name) for c in (first, second)] == [["1"], ["2"]]
    is_lettered = words[0][:-1] == words[1][:-1] and (first.last_word, second.last_word) in _SIDES
    if not (is_numbered or is_lettered):
        return None
    return "_".join(nouns_of("_".join(words[0][:-1] if is_lettered else words[0])))


def _is_pair_list(columns: list[Profile]) -> bool:
    """Twin columns, and at most a weight and a time. In a chain or a tree, the first is as distinct as an id."""
    if len(columns) < 2 or twin_type(*columns[:2]) is None:
        return False
    are_ids = all(column.holds_integers or column.kind in ("category", "text") for column in columns[:2])
    return are_ids and all(c.last_word in WEIGHT_WORDS | TIME_WORDS or c.kind == "date" for c in columns[2:])


def _paired_roles(columns: list[Profile]) -> list[Profile]:
    """Such as an origin and a destination, among several other columns."""
    roles = [column for column in columns if named_type(column) in PAIRED_ROLES]
    is_plain = not any(column.kind == "text" for column in columns)
    return roles if len(roles) == 2 and is_plain and shared_type(*roles) else []


def is_own_id(column: Profile, table: Table) -> bool:
    own = "_".join(table.nouns)
    return (column.is_named_as_id and column.noun in ("", own)) or column_key(column.name) == column_key(f"{own}id")


def has_own_id(table: Table) -> bool:
    """A film may be known by the column `film`, but a review is not by its `review`."""
    own = "_".join(table.nouns)
    return any(
        column.could_be_id
        and (is_own_id(column, table) or (own and column.noun == own and not (own in EVENTS and _is_measure(column))))
        for column in table.columns
    )


def unnamed_triple(table: Table) -> Triple | None:
    """Three columns of facts, known by their initials or by their values."""
    columns = [column for column in table.columns if not is_frame_index(column)]
    if len(columns) != 3:
        return None
    by_initial = {column.noun: column for column in columns}
    for initials in _INITIALS:
        if set(by_initial) == set(initials):
            return Triple(*(by_initial[letter] for letter in initials))
    head, relation, tail = columns
    # Small integers overlap by chance, so names that tell of two kinds of thing win.
    are_kinds_named = head.noun != tail.noun and any(
        end.is_named_as_id or names_actor(end) or names_goods(end) or end.words & END_WORDS for end in (head, tail)
    )
    if are_kinds_named or any(column.last_word in WEIGHT_WORDS | TIME_WORDS for column in columns):
        return None
    return Triple(head, relation, tail) if are_triples(head, relation, tail) else None


def names_actor(column: Profile) -> bool:
    """As `user_id`, `Customer Name` and `buyer_email` do."""
    return named_type(column).rpartition("_")[2] in ACTORS


def names_goods(column: Profile) -> bool:
    return named_type(column).rpartition("_")[2] in GOODS


def names_few_kinds(column: Profile) -> bool:
    """Many rows with a handful of values, as a rate's code has. A node for each would join nearly everything."""
    is_few = len(column.distinct) <= FEW_VALUES and column.count >= _ROWS_A_VALUE * FEW_VALUES
    return is_few and not (names_actor(column) or names_goods(column))


def hardly_repeats(column: Profile) -> bool:
    """A node for each value would join next to nothing."""
    return column.count >= _FEWEST_JUDGED and len(column.distinct) >= _LONE_SHARE * column.count


def is_category(column: Profile) -> bool:
    """An id with two or three values and no table, such as `direction_id`."""
    return names_few_kinds(column) and 1 < len(column.distinct) <= FEWEST_TELLING


def named_type(column: Profile) -> str:
    """The type whose ids a column holds, by its name. Empty if that does not say."""
    nouns = [noun for noun in column.noun.split("_") if noun not in END_WORDS | TRIPLE_WORDS | _QUALIFIERS]
    if nouns[-1:] == ["address"] and set(nouns[-2:-1]) & (PAIRED_ROLES | {"email"}):
        nouns.pop()
    last = "".join(nouns[-1:])
    if last in CODED_THINGS:
        return nouns[-2] if set(nouns[-2:-1]) & GOODS else CODED_THINGS[last]
    if last in _HANDLES and not column.is_named_as_id:
        return "_".join(nouns[:-1]) or "user"
    is_coded = last in CODE_WORDS | {"title"} and set(nouns[-2:-1]) & (ACTORS | GOODS | EVENTS | PAIRED_ROLES)
    return "_".join(nouns[:-1] if is_coded else nouns)


def shared_type(first: Profile, second: Profile) -> str | None:
    """The one type that two columns name, if they draw on the same things, as a payer and a payee do."""
    overlap = max(first.share_among(second.distinct), second.share_among(first.distinct))
    types = sorted(map(named_type, (first, second)), key=len)
    roles = [kind for kind in types if kind in PAIRED_ROLES]
    last_nouns = {kind.rpartition("_")[2] for kind in types}
    is_one_kind = len(last_nouns) == 1 and not last_nouns & STATES
    # Numbers, and codes such as A1, overlap by chance.
    are_named_alike = is_one_kind or len(roles) == 2 or (roles and not any(map(names_goods, (first, second))))
    are_named_apart = first.holds_integers or all(names_actor(c) or names_goods(c) for c in (first, second))
    is_many = min(len(first.distinct), len(second.distinct)) > FEWEST_TELLING
    if not all(types) or not is_many or overlap < _LEAST_OVERLAP or (are_named_apart and not are_named_alike):
        return None
    if is_one_kind:
        return types[0] if types[1].endswith(types[0]) else last_nouns.pop()
    kinds = [kind for kind in types if kind not in roles]
    if len(kinds) == 1:
        return kinds[0] if kinds[0].rpartition("_")[2] in ACTORS or not first.holds_integers else None
    return "user" if set(types) <= ACTORS_ROLES else f"{named_type(first)}_or_{named_type(second)}"


def with_shared_types(types: dict[Profile, str]) -> dict[Profile, str]:
    """Two columns that draw on the same things, as a home and an away team do, get one type."""
    for first, second in combinations(list(types), 2):
        if types[first] != types[second] and (shared := shared_type(first, second)):
            merged = types[first], types[second]
            types = {column: shared if kind in merged else kind for column, kind in types.items()}
    return types


def best_named(columns: list[Profile]) -> Profile | None:
    """Of several columns that name one thing, one with few gaps is best, and then an id or a code."""
    usable = [c for c in columns if len(c.distinct) > 1 and c.kind != "date" and (c.kind != "number" or _is_key(c))]
    return max(usable, key=lambda column: _merit(column, usable), default=None)


def _merit(column: Profile, rivals: list[Profile]) -> tuple[bool, ...]:
    is_full = not any(are_synonyms(column, rival) for rival in rivals if not is_as_full(column, rival))
    return is_full, column.is_named_as_id, column.is_named_as_code


def restating(columns: list[Profile], references: list[Profile]) -> list[Profile]:
    """Those of the columns that name what a reference or a better named column does. Each would be a second type."""
    kept = [*references]
    for column in sorted(columns, key=lambda column: _merit(column, columns), reverse=True):
        if not any(_restates(column, other) for other in kept):
            kept.append(column)
    return [column for column in columns if column not in kept]


def _restates(column: Profile, other: Profile) -> bool:
    """Two columns that draw on the same things are a pair, as a player and a partner are."""
    return (
        is_as_full(other, column)
        and are_synonyms(column, other)
        and (is_copy_of(column, other) or not shared_type(column, other))
    )


def _actor_and_item(table: Table, columns: list[Profile]) -> list[Profile]:
    """In a log of what people did, the item is the column with the most values that is many to many with them."""
    actor = best_named(list(filter(names_actor, columns)))
    if actor is None:
        return []
    if goods := best_named(list(filter(names_goods, columns))):
        is_log = actor.has_repeats or bool(EVENTS & set(table.nouns))
        return [actor, goods] if is_log else []
    candidates = [
        column
        for column in columns
        if column is not actor
        and _may_name_things(column)
        and not is_settled_by(column, actor)
        and not is_settled_by(actor, column)
    ]
    if not (actor.has_repeats and candidates):
        return []
    item = max(candidates, key=lambda column: (column.last_word not in REMARKS, len(column.distinct)))
    return [actor, item] if len(item.distinct) > FEW_VALUES else []


def listed_item(columns: list[Profile], ends: list[Profile]) -> Profile | None:
    """Where one end settles the others, as a survey does its site, its rows list something else: what was seen."""
    finest = max(ends, key=lambda column: len(column.distinct))
    if not all(is_settled_by(end, finest) for end in ends if end is not finest):
        return None
    candidates = [c for c in columns if c not in ends and _may_name_things(c) and len(c.distinct) > FEW_VALUES]
    candidates = [column for column in candidates if column.last_word not in REMARKS]
    return next((column for column in candidates if distinct_share([finest, column]) >= _NEARLY_ALL), None)


def _may_name_things(column: Profile) -> bool:
    if not column.has_repeats or column.names_relations or column.last_word in STATES | WEIGHT_WORDS | TIME_WORDS:
        return False
    if column.kind == "number":
        return column.is_named_as_code or (all_match(column.distinct, _LONG_CODE) and not tells_when(column))
    return column.kind in ("category", "text") and (column.is_named_as_code or not why_noise(column))


def _first_things(columns: list[Profile]) -> list[Profile]:
    """In a narrow table, the first two columns that are no weights, times or relations."""
    things = [c for c in columns if c.last_word not in WEIGHT_WORDS | TIME_WORDS and c.kind != "date"]
    if len(things) > 2 and is_row_number(things[0]) and things[0].noun in ("", "row", "n", "no", "nr", "row_number"):
        things = things[1:]
    if not 2 <= len(things) <= 3 or things[0].could_be_id:
        return []
    return [column for column in things if not column.names_relations][:2]


def _is_key(column: Profile) -> bool:
    """Of a column of numbers. `items` may count them."""
    is_plural = column.last_word != column.noun.rpartition("_")[2]
    return column.is_named_as_id or column.is_named_as_code or (column.holds_integers and not is_plural)


def _is_measure(column: Profile) -> bool:
    """As `rating` is in `ratings.csv`, where it names no other thing."""
    if column.kind == "number" and (not _is_key(column) or column.last_word in WEIGHT_WORDS):
        return True
    return is_flag(column) or column.names_relations or (column.noun in EVENTS and column.kind == "text")


def _are_alike(source: Profile, target: Profile) -> bool:
    """In a table of things, `source` and `target` may be a channel and a class."""
    return source.kind != "list" and source.share_among(target.distinct) > 0 and len(target.distinct) > FEWEST_TELLING
