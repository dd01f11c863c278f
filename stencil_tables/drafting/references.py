"""The columns that refer to other tables: as declared, or else by names and shared values."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.cells.keys import as_integers
from stencil_tables.columns import flags, matches
from stencil_tables.drafting.ends import names_actor, names_goods
from stencil_tables.drafting.keys import Keyed, Reference, is_unique
from stencil_tables.drafting.overlaps import AGREEING, SETTLING, has_telling_values
from stencil_tables.drafting.profiles import Profile, nouns_of, words_of
from stencil_tables.drafting.shapes import (
    FEW_VALUES,
    FEWEST_TELLING,
    are_synonyms,
    is_copy_of,
    is_flag,
    is_mostly,
    is_variant_of,
    tells_when,
)
from stencil_tables.drafting.things import is_descriptive
from stencil_tables.drafting.words import (
    ACTORS_ROLES,
    END_WORDS,
    FULL_NAME,
    LONG_CODE,
    NOBODY,
    PARENT_WORDS,
    is_actor,
)
from stencil_tables.headers import column_key

_DECLARED = "as declared"
_SPARSE = 4
_SOME_LISTED = 0.1


def link_by_keys(keyed: list[Keyed]) -> None:
    for one in keyed:
        one.refer(*_declared(one, keyed))
    parents = [one for one in keyed if one.key and not one.ends]
    for one in keyed:
        one.refer(*[found for parent in parents if (found := _of_several_columns(one, parent))])
        key_parts = one.key if len(one.key) > 1 else []
        for column in one.others + key_parts:
            is_taken = any(column in reference.columns for reference in one.references)
            if not is_taken and (found := _inferred(one, column, [p for p in parents if len(p.key) == 1])):
                one.refer(found)


def drop_refuted_references(one: Keyed, keyed: list[Keyed]) -> None:
    """Those that only a name suggested and that the values deny; and those that say another one again."""
    guessed = [r for r in one.references if len(r.columns) == 1 and r.why != _DECLARED]
    shares = {reference.columns[0]: _share_found(reference, keyed) for reference in guessed}
    # An id is better than a name, and a full column than one with gaps.
    guessed.sort(key=lambda r: (shares[r.columns[0]] < AGREEING, -r.columns[0].count, not r.columns[0].is_named_as_id))
    kept: list[Reference] = []
    for reference in guessed:
        (column,) = reference.columns
        others = [other.columns[0] for other in kept if other.type == reference.type]
        # Ids that are only written another way stay, and the draft then says so.
        is_denied = not shares[column] and (bool(others) or not column.is_named_as_id)
        is_restated = any(is_copy_of(column, other) or _is_second_name(column, other) for other in others)
        if is_denied or is_restated:
            one.references.remove(reference)
        else:
            kept.append(reference)
        if is_restated:
            one.set_aside(column)


def _is_second_name(column: Profile, other: Profile) -> bool:
    return are_synonyms(column, other) and not column.share_among(other.distinct)


def _share_found(reference: Reference, keyed: list[Keyed]) -> float:
    """Of its values, among its type's ids and aliases, in any case. All, if the sample does not show every id."""
    parents = [one for one in keyed if one.type == reference.type and len(one.key) == 1]
    if not parents or not all(parent.table.sample.is_whole for parent in parents):
        return 1
    listed = pa.concat_arrays([ids.distinct for parent in parents for ids in (parent.key[0], parent.alias) if ids])
    values, ids = (pc.utf8_lower(as_integers(texts)) for texts in (reference.columns[0].distinct, listed))
    return float(flags(pc.is_in(values, ids)).mean())


