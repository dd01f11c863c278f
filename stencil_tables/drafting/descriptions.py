"""What a flat export repeats in every row about a thing that has no table, such as a product's name and brand."""

from stencil_core.errors import listing, quote
from stencil_tables.drafting.ends import named_type
from stencil_tables.drafting.keys import Keyed, Reference
from stencil_tables.drafting.noise import why_noise
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import FEWEST_REPEATS, FEWEST_TELLING, is_flag, is_settled_by
from stencil_tables.drafting.tables import Entry
from stencil_tables.drafting.words import EVENTS, STATES, is_actor

_NAME_WORDS = ("name", "title", "description", "desc")
_NEARLY_ALL = 0.9


def described_ends(one: Keyed, parties: list[Reference], keyed: list[Keyed]) -> list[Entry]:
    """A node entry for each end that the rows name or put in a group."""
    if one.table.parts:
        return []
    listed = {other.type for other in keyed if other is not one and other.key and not other.ends}
    others = [c for c in one.others if not any(c in party.columns for party in parties) and not why_noise(c)]
    entries = []
    for party in parties:
        key = party.columns[0]
        if party.type in listed | EVENTS or len(party.columns) > 1 or key.count - len(key.distinct) < FEWEST_REPEATS:
            continue
        settled = [c for c in others if c.kind in ("category", "text") and is_settled_by(c, key)]
        name = next((column for column in settled if _names(column, key)), None)
        # An order settles its customer, and so all that the customer does.
        wholes = [other.columns[0] for other in parties if other is not party and is_settled_by(other.columns[0], key)]
        own = [column for column in settled if not any(is_settled_by(column, whole) for whole in wholes)]
        groups = (
            [] if is_actor(party.type) else [column for column in own if column is not name and _groups(column, key)]
        )
        if name or groups:
            entries.append(_entry(one, party, name, groups))
    return entries


def _names(column: Profile, key: Profile) -> bool:
    """`Job` names each `Job ID`, even where several jobs have one title."""
    is_one_each = len(column.distinct) >= _NEARLY_ALL * len(key.distinct)
    is_name = column.noun == key.noun or (column.last_word in _NAME_WORDS and is_one_each)
    return is_name and not column.is_named_as_id and not is_flag(column)


def _groups(column: Profile, key: Profile) -> bool:
    """As a brand does products. A state may change, so it stays with its row."""
    is_coarser = FEWEST_TELLING <= len(column.distinct) <= len(key.distinct) / 2
    is_lasting = column.last_word not in STATES and not is_flag(column) and not column.names_relations
    return is_coarser and is_lasting and bool(named_type(column)) and column.count >= _NEARLY_ALL * key.count


def _entry(one: Keyed, party: Reference, name: Profile | None, groups: list[Profile]) -> Entry:
    keys = {
        "type": party.type,
        "id": party.key,
        "name": name and name.name,
        "links": {named_type(column): column.name for column in groups},
    }
    columns = [column.name for column in (name, *groups) if column]
    comment = f"The same rows describe each {quote(party.type)} by {listing(columns)}. Their repeats are merged."
    return one.table.entry(keys, [comment])
