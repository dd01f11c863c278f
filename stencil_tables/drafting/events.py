"""Tells things from events. An order's line or a race's result joins things, so it gives edges and is not a node."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from stencil_core.errors import listing, quote
from stencil_tables.drafting.descriptions import described_ends
from stencil_tables.drafting.ends import (
    best_named,
    hardly_repeats,
    is_category,
    listed_item,
    named_type,
    names_actor,
    names_few_kinds,
    names_goods,
    restating,
    shared_type,
    twin_type,
    unnamed_triple,
    with_shared_types,
)
from stencil_tables.drafting.keys import Keyed, Reference, written
from stencil_tables.drafting.noise import why_noise
from stencil_tables.drafting.profiles import Profile, distinct_share, nouns_of
from stencil_tables.drafting.roles import LeftOut, as_attribute, left_out_comments, name_columns, splits
from stencil_tables.drafting.shapes import FEW_VALUES, are_synonyms, holds_compact_dates, is_row_number
from stencil_tables.drafting.tables import Entry
from stencil_tables.drafting.things import further_things, is_named_as_thing
from stencil_tables.drafting.times import doubt_about, event_period, event_time, join_to, node_time, parent_time
from stencil_tables.drafting.weights import (
    doubts_about_returns,
    is_outcome,
    only_marks_returns,
    outcome_filter,
    weight_of,
)
from stencil_tables.drafting.words import (
    ACTORS,
    EVENTS,
    GOODS,
    QUANTITY_WORDS,
    STATES,
    TRIPLE_WORDS,
    WEIGHT_WORDS,
    is_actor,
)

_MAIN_PARTIES = 4
_FEW_COLUMNS = 1
_SOME_REPEATS = 0.99
_LAST_END = {"tail", "object", "target", "dst", "to"}


def parties_of(one: Keyed, keyed: list[Keyed], target: str | None) -> list[Reference]:
    """What each row joins, if the rows are events; and otherwise nothing."""
    is_referred = any(r.type == one.type for other in keyed if other is not one for r in other.references)
    if one.table.label or (one.key and (is_referred or one.type == target)):
        return []
    if one.ends and not one.references and (triple := unnamed_triple(one.table)):
        return [Reference([end], "entity", "as an end of a fact") for end in (triple.head, triple.tail)]
    parties = [*one.references]
    if one.ends and (len(parties) < 2 or all(end.is_named_as_id for end in one.ends)):
        listed = {other.type for other in keyed if other.key and not other.ends}
        parties += _untyped_ends(one.ends, parties, listed)
    parties += _loose_parties(one, parties)
    if one.key and not one.ends and not _is_event(one, [p for p in _one_type_each(parties, one) if not p.is_by_domain]):
        return []
    parties = _one_type_each(parties + _further_parties(one, parties), one)
    if not (one.ends or one.key or _is_event(one, parties)):
        return []
    parties.sort(
        key=lambda party: (bool(party.columns[0].words & _LAST_END), one.table.columns.index(party.columns[0]))
    )
    taking_part = [party for party in parties if not _is_state(party.type)]
    parties = taking_part if len(taking_part) > 1 else parties
    return parties if len(parties) > 1 else []


def _one_type_each(parties: list[Reference], one: Keyed) -> list[Reference]:
    """Of those that have no table, none names what another does, and two that draw on the same things share a type."""
    loose = {party.columns[0]: party for party in parties if party not in one.references}
    spare = restating(list(loose), one.naming)
    if one.table.sample.is_whole:
        spare += [c for c in loose if is_category(c) or (names_few_kinds(c) and not is_named_as_thing(c))]
        spare += [column for column in loose if hardly_repeats(column) and not _is_main_party(column)]
    if len(parties) - len(set(spare)) < 2:
        return parties
    types = with_shared_types({column: party.type for column, party in loose.items() if column not in spare})
    return [*one.references, *(replace(loose[column], type=kind) for column, kind in types.items())]


def _is_main_party(column: Profile) -> bool:
    """Most customers may buy just once, and most orders have one line."""
    return names_actor(column) or names_goods(column) or named_type(column) in EVENTS


def _untyped_ends(ends: tuple[Profile, Profile], parties: list[Reference], listed: set[str]) -> list[Reference]:
    untyped = [end for end in ends if not any(end in party.columns for party in parties)]
    shared = (_type_of_twins(ends, listed) or shared_type(*ends)) if untyped else None
    if shared is None:
        return [_end(end, listed) for end in untyped]
    # Where one end refers to a table, so does the other.
    node_type = next((party.type for party in parties if party.columns[0] in ends), shared)
    return [Reference([end], node_type, "since both ends hold the same ids") for end in untyped]


def _type_of_twins(ends: tuple[Profile, Profile], listed: set[str]) -> str | None:
    """Words under `a` and `b` that never meet are two kinds of thing."""
    named = twin_type(*ends)
    first, second = ends
    is_one_kind = (first.holds_integers and second.holds_integers) or first.share_among(second.distinct) > 0
    if named == "" and is_one_kind:
        return next(iter(listed)) if len(listed) == 1 else "node"
    return named or None


def _end(column: Profile, listed: set[str]) -> Reference:
    unnamed = next(iter(listed)) if len(listed) == 1 else "entity" if column.words & TRIPLE_WORDS else "node"
    return Reference([column], named_type(column) or unnamed, "by its name")


def _loose_parties(one: Keyed, parties: list[Reference]) -> list[Reference]:
    """Those that have no table: ids that repeat, and whoever chose and what they chose, however those are written."""
    free = [c for c in one.others if c.has_repeats and not any(c in party.columns for party in parties)]
    loose = [c for c in free if c.is_named_as_id and c.noun and not (one.ends and _is_kind_of_event(c))]
    if one.table.sample.is_whole:  # the first rows of a sorted file may all have one id
        loose = [column for column in loose if len(column.distinct) > 1]
    taken = [*loose, *(party.columns[0] for party in parties)]
    types = {party.type.rpartition("_")[2] for party in parties}
    actor = None if types & ACTORS or any(map(names_actor, taken)) else best_named(list(filter(names_actor, free)))
    goods = None if types & GOODS or any(map(names_goods, taken)) else best_named(list(filter(names_goods, free)))
    is_log = bool(one.ends or EVENTS & set(one.type.split("_"))) or any(c.last_word in WEIGHT_WORDS for c in free)
    loose += filter(None, [actor, goods] if is_log or (actor and goods) else [])
    if one.ends and (item := listed_item(free, [*loose, *(party.columns[0] for party in parties)])):
        loose.append(item)
    own_types = with_shared_types({column: named_type(column) or column.noun for column in loose})
    return [Reference([column], own_types[column], "a type of its own") for column in loose]


def _further_parties(one: Keyed, parties: list[Reference]) -> list[Reference]:
    """Things that have neither a table nor an id, such as a project or a merchant, those with most values first."""
    taken = [party.columns[0] for party in parties]
    if any(map(names_actor, taken)) and any(map(names_goods, taken)):
        return []  # who chose what is the whole story
    things = further_things([column for column in one.others if column not in taken], taken)
    things.sort(key=lambda column: -len(column.distinct))
    room = max(0, _MAIN_PARTIES - len(parties))
    return [Reference([column], named_type(column) or column.noun, "a type of its own") for column in things[:room]]


def _is_kind_of_event(column: Profile) -> bool:
    """`event_id` may number a few kinds of action, or many concerts."""
    return column.names_relations and not (column.noun == "event" and len(column.distinct) > FEW_VALUES)


def _pairs(parties: list[Reference]) -> list[tuple[Reference, Reference]]:
    """The main parties are all joined. Each further one is joined to just two, or relations would run to dozens."""
    ranked = sorted(parties, key=lambda party: (not is_actor(party.type), -len(party.columns[0].distinct)))
    main, hubs = ranked[:_MAIN_PARTIES], ranked[:2]
    return [
        (first, second)
        for first, second in combinations(parties, 2)
        if (first in main and second in main) or first in hubs or second in hubs
    ]


def _is_event(one: Keyed, parties: list[Reference]) -> bool:
    if len(parties) < 2 or any(party.type == one.type for party in parties):
        return False
    if any(column.could_be_id or one.key for column in name_columns(one)):
        return False
    others = [column for column in one.others if not any(column in party.columns for party in parties)]
    is_judged = any(column.last_word in WEIGHT_WORDS or is_outcome(column) for column in others)
    if is_judged and any(is_actor(party.type) for party in parties):
        return True
    is_named_so = EVENTS & set(one.table.nouns) or any(one.type.startswith(party.type) for party in parties)
    is_dated = any(column.kind == "date" or holds_compact_dates(column) for column in others)
    has_text = any(column.kind == "text" and not column.is_named_as_id for column in others)
    return bool(is_named_so or (not has_text and (is_dated or not one.key or len(others) <= _FEW_COLUMNS)))


def edge_entries(one: Keyed, parties: list[Reference], keyed: list[Keyed]) -> list[Entry]:
    """One for each pair of parties. The first also says what holds for the whole table."""
    others = [c for c in one.others if not any(c in party.columns for party in parties)]
    parent = None if event_time(others) else parent_time(one, parties, keyed)
    through_headers = _through_headers(one, parties, others, keyed)
    is_timed = event_time(others) or parent or any("time" in entry.keys for entry in through_headers)
    period = None if is_timed else event_period(others, [party.columns[0] for party in parties])
    entries = []
    triple = unnamed_triple(one.table) if one.ends else None
    is_bare = len(parties) == 2 and sum(not is_row_number(column) for column in others) == 1 and not one.key
    by_actor = any(is_actor(party.type) for party in parties)
    # An event's name is no relation, where it only goes with that event's id.
    telling = [c for c in others if not (c.names_relations and any(are_synonyms(c, p.columns[0]) for p in parties))]
    for pair in _pairs(parties):
        source, target = sorted(pair, key=lambda party: not is_actor(party.type))
        ends = [*source.columns, *target.columns]
        keys = {"source": source.key, "target": target.key}
        if source.type != source.key:
            keys["source_type"] = source.type
        if target.type != target.key:
            keys["target_type"] = target.type
        details, reasons = edge_details(
            telling, ends, is_bare=is_bare, by_actor=by_actor, relation=triple.relation if triple else None
        )
        if parent:
            details |= {"join": parent.join, "time": parent.column.name}
            reasons += filter(None, [parent.reason, doubt_about(parent.column)])
        if period:
            details["time"] = period.name
            reasons.append(f"{quote(period.name)} is when it happened, taken as its first day.")
        opening = f"Each row joins {_described(source)} to {_described(target)}."
        if one.key and not one.ends:
            opening += " It is an event, so it gives edges and is not a node."
        entries.append(one.table.entry(keys | details | {"split": splits(ends)}, [opening, *reasons]))
    entries += through_headers

    first = entries[0]
    key = _event_key(one, parties)
    # A status is what an event has, though it has a table of its own.
    states = [r.columns[0] for r in one.references if r not in parties and _is_state(r.type) and len(r.columns) == 1]
    described = described_ends(one, parties, keyed)
    # A copy of a link would outlive the node that it names.
    linked = [name for entry in described for name in entry.keys.get("links", {}).values()]
    keep_other_columns(first, [column for column in others if column not in key and column.name not in linked], states)
    is_pair = all(any(column in party.columns for party in parties) for column in key)
    if key and (not is_pair or "time" in first.keys or "attributes" in first.keys):
        first.keys["id"] = written(key)
        first.comments.append(f"An update identifies a row by {listing([column.name for column in key])}.")
    first.comments.extend(one.table.comments)
    # A doubt about a column is told once, however many entries read it.
    told: set[str] = set()
    for entry in entries:
        entry.comments[:] = [comment for comment in entry.comments if comment not in told]
        told.update(comment for comment in entry.comments if comment.startswith("Unsure"))
    return entries + described


def _described(party: Reference) -> str:
    return f"{quote(party.type)} ({listing([column.name for column in party.columns])}, {party.why})"


def _is_state(node_type: str) -> bool:
    return node_type.rpartition("_")[2] in STATES


def _event_key(one: Keyed, parties: list[Reference]) -> list[Profile]:
    """A wrong key would let an update replace other rows, so it must be declared, or be the table's own id."""
    if one.table.sample.primary_key:
        return one.key if len(one.key) == len(one.table.sample.primary_key) else []
    for column in one.others + one.key:
        is_party = any(column in party.columns for party in parties)
        nouns = nouns_of(column.name)
        # Not `order_id` in a table of lines, though each order that was sampled may have just one.
        is_own = not nouns or nouns[-1:] == one.table.nouns[-1:]
        if column.is_named_as_id and is_own and not is_party and len(column.distinct) == column.rows:
            return [column]
    return []