def _declared(one: Keyed, keyed: list[Keyed]) -> list[Reference]:
    found, unread = [], []
    for foreign in one.table.sample.foreign_keys:
        beside = (other for other in keyed if other.table.layout["file"] == one.table.layout["file"])
        parent = next((other for other in beside if other.table.title.lower() == foreign.table.lower()), None)
        columns = [column for name in foreign.columns if (column := one.table.column(name))]
        if len(columns) < len(foreign.columns):
            continue
        if parent is None:
            unread.append(Reference(columns, "_".join(nouns_of(foreign.table)), "whose own table is not read"))
            continue
        referred = [parent.table.column(name) for name in foreign.referred] or [*parent.key]
        if set(referred) == set(parent.key):
            columns = [columns[referred.index(part)] for part in parent.key]
        elif (
            len(referred) == 1
            and referred[0]
            and parent.alias in (None, referred[0])
            and not referred[0].holds_integers
        ):
            parent.alias = referred[0]
        else:
            one.table.comments.append(
                f"Unsure: {listing(foreign.columns)} refers to {quote(foreign.table)}, but not to its key. "
                "Link them by a 'join'."
            )
            continue
        if columns == one.key and parent is not one:
            one.type = parent.type  # it adds columns to that table's rows
        else:
            found.append(Reference(columns, parent.type, _DECLARED))
    # Postgres repeats a key for each partition of the table that it refers to.
    return found + [new for new in unread if new.type and all(new.columns != old.columns for old in found)]


def _of_several_columns(one: Keyed, parent: Keyed) -> Reference | None:
    columns = [column for part in parent.key if (column := one.table.column(part.name)) in (*one.others, *one.key)]
    is_linked = any(reference.type == parent.type for reference in one.references)
    if 1 < len(columns) == len(parent.key) and one.type != parent.type and not is_linked:
        return Reference([column for column in columns if column], parent.type, "by their names")
    return None


def _inferred(one: Keyed, column: Profile, parents: list[Keyed]) -> Reference | None:
    # `returning_customer` is a yes or a no, but all of a small staff may have 1 in `reports_to`.
    is_verdict = is_flag(column) and len(column.words) > 1 and not (column.is_named_as_id or names_parent(column))
    if column.kind in ("vector", "date") or is_verdict:
        return None
    ids = {p.type: pa.concat_arrays([q.key[0].distinct for q in parents if q.type == p.type]) for p in parents}
    shares = {kind: _share_listed(column, values) for kind, values in ids.items()}
    is_partly_seen = {p.type for p in parents if not p.table.sample.is_whole}
    for parent in sorted(parents, key=lambda parent: -len(parent.type)):
        is_possible = column.holds_integers == parent.key[0].holds_integers and parent.type in is_partly_seen
        agrees = shares[parent.type] >= AGREEING
        if _is_named_after(column, parent, one) and (agrees or is_possible or _is_exact(column, parent)):
            return Reference([column], parent.type, "by its name and values" if agrees else "by its name")
    # Tables often share a prefix that their keys leave out, as `wp_posts` and `post_id` do.
    suffix = f"_{column.noun.rpartition('_')[2]}"
    prefixed = [kind for kind, share in shares.items() if kind.endswith(suffix) and share >= SETTLING]
    if column.is_named_as_id and len(prefixed) == 1 and prefixed[0] != one.type:
        return Reference([column], prefixed[0], "by its name and values")
    if names_parent(column) and shares.get(one.type, 0) >= SETTLING:
        return Reference([column], one.type, "by its name and values")
    # An extract may list few of a user's friends, and ids with letters do not agree by chance.
    least = _SOME_LISTED if column.kind == "list" and not column.holds_integers else SETTLING
    actors = [kind for kind, share in shares.items() if is_actor(kind) and share >= least]
    if _names_role(column) and len(actors) == 1:
        return Reference([column], actors[0], "by its name and values")
    return _by_long_numbers(one, column, ids) or _by_values(one, column, shares)


def _names_role(column: Profile) -> bool:
    """As `owner_id` and `post_author` do. `followers` is a count."""
    role = column.noun.rpartition("_")[2]
    is_singular = column.last_word == role and role != "following"
    return role in ACTORS_ROLES and (column.is_named_as_id or column.kind == "list" or is_singular)


