"""Columns that draw on the same things name one type, though no table lists those things."""

from collections import Counter
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stencil_core.errors import quote
from stencil_tables.drafting.ends import named_type, shared_type
from stencil_tables.drafting.keys import Keyed, Reference
from stencil_tables.drafting.noise import why_noise
from stencil_tables.drafting.overlaps import has_telling_values, overlaps
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import are_synonyms, is_copy_of, is_mostly
from stencil_tables.drafting.things import holds_people, is_descriptive, may_name_things, names_things
from stencil_tables.drafting.words import ACTORS, BODIES, END_WORDS

_WHY = "since several columns hold the same values"
_FILLERS = {"of", "by", "no", "code", "address", "email", "url", "desc", "description"} | END_WORDS
_IP_ADDRESS = r"^\d{1,3}(\.\d{1,3}){3}$"


def link_by_shared_values(keyed: list[Keyed]) -> None:
    """Gives each column of such a set a reference to the set's type."""
    undeclared = [one for one in keyed if not one.table.sample.foreign_keys]
    for one in undeclared:
        _link_like_references(one)
    owners = {c: one for one in undeclared for c in one.others if _may_share(c, one)}
    taken = {one.type for one in keyed if one.key}
    # Of a set of people's names and a set of their ids, the one with more columns joins more.
    for domain in sorted(_domains(list(owners)), key=lambda found: (-len(found), not found[0].is_named_as_id)):
        columns = _without_restated(domain, owners)
        if len(columns) < 2 or not _names_one_kind(columns, owners):
            continue
        node_type = next((name for name in _type_names(columns) if name not in taken), None)
        if node_type is None:
            continue
        taken.add(node_type)
        for column in columns:
            owners[column].refer(Reference([column], node_type, _WHY, is_by_domain=not column.is_named_as_id))
        for column in (column for column in domain if column not in columns):
            owners[column].set_aside(column)


def _link_like_references(one: Keyed) -> None:
    """A second choice is a pupil if the first is, though the table of pupils may list fewer than half of them."""
    types = {r.columns[0]: r.type for r in one.references if len(r.columns) == 1}
    free = [column for column in one.others if _may_share(column, one)]
    for column, other, _ in overlaps(list(filter(has_telling_values, [*free, *types]))):
        if column not in one.others or other not in types:
            continue
        if not any(are_synonyms(column, named) or is_copy_of(column, named) for named in one.naming):
            one.refer(Reference([column], types[other], f"since {quote(other.name)} holds the same values"))


def _may_share(column: Profile, one: Keyed) -> bool:
    if column in (one.ends or ()):
        return True
    is_plain = not (why_noise(column) or is_descriptive(column) or column.kind == "text")
    return column is not one.alias and (names_things(column) or (is_plain and column.has_repeats))


def _domains(columns: list[Profile]) -> list[list[Profile]]:
    numbers = {column: number for number, column in enumerate(columns)}
    pairs = [
        (numbers[column], numbers[other]) for column, other, _ in overlaps(list(filter(has_telling_values, columns)))
    ]
    if not pairs:
        return []
    joins = sparse.coo_array((np.ones(len(pairs)), tuple(np.array(pairs).T)), shape=(len(columns), len(columns)))
    _, parts = connected_components(joins, directed=False)
    return [[columns[number] for number in np.flatnonzero(parts == part)] for part in np.unique(parts)]


def _without_restated(domain: list[Profile], owners: dict[Profile, Keyed]) -> list[Profile]:
    """A column that only repeats another of its table would be a second link to the same thing."""
    kept: list[Profile] = []
    for column in domain:
        beside = [other for other in kept if owners[other] is owners[column]]
        referring = owners[column].naming
        is_restated = any(are_synonyms(column, other) for other in referring)
        if not is_restated and not any(is_copy_of(column, other) for other in beside):
            kept.append(column)
    return kept


def _names_one_kind(columns: list[Profile], owners: dict[Profile, Keyed]) -> bool:
    """Two tables may share a list of categories. Ends, and ids of one name, have their type already."""
    if all(c.is_named_as_id for c in columns) and len(set(map(named_type, columns))) == 1:
        return False
    if owners[columns[0]].ends == tuple(columns) and len({*owners.values()}) == 1:
        return False
    if all(_has_id(column, owners[column]) for column in columns):
        return False
    are_roles = any(owners[first] is owners[second] for first, second in combinations(columns, 2))
    has_end = any(column in (owners[column].ends or ()) for column in columns)
    is_named = any(names_things(column) or column.is_named_as_id for column in columns)
    return has_end or is_named or (are_roles and any(map(may_name_things, columns)))


def _has_id(name: Profile, one: Keyed) -> bool:
    """As `reporterDesc` has in `reporterCode`, which is the better link."""
    ids = [column for column in one.others if column.is_named_as_id or column.is_named_as_code]
    return name not in ids and any(are_synonyms(name, column) for column in ids)


def _type_names(columns: list[Profile]) -> list[str]:
    """The best first: a word that their names share, as `home_team` and `away_team` do."""
    types = list(dict.fromkeys(filter(None, map(named_type, columns))))
    words = Counter(word for c in columns for word in dict.fromkeys(named_type(c).split("_")[::-1]))
    shared = [word for word, count in words.most_common() if count > 1 and len(word) > 2 and word not in _FILLERS]
    actors = [kind for kind in types if kind in ACTORS]
    people = ["person"] if all(map(holds_people, columns)) and BODIES.isdisjoint(types) else []
    hosts = ["host"] if all(is_mostly(column, _IP_ADDRESS) for column in columns) else []
    paired = [shared_type(*columns[:2]) or ""]
    names = [*(types if len(types) == 1 else []), *hosts, *shared, *actors, *people, *paired, *types, "node"]
    return list(filter(None, names))
