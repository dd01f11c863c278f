"""Tables that name things by another column than their id, such as a SKU; and labels in a table of their own."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.cells.keys import key_text
from stencil_tables.drafting.ends import named_type
from stencil_tables.drafting.keys import Keyed, Reference, is_unique
from stencil_tables.drafting.overlaps import AGREEING, SETTLING, has_telling_values
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.references import names_parent
from stencil_tables.drafting.shapes import FEWEST_TELLING, is_settled_by, is_variant_of
from stencil_tables.drafting.things import is_descriptive
from stencil_tables.drafting.words import is_actor
from stencil_tables.headers import column_key

_HANDLES = {"email", "mail", "username", "login", "handle", "slug"}


def link_by_second_keys(keyed: list[Keyed]) -> None:
    """Gives each table the references that no table's id explains, but another of its columns does."""
    parents = [one for one in keyed if len(one.key) == 1 and not one.ends]
    found = []
    for parent in parents:
        for second in filter(is_unique, parent.others):
            for one in (one for one in keyed if one.type != parent.type or one is parent):
                found += [(one, column, parent, second) for column in _columns_naming(one, parent, second)]
    for one, column, *_ in found:  # its name alone had misled
        one.references = [reference for reference in one.references if reference.columns != [column]]

    referred_by_id = {reference.type for one in keyed for reference in one.references}
    for one, column, parent, second in found:
        is_alone = sum(other.type == parent.type for other in keyed) == 1
        may_replace_id = is_alone and one is not parent and parent.type not in referred_by_id and _is_handle(second)
        if column in one.others and _know_by(parent, second, may_replace_id=may_replace_id):
            referred_by_id.add(parent.type)
            one.refer(Reference([column], parent.type, f"by its {quote(second.name)}"))


def _is_handle(column: Profile) -> bool:
    return column.is_named_as_id or column.is_named_as_code or column.last_word in _HANDLES


def _is_name(column: Profile, one: Keyed) -> bool:
    """Of the table's own rows, as `Title` is, or `Campaign Name` among campaigns."""
    if column.noun in one.table.nouns:  # `Host`, in a table of hosts
        return True
    return column.last_word in ("name", "title") and column.noun in ("", "title", "full", "display", one.type)


def _columns_naming(one: Keyed, parent: Keyed, second: Profile) -> list[Profile]:
    """Names must agree too, or customers would be linked to the one shop in their town."""
    of_parent = [reference.columns[0] for reference in one.references if reference.type == parent.type]
    by_id = [column for column in of_parent if column.share_among(parent.key[0].distinct) >= AGREEING]
    found = []
    for column in (*one.others, *of_parent):
        is_restating = bool(by_id) and (not column.has_repeats or any(is_settled_by(column, ids) for ids in by_id))
        if column is second or column in by_id or is_restating or len(column.distinct) < FEWEST_TELLING:
            continue
        least_share = _least_share(one, column, parent, second)
        if least_share and column.share_among(second.distinct) >= least_share:
            found.append(column)
    return found


def _least_share(one: Keyed, column: Profile, parent: Keyed, second: Profile) -> float | None:
    """How many of the column's values must be the second key's, given their names. None if no share would do."""
    if _is_name(second, parent) and has_telling_values(second) and has_telling_values(column):
        is_own_name = _is_name(column, one) and not one.ends and column.could_be_id
        is_variant = one is parent and is_variant_of(column, second)
        if not (is_own_name or is_variant or is_descriptive(column)):
            return AGREEING
    if one is parent and not names_parent(column):
        return None
    is_called_so = one is parent or column.is_named_as_id or f"_{named_type(column)}".endswith(f"_{parent.type}")
    has_its_name = _is_handle(second) and column_key(column.name).endswith(column_key(second.name))
    if has_its_name and not column.holds_integers:
        return AGREEING
    is_parents_id = one is parent and second.is_named_as_id
    is_text_key = not column.holds_integers and (_is_handle(second) or is_called_so)
    return SETTLING if has_its_name or is_parents_id or is_text_key else None


def _know_by(parent: Keyed, second: Profile, *, may_replace_id: bool) -> bool:
    """Make it the id, which holds for later uploads too; or else an alias. Gives whether either could be done."""
    if second is parent.alias or parent.key == [second]:
        return True
    if may_replace_id and second.count == second.rows:
        parent.table.comments.append(f"Its id is {quote(second.name)}, by which other tables name it.")
        parent.key = [second]
        return True
    if parent.alias is None and not second.share_among(parent.key[0].distinct):
        parent.table.comments.append(
            f"Some rows name it by {quote(second.name)}, its alias. Send this table with later ones."
        )
        parent.alias = second
        return True
    parent.table.comments.append(
        f"Unsure of {quote(second.name)}: other tables seem to refer to it, and not to the id. Link them by a 'join'."
    )
    return False


def join_label_tables(keyed: list[Keyed]) -> None:
    """A table of just ids and labels describes the things that have those ids, whatever its own name is."""
    for one in keyed:
        others = [other for other in keyed if other is not one]
        if not one.table.label or len(one.key) != 1 or one.others or any(one.type == other.type for other in others):
            continue
        (ids,) = one.key
        parents = [other for other in others if len(other.key) == 1 and not other.ends]
        fitting = [parent for parent in parents if ids.share_among(parent.key[0].distinct) >= SETTLING]
        if not fitting:
            fitting = [parent for parent in parents if _takes_as_id(parent, ids, keyed)]
        if not fitting:
            continue
        best = max(fitting, key=lambda parent: (parent.key[0].share_among(ids.distinct), is_actor(parent.type)))
        one.type = best.type
        if len(types := list(dict.fromkeys(parent.type for parent in fitting))) > 1:
            one.table.comments.append(f"Unsure of its type: its ids are those of {listing(types)}.")


def _takes_as_id(parent: Keyed, ids: Profile, keyed: list[Keyed]) -> bool:
    """The tables of a type are joined by id, and never by an alias."""
    if ids.holds_integers or any(reference.type == parent.type for one in keyed for reference in one.references):
        return False
    seconds = [column for column in parent.others if is_unique(column) and column.count == column.rows]
    second = next((column for column in seconds if ids.share_among(column.distinct) >= SETTLING), None)
    return second is not None and _know_by(parent, second, may_replace_id=True)


def label_of_rows(one: Keyed, keyed: Sequence[Keyed]) -> Profile | None:
    """The table's own label; or that of the node which each row alone describes, from another table."""
    if one.table.label:
        return one.table.label
    for labelled in keyed:
        label = labelled.table.label
        if label is None or len(labelled.key) != 1:
            continue
        references = [r.columns for r in one.references if r.type == labelled.type and not r.columns[0].has_repeats]
        for ids in [one.key] if one.type == labelled.type else references:
            if len(ids) == 1 and ids[0].kind != "list":
                rows = pc.index_in(key_text(ids[0].column), key_text(labelled.key[0].column))
                column = replace(label.column, values=label.column.values.take(rows), rows=ids[0].column.rows)
                return Profile.of(column, label.split).named(label.name) if column.filled.any() else None
    return None