def keep_other_columns(entry: Entry, others: list[Profile], states: Sequence[Profile] = ()) -> None:
    """Gives an edge entry, as `attributes`, the columns that it does not use and that are no noise."""
    keys = entry.keys
    relation = keys.get("relation")
    used = {keys.get("time"), *keys.get("where", ()), relation["column"] if isinstance(relation, dict) else None}
    # With times, a weight is also an amount to ask about. Without, it is all that a row says of its pair.
    if "time" not in keys:
        used.add(keys.get("weight"))
    kept = []
    left_out: LeftOut = defaultdict(list)
    for column in others:
        if column.name in used:
            continue
        if column.is_named_as_id and (_is_state(column.noun) or (names_few_kinds(column) and len(column.distinct) > 1)):
            states = [*states, column]
        elif is_row_number(column) and column is others[0]:
            left_out["it only numbers the rows"].append(column.name)
        elif reason := why_noise(column):
            left_out[f"it is {reason}"].append(column.name)
        elif column.kind == "vector" or column.is_named_as_id:
            left_out["it holds vectors or ids"].append(column.name)
        else:
            kept.append(column)
    if kept or states:
        keys["attributes"] = [*map(as_attribute, kept), *({column.name: "text"} for column in states)]
        entry.comments.append("Its 'attributes' are kept with each row.")
    if lists := splits(kept):
        keys["split"] = keys.get("split", {}) | lists
    entry.comments.extend(left_out_comments(left_out))


