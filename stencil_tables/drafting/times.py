"""Which column says when a row happened or a thing came to exist, in its own table or in a parent's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stencil_core.errors import quote
from stencil_tables.cells.epochs import is_year_or_month
from stencil_tables.cells.times import read_times
from stencil_tables.columns import matches
from stencil_tables.drafting.keys import Keyed, Reference, written
from stencil_tables.drafting.noise import is_readable, why_noise
from stencil_tables.drafting.profiles import Profile, distinct_share, nouns_of
from stencil_tables.drafting.shapes import counts_since_1970, holds_compact_dates, is_settled_by
from stencil_tables.drafting.words import (
    BEGINNINGS,
    EVENTS,
    LATER_TIMES,
    MOMENT_WORDS,
    MONEY_WORDS,
    PERIOD_WORDS,
    TIME_WORDS,
    WEIGHT_WORDS,
    is_actor,
)
from stencil_tables.errors import TableError

# Seconds since 1970, or a spreadsheet's days since 1900.
_NUMBERED_TIME = r"^(\d{9,}|[34]\d{4})(\.\d+)?$"
_UNITS = {"s", "sec", "ms", "millis", "us", "ns", "unix", "epoch"}
_CALENDARS = {"ref", "reference", "fiscal", "financial", "calendar", "reporting"}
_JUDGED_ROWS = 2000
_NEARLY_ALL = 0.9


class ParentTime(NamedTuple):
    join: dict[str, Any]
    column: Profile
    reason: str


def event_time(columns: list[Profile]) -> Profile | None:
    """The fullest column of times."""
    times = [c for c in columns if is_time(c) and not c.words & {"update", "updated", "modified"}]
    return max(times, key=lambda column: column.count, default=None)


def event_period(columns: list[Profile], ends: list[Profile]) -> Profile | None:
    """A year or a month such as 202403, for rows with no finer time. A film's year is not when it was rated."""
    periods = [
        column
        for column in columns
        if column.words & PERIOD_WORDS
        and column.words <= PERIOD_WORDS | MOMENT_WORDS | _CALENDARS
        and len(column.distinct) > 1
        and len(column.numbers) == column.rows
        and is_year_or_month(column.numbers).all()
        and not any(is_settled_by(column, end) for end in ends)
    ]
    return max(periods, key=lambda column: len(column.distinct), default=None)


def node_time(one: Keyed, columns: list[Profile]) -> Profile | None:
    """Only a name can tell it from a birthday, a deadline or a last visit."""
    times = [c for c in columns if is_time(c) and not c.words & LATER_TIMES]
    named = [c for c in times if _is_plainly_named(c, one) or c.words & BEGINNINGS or _is_named_after(c, one)]
    return max(named, key=lambda column: (column.count, _is_plainly_named(column, one)), default=None)


def _is_named_after(time: Profile, one: Keyed) -> bool:
    """As `Ship Date` is after a shipment."""
    nouns = set(nouns_of(time.name)) - MOMENT_WORDS
    return len(nouns) == 1 and all(len(noun) > 3 and noun in one.type.lower() for noun in nouns)


def doubt_about_beginning(one: Keyed, time: Profile, columns: list[Profile]) -> str | None:
    """Nothing happens to a thing before it exists."""
    if _is_plainly_named(time, one) or "created" in time.words:
        return None
    dates = [c for c in columns if c is not time and c.kind == "date" and is_time(c) and not c.words & LATER_TIMES]
    earlier = next((c for c in dates if time.kind == "date" and c.count >= time.count and _precedes(c, time)), None)
    if earlier is None:
        return None
    return f"Unsure of the time {quote(time.name)}: {quote(earlier.name)} is earlier. If it is the beginning, use that."


def _precedes(first: Profile, second: Profile) -> bool:
    rows = first.column.rows
    judged = first.column.filled & second.column.filled & (rows <= rows[0] + _JUDGED_ROWS)
    try:
        firsts, seconds = (read_times(column.column.where(judged)) for column in (first, second))
    except TableError:
        return False
    return bool(np.count_nonzero(firsts < seconds) > _NEARLY_ALL * len(firsts))


def parent_time(one: Keyed, references: list[Reference], keyed: Sequence[Keyed]) -> ParentTime | None:
    """That of an occasion which the rows belong to, as lines do to an order and results to a race."""
    has_actor = any(is_actor(reference.type) for reference in references)
    for reference in references:
        parents = [other for other in keyed if other.type == reference.type and other.key and other is not one]
        if len(parents) != 1 or parents[0].table.parts or reference.columns[0].kind == "list":
            continue
        parent = parents[0]
        time = node_time(parent, parent.others)
        if time is None or is_actor(parent.type) or distinct_share(parent.key) < 1 or one.table.column(time.name):
            continue
        # A film's date is not when a user rated it, nor a product's when it was ordered.
        is_occasion = EVENTS & set(parent.type.split("_")) or (_is_plainly_named(time, parent) and not has_actor)
        if is_occasion:
            reason = f"Each row has the time of its {quote(parent.type)}, {quote(time.name)}."
            return ParentTime(join_to(parent, one, reference, [time]), time, reason)
    return None


def join_to(parent: Keyed, child: Keyed, reference: Reference, taken: list[Profile]) -> dict[str, Any]:
    """The child's `join`, which takes these columns of the parent."""
    place = {
        key: value for key, value in parent.table.layout.items() if key != "file" or child.table.layout["file"] != value
    }
    return place | {"by": reference.key, "id": written(parent.key), "take": [column.name for column in taken]}


def doubt_about(column: Profile) -> str | None:
    name = quote(column.name)
    if not is_readable(column):
        return f"Unsure of {name}: most of its values are {column.kind}s, but not all, so it is a category."
    if column.kind == "date":
        rows = column.column.rows
        try:
            read_times(column.column.where(rows <= rows[0] + _JUDGED_ROWS))
        except TableError as error:
            if "'zones" in str(error):
                return f"Unsure of {name}: its time zone could mean several. Set 'zones' to say which."
            return f"Unsure of {name}: its day and month could be swapped. Set 'dates' to say which."
    if column.kind == "number" and _may_be_serial_days(column):
        mend = "If so, give it the kind 'date', and set 'time_unit: days'."
        return f"Unsure of {name}: it is read as numbers, which may be a spreadsheet's dates. {mend}"
    return None


def _may_be_serial_days(column: Profile) -> bool:
    """Salaries are as large, so the name must tell of a time, or be a participle such as `released`."""
    is_named = column.words & (MOMENT_WORDS | LATER_TIMES) or column.last_word.endswith("ed")
    return bool(is_named and matches(column.values, r"^[2-5]\d{4}(\.\d+)?$").all())


def is_time(column: Profile) -> bool:
    is_numbered = column.last_word in TIME_WORDS and bool(matches(column.values, _NUMBERED_TIME).all())
    is_named_otherwise = column.is_named_as_id or column.is_named_as_code or column.words & (WEIGHT_WORDS | MONEY_WORDS)
    if not is_numbered and not is_named_otherwise:
        is_numbered = (counts_since_1970(column) or holds_compact_dates(column)) and not why_noise(column)
    return (column.kind == "date" or is_numbered) and len(column.distinct) > 1 and is_readable(column)


def _is_plainly_named(column: Profile, one: Keyed) -> bool:
    """As `date` is, or `invoice_date` in a table of invoices."""
    return set(nouns_of(column.name)) <= MOMENT_WORDS | _UNITS | set(one.type.lower().split("_"))
