"""Tells things from events. An order's line or a race's result joins things, so it gives edges and is no node."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from stencil_core.errors import listing, quote
from stencil_tables.cells.numbers import read_numbers
from stencil_tables.drafting.keys import Keyed, Reference, written
from stencil_tables.drafting.noise import is_readable, why_noise
from stencil_tables.drafting.profiles import Profile, distinct_share, nouns_of
from stencil_tables.drafting.roles import LeftOut, as_attribute, left_out_comments, name_columns, splits
from stencil_tables.drafting.tables import Entry
from stencil_tables.drafting.times import doubt_about, event_time, join_to, node_time, parent_time
from stencil_tables.drafting.words import END_WORDS, EVENTS, STATES, TIME_WORDS, WEIGHT_WORDS, is_actor
from stencil_tables.errors import TableError

_MOST_PARTIES = 4
_FEW_COLUMNS = 1
_SMALL_COUNT = 100
_SOME_REPEATS = 0.99
_TRIPLE_WORDS = {"head", "tail", "subject", "object"}
_LAST_END = {"tail", "object", "target", "dst", "to"}


def parties_of(one: Keyed, keyed: list[Keyed], target: str | None) -> list[Reference]:
    """What each row joins, if the rows are events; and otherwise nothing."""
    is_referred = any(r.type == one.type for other in keyed if other is not one for r in other.references)
    if one.table.label or (one.key and (is_referred or one.type == target)):
        return []
    parties = [*one.references]
    if one.ends and (len(parties) < 2 or all(end.is_named_as_id for end in one.ends)):
        listed = {other.type for other in keyed if other.key and not other.ends}
        parties += [_end(end, listed) for end in one.ends if not any(end in party.columns for party in parties)]
    elif not one.ends:
        loose = [c for c in one.others if c.is_named_as_id and c.has_repeats and c.noun]
        parties += [Reference([column], column.noun, "a type of its own") for column in loose]
        if not _is_event(one, parties):
            return []
    parties.sort(
        key=lambda party: (bool(party.columns[0].words & _LAST_END), one.table.columns.index(party.columns[0]))
    )
    taking_part = [party for party in parties if not _is_state(party.type)]
    parties = taking_part if len(taking_part) > 1 else parties
    largest = sorted(parties, key=lambda party: -len(party.columns[0].distinct))[:_MOST_PARTIES]
    return [party for party in parties if party in largest] if len(parties) > 1 else []


def _end(column: Profile, listed: set[str]) -> Reference:
    noun = "_".join(word for word in column.noun.split("_") if word not in END_WORDS | _TRIPLE_WORDS)
    unnamed = next(iter(listed)) if len(listed) == 1 else "entity" if column.words & _TRIPLE_WORDS else "node"
    return Reference([column], noun or unnamed, "by its name")


def _is_event(one: Keyed, parties: list[Reference]) -> bool:
    if len(parties) < 2 or name_columns(one) or any(party.type == one.type for party in parties):
        return False
    others = [column for column in one.others if not any(column in party.columns for party in parties)]
    if any(column.last_word in WEIGHT_WORDS for column in others) and any(is_actor(party.type) for party in parties):
        return True
    is_named_so = EVENTS & set(one.table.nouns) or any(one.type.startswith(party.type) for party in parties)
    is_dated = any(column.kind == "date" for column in others)
    return bool(
        is_named_so or (not any(c.kind == "text" for c in others) and (is_dated or len(others) <= _FEW_COLUMNS))
    )


def edge_entries(one: Keyed, parties: list[Reference], keyed: list[Keyed]) -> list[Entry]:
    """One for each pair of parties. The first also says what holds for the whole table."""
    others = [c for c in one.others if not any(c in party.columns for party in parties)]
    parent = None if event_time(others) else parent_time(one, parties, keyed)
    entries = []
    for pair in combinations(parties, 2):
        source, target = sorted(pair, key=lambda party: not is_actor(party.type))
        ends = [*source.columns, *target.columns]
        keys = {"source": source.key, "target": target.key}
        if source.type != source.key:
            keys["source_type"] = source.type
        if target.type != target.key:
            keys["target_type"] = target.type
        details, reasons = edge_details(others, ends, is_bare=len(one.table.columns) == 3)
        if parent:
            details |= {"join": parent.join, "time": parent.column.name}
            reasons += filter(None, [parent.reason, doubt_about(parent.column)])
        opening = f"Each row joins {_described(source)} to {_described(target)}."
        if one.key and not one.ends:
            opening += " It is an event, so it gives edges and is no node."
        entries.append(one.table.entry(keys | details | {"split": splits(ends)}, [opening, *reasons]))
    entries += _through_headers(one, parties, others, keyed)

    first = entries[0]
    key = _event_key(one, parties)
    # A status is what an event has, though it has a table of its own.
    states = [r.columns[0] for r in one.references if r not in parties and _is_state(r.type) and len(r.columns) == 1]
    keep_other_columns(first, [column for column in others if column not in key], states)
    is_pair = all(any(column in party.columns for party in parties) for column in key)
    if key and (not is_pair or "time" in first.keys or "attributes" in first.keys):
        first.keys["id"] = written(key)
        first.comments.append(f"An update knows a row by {listing([column.name for column in key])}.")
    first.comments.extend(one.table.comments)
    return entries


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
        if column.is_named_as_id and _is_state(column.noun):
            states = [*states, column]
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


def edge_details(others: list[Profile], ends: list[Profile], *, is_bare: bool) -> tuple[dict[str, Any], list[str]]:
    """An edge's relation, weight and time, with the reasons. In a bare table, any one number is the weight."""
    keys: dict[str, Any] = {}
    reasons = []
    if relation := next((column for column in others if column.names_relations), None):
        keys["relation"] = {"column": relation.name}
        reasons.append(f"Each value of {quote(relation.name)} is a relation of its own.")
    if verdict := next((c for c in others if c.is_yes_or_no and c.last_word in WEIGHT_WORDS), None):
        keys["where"] = {verdict.name: True}
        reasons.append(f"Rows in which {quote(verdict.name)} is false are dislikes, and are left out.")
    time = event_time(others)
    numbers = [c for c in others if c.kind == "number" and c not in (time, relation) and not c.is_named_as_id]
    named = [c for c in numbers if c.last_word in WEIGHT_WORDS or (is_bare and c.last_word not in TIME_WORDS)]
    if weight := next((c for c in named if c.count == c.rows and len(c.distinct) > 1 and is_readable(c)), None):
        values = _numbers(weight)
        keys["weight"] = weight.name
        if weight.holds_integers and values.max() > _SMALL_COUNT:
            keys["damp"] = "log1p"
            reasons.append(f"{quote(weight.name)} is the weight, damped so that the largest do not rule.")
        else:
            reasons.append(f"{quote(weight.name)} is the weight.")
        if values.min() <= 0:
            reasons.append("Rows of 0 or less are taken for dislikes, and are left out.")
    elif distinct_share([*ends, *filter(None, [relation])]) < _SOME_REPEATS:
        keys |= {"count_repeats": True, "damp": "log1p"}
        reasons.append("A pair that occurs more often weighs more, damped so that the commonest do not rule.")
    if time:
        keys["time"] = time.name
        reasons += filter(None, [f"{quote(time.name)} is when it happened.", doubt_about(time)])
    return keys, reasons


def _numbers(column: Profile) -> np.ndarray:
    try:
        return np.nan_to_num(read_numbers(column.column), nan=1)
    except TableError:  # reading the table will ask which mark is the decimal one
        return np.ones(1)


def _through_headers(one: Keyed, parties: list[Reference], others: list[Profile], keyed: list[Keyed]) -> list[Entry]:
    """An invoice's line names a track and the invoice, which names the customer. What matters is who bought what."""
    entries = []
    quantities = [column for column in others if column.last_word in ("quantity", "qty")]
    for party in parties:
        header = next((other for other in keyed if other.type == party.type and other.references), None)
        if header is None or not EVENTS & set(header.type.split("_")):
            continue
        actor = next((reference for reference in header.references if is_actor(reference.type)), None)
        if actor is None or any(other.type == actor.type for other in parties):
            continue
        # All entries of a table name one time, or they would be read as different events.
        own_time = event_time(others)
        time = own_time or node_time(header, header.others) or event_time(header.others)
        taken = [*actor.columns, time] if time and not own_time else actor.columns
        for item in (other for other in parties if other is not party):
            details, _ = edge_details(quantities, item.columns, is_bare=False)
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