def _share_listed(column: Profile, ids: pa.Array) -> float:
    """A value for nobody is in no table, so it does not count against the others."""
    named = column.distinct.filter(~matches(column.distinct, f"{NOBODY}|^0+$"))
    share = float(flags(pc.is_in(named, ids)).mean()) if len(named) > 1 else 0
    return max(share, column.share_among(ids))


def _by_long_numbers(one: Keyed, column: Profile, ids: dict[str, pa.Array]) -> Reference | None:
    """A count may be among ids that start at 1, but hardly among a few that start at 100200."""
    is_named_otherwise = names_actor(column) or names_goods(column)
    if is_named_otherwise or not column.holds_integers or len(column.distinct) <= FEW_VALUES or tells_when(column):
        return None
    lowest = column.numbers[column.numbers > 0].min(initial=np.inf)
    fitting = [
        kind
        for kind, values in ids.items()
        if (kind != one.type or column.is_named_as_id or column.has_repeats)
        and lowest >= _SPARSE * len(values)
        and _share_listed(column, values) >= SETTLING
    ]
    return Reference([column], fitting[0], "by its values") if len(fitting) == 1 else None


def _by_values(one: Keyed, column: Profile, shares: dict[str, float]) -> Reference | None:
    """`shares` has, for each type, how many of the column's values are its ids."""
    is_end = bool(column.words & END_WORDS) and column in (one.ends or ())
    is_distinctive = (
        not column.holds_integers and has_telling_values(column) and is_mostly(column, f"{LONG_CODE}|{FULL_NAME}")
    )
    fitting = [kind for kind, share in shares.items() if share >= (AGREEING if is_end or is_distinctive else SETTLING)]
    # Small integers are among any table's ids by chance, so a count or an age must not be taken for a key.
    is_telling = is_end or (column.is_named_as_id if column.holds_integers else column.kind != "number")
    if not is_telling or (fitting == [one.type] and len(one.key) == 1 and is_variant_of(column, one.key[0])):
        return None
    if len(fitting) == 1 and (is_end or (not column.holds_integers and len(column.distinct) >= FEWEST_TELLING)):
        return Reference([column], fitting[0], "by its values")
    if set(fitting) - {one.type} and column.is_named_as_id and not one.ends and not is_descriptive(column):
        one.table.comments.append(
            f"Unsure of {quote(column.name)}: its name fits no table, and its values could be ids of "
            f"{listing(fitting)}. If it is one of those, give its link that type."
        )
    return None


def names_parent(column: Profile) -> bool:
    """`reports_to` does, but `replies` and `previous_orders` are counts."""
    is_count = column.holds_integers and (column.last_word.endswith("s") or column.words & {"count", "num", "n"})
    return bool(column.words & PARENT_WORDS) and (column.is_named_as_id or not is_count)


def _is_exact(column: Profile, parent: Keyed) -> bool:
    return column.noun == parent.type and column.holds_integers == parent.key[0].holds_integers


def _is_named_after(column: Profile, parent: Keyed, one: Keyed) -> bool:
    name, key = column_key(column.name), parent.key[0]
    if parent.type == one.type and not (column.is_named_as_id or names_parent(column) or one.ends):
        return False  # `movie_title` is no link to a movie
    if parent is one and column.noun == one.type and is_unique(column):
        return False  # a second id of its own
    is_same_name = name == column_key(key.name) and bool(key.noun) and parent.type != one.type
    nouns = [
        word for word in column.noun.split("_") if word not in END_WORDS | {"code", "no", "nr", "number", "ref", "fk"}
    ]
    is_called = f"_{'_'.join(nouns)}".endswith(f"_{parent.type}") and words_of(column.name)[:1] not in (
        ["num"],
        ["n"],
        ["total"],
    )
    return is_same_name or is_called or name.endswith(column_key(f"{parent.type}id"))
