"""What a row says of its pair: whether it is a link at all, and how strong a one."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from stencil_core.errors import listing, quote
from stencil_tables.columns import flags
from stencil_tables.drafting.noise import is_readable, why_noise
from stencil_tables.drafting.profiles import Profile, distinct_share, words_of
from stencil_tables.drafting.shapes import (
    flag_values,
    is_flag,
    is_position,
    is_rating_scale,
    is_row_number,
    is_settled_by,
    is_sign,
    tells_when,
)
from stencil_tables.drafting.words import (
    BAD_OUTCOMES,
    CURRENCIES,
    GOOD_OUTCOMES,
    MONEY_WORDS,
    QUANTITY_WORDS,
    RATING_WORDS,
    RETURNS,
    STATES,
    WEIGHT_WORDS,
)

_SMALL_COUNT = 100
_MANY_ZEROS = 0.1
_FEW_GAPS, _NEARLY_FULL, _HALF_FULL = 2, 0.9, 0.5
_FLAG_FILLERS = {"is", "was", "has", "did", "flag", "ind", "yn"}
_DESCRIBING = {"is", "has", "on", "in", "with", "for"}
_VAGUE_WEIGHTS = {"weight", "value", "strength"}
_PLACES = {"position", "pos", "rank", "order", "seq", "sequence", "slot", "page", "step", "weekday", "hour"}
_BY_RULE = {
    "latest": "A pair's latest rating counts.",
    "net": "A negative row, such as a return, is taken off its pair's sum.",
}


class Choice(NamedTuple):
    """Some keys of an edge entry, with the reasons."""

    keys: dict[str, Any]
    reasons: list[str]


def outcome_filter(columns: list[Profile], *, by_actor: bool) -> Choice:
    """A `where` that leaves out what was only shown, or was taken back.

    Args:
        columns: All that a row has besides its ends, its time and its relation.
        by_actor: Whether the rows say what people did.
    """
    columns = [column for column in columns if not is_row_number(column) and not column.is_named_as_id]
    # A rating of 1 or 0 is a weight, so that a later one can undo an earlier.
    marks = [c for c in columns if is_flag(c) and not (c.kind == "number" and _is_named_as_weight(c))]
    good = list(filter(is_outcome, marks))
    bad = [column for column in marks if _is_named_among(column, BAD_OUTCOMES) and flag_values(column, is_yes=True)]
    unnamed = [column for column in marks if column not in good + bad and _divides_rows(column)]
    where, reasons = {}, []
    for column in bad:
        if _is_full(column) and _divides_rows(column):
            where[column.name] = _condition(column, is_yes=False)
            reasons.append(f"Rows in which {quote(column.name)} is true are not links, and are left out.")
        else:
            reasons.append(f"Unsure of {quote(column.name)}: rows in which it is true are links, as the others are.")
    if good:
        where[good[0].name] = _condition(good[0], is_yes=True)
        reasons.append(f"Only rows in which {quote(good[0].name)} is true are links.")
        if len(good) > 1:
            reasons.append(f"Unsure: 'where' could ask for {listing([column.name for column in good[1:]])} instead.")
    elif by_actor and unnamed and not any(map(_is_named_as_weight, columns)):
        first = unnamed[0]
        if len(columns) == 1 and not first.words & _DESCRIBING:
            where[first.name] = _condition(first, is_yes=True)
            reasons.append(
                f"Unsure of {quote(first.name)}: it is all that a row says of its pair, so only rows in which it is "
                "true are links. If the others are too, remove 'where'."
            )
        else:
            reasons.append(
                f"Unsure of {listing([column.name for column in unnamed])}: every row is a link, whether that is "
                f"true or false. To keep only some, add where: {{{first.name}: true}}"
            )
    if by_actor:
        reasons += filter(None, map(_doubt_about_state, columns))
    return Choice({"where": where} if where else {}, reasons)


def _doubt_about_state(column: Profile) -> str | None:
    """A cancelled order shows a taste as well as a paid one does, or may not."""
    if column.last_word not in STATES or column.kind != "category":
        return None
    undone = [value for value in column.distinct.to_pylist() if value.lower() in BAD_OUTCOMES]
    if not undone:
        return None
    return (
        f"Unsure of {quote(column.name)}: rows in which it is {listing(undone)} are links, as the others are. "
        "To leave them out, add a 'where'."
    )


def is_outcome(column: Profile) -> bool:
    return is_flag(column) and _is_named_among(column, GOOD_OUTCOMES) and _divides_rows(column)


def _is_named_among(column: Profile, outcomes: frozenset[str]) -> bool:
    """As `is_clicked` is among the good ones, and neither `not_clicked` nor `first_click`."""
    words = column.words - _FLAG_FILLERS
    return bool(words) and words <= outcomes


def _divides_rows(flag: Profile) -> bool:
    """An empty cell may be the no."""
    has_no = bool(flag_values(flag, is_yes=False)) or not _is_full(flag)
    return has_no and bool(flag_values(flag, is_yes=True))


def _condition(flag: Profile, *, is_yes: bool) -> Any:
    values = flag_values(flag, is_yes=is_yes)
    if flag.kind == "number":
        return int(is_yes)
    return {"in": values} if any(value.lower() in ("y", "n") for value in values) else is_yes


def weight_of(columns: list[Profile], ends: list[Profile], *, is_bare: bool, by_actor: bool) -> Choice:
    """The weight among the columns, and the rule for a pair that has several.

    Args:
        columns: All that a row has besides its ends, its time and its relation.
        ends: The columns that name the pair.
        is_bare: Whether the table has just one more column, which is then the weight if it is an amount.
        by_actor: Whether the rows say what people did.
    """
    numbers = [c for c in columns if c.kind == "number" and not c.is_named_as_id and len(c.distinct) > 1]
    numbers = [column for column in numbers if not _is_about_one_end(column, numbers, ends)]
    named = list(filter(_is_named_as_weight, numbers))
    amounts = [column for column in numbers if column not in named and _may_be_amount(column, ends)]
    guessed = [c for c in amounts if is_bare or is_sign(c) or (by_actor and is_rating_scale(c))]
    refunds = [c for c in numbers if by_actor and c.last_word in MONEY_WORDS and 0 < _negative_share(c) < 0.5]
    weight = next((c for c in [*named, *refunds, *guessed] if is_readable(c) and _is_usable(c)), None)
    if weight is None:
        return Choice({}, [_why_no_weight(column) for column in named])

    keys: dict[str, Any] = {"weight": weight.name}
    name = quote(weight.name)
    if weight.holds_integers and weight.numbers.max(initial=0) > _SMALL_COUNT:
        keys["damp"] = "log1p"
        reasons = [f"{name} is the weight, damped so that the largest do not dominate."]
    else:
        reasons = [f"{name} is the weight."]
    rule = _rule_for_repeats(weight, by_actor=by_actor)
    if rule:
        keys["repeats"] = rule
        reasons.append(_BY_RULE[rule])
    if weight.numbers.min(initial=1) <= 0:
        reasons.append("A pair whose weight ends at 0 or less is no link." if rule else "Rows of 0 are left out.")
    if weight in named and weight.last_word in _VAGUE_WEIGHTS and len(weight.words) > 1 and not rule:
        reasons.append(f"Unsure of {name}: only its name makes it the weight. More of it must mean a stronger link.")
    if (share := _zero_share(weight)) >= _MANY_ZEROS and not (is_flag(weight) or is_sign(weight)):
        reasons.append(f"Unsure of {name}: it is 0 in {share:.0%} of the rows. If those are links, remove 'weight'.")
    if gaps := weight.rows - weight.count:
        reasons.append(f"Rows with no {name} are left out: {gaps:,} of the {weight.rows:,} that were looked at.")
    is_guessed = not weight.words & RATING_WORDS and not is_sign(weight)
    if rule == "latest" and is_guessed and (weight not in named or distinct_share(ends) < 1):
        reasons.append(
            f"Unsure of {name}: its values look like ratings. If they are to be summed, remove 'repeats'; if more of "
            "it is no stronger link, remove 'weight' too."
        )
    return Choice(keys, reasons)


def _is_named_as_weight(column: Profile) -> bool:
    if column.last_word in CURRENCIES:  # as in `value_usd`
        return any(word in WEIGHT_WORDS for word in words_of(column.name)[-2:])
    return column.last_word in WEIGHT_WORDS or (bool(column.words & QUANTITY_WORDS) and not column.words & MONEY_WORDS)


def _may_be_amount(column: Profile, ends: list[Profile]) -> bool:
    """By its values, where its name does not say."""
    if is_row_number(column) or tells_when(column) or is_flag(column) or column.last_word in STATES | _PLACES:
        return False
    return not (why_noise(column) or is_position(column, ends[0]))


def _is_about_one_end(column: Profile, numbers: list[Profile], ends: list[Profile]) -> bool:
    """As `home_score` is beside `away_score`, or a user's `age` or `credit_score`."""
    if column.words <= WEIGHT_WORDS | QUANTITY_WORDS | MONEY_WORDS:
        return False
    qualifiers = column.words - {column.last_word}
    has_twin = any(other is not column and other.last_word == column.last_word for other in numbers)
    if has_twin and any(qualifiers & end.words for end in ends):
        return True
    return any(2 * len(end.distinct) <= end.count and is_settled_by(column, end) for end in ends)


