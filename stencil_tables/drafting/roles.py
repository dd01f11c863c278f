"""The entry for a table of things: which columns are its name, its links and its features."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

from stencil_core.errors import listing, quote
from stencil_tables.columns import matches
from stencil_tables.drafting.blanks import blank_plain_placeholders
from stencil_tables.drafting.ends import is_category, restating, shared_type, with_shared_types
from stencil_tables.drafting.keys import Keyed, Reference, written
from stencil_tables.drafting.noise import gives_away, is_number_label, is_readable, why_noise
from stencil_tables.drafting.profiles import Profile, words_of
from stencil_tables.drafting.second_keys import label_of_rows
from stencil_tables.drafting.shapes import (
    FEW_VALUES,
    are_synonyms,
    holds_amounts,
    is_flag,
    looks_like_codes,
)
from stencil_tables.drafting.tables import Entry
from stencil_tables.drafting.things import names_things
from stencil_tables.drafting.times import doubt_about, doubt_about_beginning, is_time, node_time, parent_time
from stencil_tables.drafting.words import (
    ACTORS,
    BODIES,
    EVENTS,
    LATER_TIMES,
    MONEY_WORDS,
    PAIRED_ROLES,
    TAG_WORDS,
    TIME_WORDS,
    WEIGHT_WORDS,
)

_MOST_CATEGORIES, _MOST_DISTINCT = 50, 0.75
_SENTENCE = r"(\S+ ){4}"
_PEOPLE = ACTORS | {"author", "person", "employee", "worker", "contact"}


LeftOut: TypeAlias = defaultdict[str, list[Any]]
"""The names of columns, by the reason."""


def node_entry(one: Keyed, *, links_from: str, keyed: Sequence[Keyed] = ()) -> Entry:
    """`links_from` says which columns besides references become links: `none`, those with `many` values, or `any`.

    Rows with no time of their own may take that of a parent among the `keyed`.
    """
    label = one.table.label
    guarded = label_of_rows(one, keyed)
    name = name_columns(one)
    left_out: LeftOut = defaultdict(list)
    references = _usable_references(one, guarded, left_out)
    usable = _usable_columns(one, guarded, name, links_from, left_out)

    linked = [] if links_from == "none" else [c for c in usable if _is_link(c, usable, has_keys=links_from == "many")]
    if links_from == "any" and not (linked or references):
        repeating = [c for c in usable if c.kind in ("category", "list") and c.has_repeats]
        linked = [column for column in repeating if not is_flag(column)] or repeating
    categories = [c for c in usable if c not in linked and c.kind == "category" and c.has_repeats]
    linked += [column for column in categories if any(shared_type(column, link) for link in linked)]
    linked_ids = [c for c in (*linked, *(r.columns[0] for r in references)) if c.is_named_as_id]
    restated = [column for column in linked if any(_is_name_of(column, key) for key in linked_ids)]
    restated += restating([c for c in linked if c not in restated], [r.columns[0] for r in references] + one.restated)
    left_out["it only names what an id already links to"] += [column.name for column in restated]
    linked = [column for column in linked if column not in restated]
    few = [c for c in linked if c.is_named_as_id and is_category(c) and one.table.sample.is_whole]
    if references or len(few) < len(linked):
        linked = [column for column in linked if column not in few]
    lone = [c for c in usable if c not in linked and c.kind == "category" and not c.has_repeats]
    left_out["hardly a value of it repeats"] += [column.name for column in lone]
    left_out["it holds bytes or documents"] += one.table.sample.binary
    features = [column for column in usable if column not in linked + lone + restated]
    if len(name) == 1 and name[0].kind == "text" and one.type not in _PEOPLE and not features:
        features += [column for column in name if not (guarded and gives_away(column, guarded))]
    references += _own_types(linked, one.type)
    time_keys, time_reasons = _time_keys(one, usable, references, keyed)
    for column in (column for column in linked if not column.is_named_as_id):
        blank_plain_placeholders(one.table, column)
    codes = [
        c.name for c in linked if c.holds_integers and c.kind != "list" and not (c.is_named_as_id or c.is_named_as_code)
    ]

    keys = {
        "type": one.type,
        "id": written(one.key),
        "alias": one.alias and one.alias.name,
        "name": written(name),
        **time_keys,
        "links": _links(one.type, references),
        "features": list(map(_feature, features)),
        "attributes": [as_attribute(column) for column in features if _is_filtered_by(column)],
        "label": label and ({label.name: "number"} if is_number_label(label) else label.name),
        "split": splits([*(r.columns[0] for r in references), *features, *filter(None, [label])]),
    }
    comments = [
        f"Each row is one {quote(one.type)}."
        if one.key
        else f"Unsure: no column is an id, so each {quote(one.type)} is its row's number.",
        *time_reasons,
        *([_dating_advice(label.name, time_keys["time"])] if label and time_keys else []),
        *(f"{listing([c.name for c in r.columns])} links to {quote(r.type)}, {r.why}." for r in references),
        *(f"Unsure of {quote(name)}: its numbers look like ids. If not, make it a feature." for name in codes),
        *one.table.comments,
        *filter(None, map(doubt_about, features)),
        *left_out_comments(left_out),
    ]
    return one.table.entry(keys, comments)


def _is_name_of(column: Profile, key: Profile) -> bool:
    """As `author_name` is of `author_id`. As a second link, it would make each author two nodes."""
    return not column.is_named_as_id and column.noun == key.noun


def _own_types(linked: list[Profile], own_type: str) -> list[Reference]:
    # `column_2` and `column_3`, of a file with no header, are not alike as `actor_2` and `actor_3` are.
    types = {column: column.name if column.noun in ("", "column") else column.noun for column in linked}
    # The codes of diagnoses are not those of drugs.
    types = {column: f"{own_type}_code" if kind == "code" else kind for column, kind in types.items()}
    types = with_shared_types(types)
    return [Reference([c], types[c], "a type of its own, since rows share its values") for c in linked]


def _dating_advice(label: str, time: str) -> str:
    return f"If {quote(label)} became known later, and is to be predicted in advance, add label_time: {time}"


def left_out_comments(left_out: LeftOut) -> list[str]:
    return [f"Left out, since {why}: {', '.join(map(quote, names))}." for why, names in left_out.items() if names]


def _usable_references(one: Keyed, label: Profile | None, left_out: LeftOut) -> list[Reference]:
    references = []
    for reference in one.references:
        if label and len(reference.columns) == 1 and gives_away(reference.columns[0], label):
            left_out[f"it gives the label {quote(label.name)} away"].append(reference.key)
        else:
            references.append(reference)
    return references


def _usable_columns(
    one: Keyed, label: Profile | None, name: list[Profile], links_from: str, left_out: LeftOut
) -> list[Profile]:
    usable = []
    for column in one.others:
        if column in name or column is one.alias:
            continue
        is_shared_id = column.is_named_as_id and column.has_repeats and len(column.distinct) > 1
        is_link = links_from != "none" and (is_shared_id or names_things(column))
        noise = None if is_link else why_noise(column)
        if label and gives_away(column, label):
            left_out[f"it gives the label {quote(label.name)} away"].append(column.name)
        elif noise:
            left_out[f"it is {noise}"].append(column.name)
        else:
            usable.append(column)
    return usable


def _time_keys(
    one: Keyed, columns: list[Profile], references: list[Reference], keyed: Sequence[Keyed]
) -> tuple[dict[str, Any], list[str]]:
    """When each node came to exist, with the reason."""
    if time := node_time(one, columns):
        reasons = [f"{quote(time.name)} is when each was created.", doubt_about_beginning(one, time, columns)]
        return {"time": time.name}, list(filter(None, reasons))
    # A line is a part of its order, but a customer is older than a last order.
    is_event = bool(EVENTS & set(one.type.split("_")))
    wholes = [reference for reference in references if is_event or one.type.startswith(f"{reference.type}_")]
    if parent := parent_time(one, wholes, keyed):
        return {"join": parent.join, "time": parent.column.name}, [parent.reason]
    dates = [c.name for c in columns if (c.kind == "date" or is_time(c)) and not c.words & LATER_TIMES]
    if dates and references and not name_columns(one):
        return {}, [f"Unsure: its rows have no time. If {quote(dates[0])} is when each happened, add time: {dates[0]}"]
    return {}, []


def name_columns(one: Keyed) -> list[Profile]:
    may_key_be_name = len(one.key) == 1 and not one.key[0].is_named_as_id
    candidates = [*one.others, *one.key] if may_key_be_name else one.others
    columns = [c for c in candidates if c.kind in ("category", "text")]
    first = [c for c in columns if c.is_first_name]
    last = [c for c in columns if c.is_last_name]
    if first and last:
        return list(dict.fromkeys([first[0], last[0]]))  # one column may be `Last name, First name`

    def is_title(column: Profile) -> bool:
        if one.type in _PEOPLE and column.last_word == "title":  # their job's
            return False
        rest = column.noun.removeprefix(one.type).strip("_")
        return (column.last_word in ("name", "title") and rest in ("", "title", "full", "display", "long")) or (
            not column.has_repeats and (column.last_word == "title" or column.noun in ("label", "username", one.type))
        )

    titles = [column for column in columns if is_title(column)]
    titles = titles or [
        c for c in columns if one.type in _PEOPLE and c.noun in _PEOPLE and c.could_be_id and c not in one.key
    ]
    if not titles and len(one.table.columns) == 2 and len(one.key) == 1:
        titles = [
            column for column in columns if column not in one.key and not column.has_repeats and not why_noise(column)
        ]
    return sorted(titles, key=lambda column: column in one.key)[:1] or one.fallback_name


def splits(columns: list[Profile]) -> dict[str, str]:
    return {column.name: column.split for column in columns if column.split}


def _is_link(column: Profile, others: list[Profile], *, has_keys: bool) -> bool:
    """Links name things of which there are many; a few values make a category."""
    if column.kind in ("vector", "date") or column.last_word in TIME_WORDS or holds_amounts(column):
        return False
    if column.is_named_as_id:
        return column.has_repeats
    if names_things(column):
        return True
    if column.kind == "list":
        return not TAG_WORDS & set(column.noun.split("_")) and not _holds_sentences(column)
    if column.is_named_as_code and _has_description(column, others):
        return True
    if column.kind == "number":
        return looks_like_codes(column) and not column.words & (WEIGHT_WORDS | MONEY_WORDS)
    is_numbered = sum(other.noun == column.noun for other in others) > 1
    most = _MOST_CATEGORIES if has_keys else min(_MOST_CATEGORIES, max(5, column.rows / 10))
    is_many = most < len(column.distinct) <= _MOST_DISTINCT * column.count and column.is_spread
    is_named = column.last_word == "name" and column.has_repeats and (len(column.distinct) > FEW_VALUES or not has_keys)
    is_party = column.noun in PAIRED_ROLES | BODIES or column.last_word == "by"  # as in `Reported By`
    is_role = is_party and column.has_repeats and len(column.distinct) > FEW_VALUES
    return column.kind == "category" and (is_many or is_numbered or is_named or is_role)


def _holds_sentences(column: Profile) -> bool:
    """As a recipe's steps are."""
    return len(column.distinct) > _MOST_DISTINCT * column.count and matches(column.distinct, _SENTENCE).mean() > 0.5