def edge_details(
    others: list[Profile],
    ends: list[Profile],
    *,
    is_bare: bool,
    by_actor: bool = False,
    relation: Profile | None = None,
) -> tuple[dict[str, Any], list[str]]:
    """An edge's relation, filter, weight and time, with the reasons.

    Args:
        others: The table's columns that name no party.
        ends: Those that name the pair.
        is_bare: Whether the table has just one more column, which is then the weight if it is an amount.
        by_actor: Whether the rows say what people did.
        relation: The column of relations, where its own name and values would not show that.
    """
    relation = relation or next((column for column in others if column.names_relations), None)
    time = event_time(others)
    rest = [column for column in others if column not in (relation, time)]
    outcome = outcome_filter(rest, by_actor=by_actor)
    weight = weight_of(rest, ends, is_bare=is_bare, by_actor=by_actor)
    netted = [c for c in rest if c.name == weight.keys.get("weight") and weight.keys.get("repeats") == "net"]
    if relation and netted and only_marks_returns(relation, netted[0]):
        relation = None

    keys = outcome.keys | weight.keys
    reasons = [*outcome.reasons, *weight.reasons]
    if relation:
        keys = {"relation": {"column": relation.name}} | keys
        reasons.insert(0, f"Each value of {quote(relation.name)} is a relation of its own.")
        reasons += doubts_about_returns(relation) if by_actor else []
    if not weight.keys and distinct_share([*ends, *filter(None, [relation])]) < _SOME_REPEATS:
        keys |= {"count_repeats": True, "damp": "log1p"}
        reasons.append("A pair that occurs more often weighs more, damped so that the commonest do not dominate.")
    if time:
        keys["time"] = time.name
        reasons += filter(None, [f"{quote(time.name)} is when it happened.", doubt_about(time)])
    return keys, reasons