def _is_full(column: Profile) -> bool:
    return column.rows - column.count <= _FEW_GAPS or column.count >= _NEARLY_FULL * column.rows


def _is_usable(weight: Profile) -> bool:
    """A row with no weight is lost, which is worse than no weights, unless dislikes would then be links."""
    has_dislikes = weight.numbers.min(initial=1) <= 0
    return _is_full(weight) or (has_dislikes and weight.count >= _HALF_FULL * weight.rows)


def _why_no_weight(column: Profile) -> str:
    name = quote(column.name)
    if not is_readable(column):
        return f"Unsure of {name}: it is not the weight, since many of its values are not numbers."
    return (
        f"Unsure of {name}: it is not the weight, since {column.rows - column.count:,} rows lack it and would be lost."
    )


def _zero_share(column: Profile) -> float:
    return np.count_nonzero(column.numbers == 0) / max(1, column.count)


def _negative_share(column: Profile) -> float:
    return np.count_nonzero(column.numbers < 0) / max(1, column.count)


def _rule_for_repeats(weight: Profile, *, by_actor: bool) -> str | None:
    """None for a plain sum. A quantity is netted though the sample has no return, since later rows may."""
    if weight.words & QUANTITY_WORDS:
        return "net"
    if weight.last_word == "score" and not by_actor:
        return "net" if _negative_share(weight) else None
    if weight.last_word in RATING_WORDS or (weight.words & RATING_WORDS and weight.last_word in _VAGUE_WEIGHTS):
        return "latest"
    is_summed = weight.last_word in (WEIGHT_WORDS | MONEY_WORDS) - _VAGUE_WEIGHTS
    if not is_summed and (is_sign(weight) or (by_actor and is_rating_scale(weight))):
        return "latest"
    return "net" if _negative_share(weight) else None


def only_marks_returns(relation: Profile, weight: Profile) -> bool:
    """Whether its values just tell the negative rows from the others. As relations, they could not be netted."""
    is_negative = weight.numbers < 0
    if not is_negative.any():
        return False
    kinds = relation.column.text().filter(weight.column.filled)
    return not flags(pc.is_in(kinds.filter(is_negative), kinds.filter(~is_negative))).any()


def doubts_about_returns(relation: Profile) -> list[str]:
    return [
        f"Unsure of {quote(value)}: it is a relation of its own, and undoes no sale. A negative weight would."
        for value in relation.distinct.to_pylist()
        if value.lower() in RETURNS
    ]