def _has_description(code: Profile, others: list[Profile]) -> bool:
    """A code that comes with its meaning, as a diagnosis does, stands for a table that was joined in."""
    words = [column for column in others if column is not code and column.kind in ("category", "text")]
    return len(code.distinct) > FEW_VALUES and any(are_synonyms(code, column) for column in words)


def _feature(column: Profile) -> Any:
    if not is_readable(column) or column.is_named_as_id:
        return {column.name: "category"}
    return {column.name: column.kind} if column.kind in ("text", "date") else column.name


def _is_filtered_by(column: Profile) -> bool:
    """Never a link, since a copy of it would outlive the node that it names."""
    return column.kind in ("number", "date", "category", "list") and not column.is_named_as_id


def as_attribute(column: Profile) -> Any:
    return column.name if is_readable(column) else {column.name: "text"}


def _links(own_type: str, references: list[Reference]) -> dict[str, Any]:
    """A relation gets a name where its type alone would not tell it from another."""

    def role(reference: Reference) -> str:
        return "_".join(word for word in words_of(reference.columns[0].name) if word != "id") or reference.type

    groups: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for reference in references:
        roles = {role(other) for other in references if other.type == reference.type}
        is_named = len(roles) > 1 or reference.type == own_type
        groups[role(reference) if is_named else reference.type, reference.type].append(reference.key)
    links: dict[str, Any] = {}
    for (name, kind), keys in groups.items():
        columns = keys[0] if len(keys) == 1 else keys
        links[f"{name}_{kind}" if name in links else name] = (
            columns if name == kind and name not in links else {"type": kind, "columns": columns}
        )
    return links