def _through_headers(one: Keyed, parties: list[Reference], others: list[Profile], keyed: list[Keyed]) -> list[Entry]:
    """An invoice's line names a track and the invoice, which names the customer. What matters is who bought what."""
    entries = []
    quantities = [column for column in others if column.words & QUANTITY_WORDS]
    for party in parties:
        header = next((other for other in keyed if other.type == party.type and other.key and other is not one), None)
        if header is None or header.table.parts or not EVENTS & set(header.type.split("_")):
            continue
        loose = [Reference([c], named_type(c), "") for c in header.others if c.is_named_as_id and c.has_repeats]
        actor = next((reference for reference in (*header.references, *loose) if is_actor(reference.type)), None)
        if actor is None or any(other.type == actor.type for other in parties):
            continue
        # All entries of a table name one time, or they would be read as different events.
        own_time = event_time(others)
        time = own_time or node_time(header, header.others) or event_time(header.others)
        taken = [*actor.columns, time] if time and not own_time else actor.columns
        for item in (other for other in parties if other is not party):
            details, _ = edge_details(quantities, item.columns, is_bare=False)
            details |= outcome_filter(others, by_actor=False).keys
            keys = {
                "join": join_to(header, one, party, taken),
                "source": actor.key,
                "target": item.key,
                "source_type": actor.type,
                "target_type": item.type,
                **details,
                "time": time and time.name,
            }
            why = f"Each {quote(item.type)} is also joined to the {quote(actor.type)} of its {quote(header.type)}."
            doubt = doubt_about(time) if time else None
            entries.append(one.table.entry(keys, [why, doubt] if doubt else [why]))
    return entries
