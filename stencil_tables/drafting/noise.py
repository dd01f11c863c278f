"""The columns that would make nodes alike for no good reason, or for too good a one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from stencil_tables.cells.numbers import read_numbers, share_of_numbers
from stencil_tables.cells.times import share_of_dates
from stencil_tables.columns import flags, matches
from stencil_tables.drafting.profiles import Profile
from stencil_tables.drafting.shapes import is_frame_index, is_mostly
from stencil_tables.drafting.words import (
    A_CONTACT,
    AN_ID,
    BOOKKEEPING,
    GENERAL_WORDS,
    NOISE,
    PAIRED_ROLES,
    PRIVATE,
    WEIGHT_WORDS,
)
from stencil_tables.errors import TableError

EMAIL, URL = r"^\S+@\S+\.\w+$", r"^(?i:https?://|www\.)\S+$"
_FORMS = {
    A_CONTACT: EMAIL + r"|^\+\d[\d ().-]{7,}$|^(\(\d{3}\) ?|\d{3}[ -])\d{3}[ -]\d{4}$",
    AN_ID: URL + r"|^[0-9a-fA-F-]{32,}$",
    "a time of day, or a duration": r"^\+?\d+:\d\d(:\d\d)?(\.\d+)?$",
}
_MOSTLY, _RARELY, _NEARLY_ALWAYS, _FEW_MISSES = 0.8, 0.05, 0.98, 0.1
_VALUES_A_CLASS, _LARGE_GROUP, _MOST_CLASSES, _FEWEST_ROWS = 1.5, 20, 20, 4


def why_noise(column: Profile) -> str | None:
    # The last word says what a column is, unless it is a general one: `email_subject` is a subject.
    telling = column.words - {"id", "key"} if column.last_word in GENERAL_WORDS else set()
    if column.last_word == "name":  # the name of a token or of a ref is no secret and no id
        telling -= {"token", "ref"}
    if column.kind == "date":  # a `Ship Date` is no part of an address
        telling &= NOISE[BOOKKEEPING] | NOISE[PRIVATE]
    for reason, words in NOISE.items():
        if {column.last_word, *telling} & words and not (_is_measure(column) or _is_party(column)):
            return reason
    if is_frame_index(column):
        return BOOKKEEPING
    if column.is_first_name or column.is_last_name:
        return "a person's name"
    is_decimal = is_mostly(column, r"^[+-]?\d+\.\d+$")  # a longitude with its sign is no phone number
    for reason, pattern in _FORMS.items():
        if not is_decimal and matches(column.values[:1000], pattern).mean() >= _MOSTLY:
            return reason
    if len(column.distinct) < 2:
        return "the same in every row"
    return "nearly always empty" if column.column.filled.mean() < _RARELY else None


def _is_measure(column: Profile) -> bool:
    """Such as `body_mass_index`, a song's `key`, a `rating_number`, or the cost of `shipping`."""
    is_amount = len(column.numbers) > 0 and (bool(column.words & WEIGHT_WORDS) or column.last_word == "shipping")
    is_index = column.last_word == "index" and len(column.words) > 1 and column.noun != "index_level"
    return is_index or ((is_amount or column.words == {"key"}) and not column.is_named_as_id)


def _is_party(column: Profile) -> bool:
    """A sender's address that comes again and again is who sent it."""
    return column.last_word == "address" and bool(column.words & PAIRED_ROLES) and column.has_repeats


def is_readable(column: Profile) -> bool:
    """Whether all that was sampled is of the column's kind."""
    shares = {"number": share_of_numbers, "date": share_of_dates}
    return column.kind not in shares or shares[column.kind](column.column) == 1


def is_number_label(label: Profile) -> bool:
    return label.kind == "number" and len(label.distinct) > _MOST_CLASSES and not label.is_named_as_id


def gives_away(column: Profile, label: Profile) -> bool:
    """Whether the column is the label in another form. One that only foretells it well, as a director may, is not."""
    if _is_filled_by_class(column, label):
        return True
    both = column.column.filled & label.column.filled
    if both.sum() < _FEWEST_ROWS or column.column.holds_lists or label.column.holds_lists:
        return False
    values, labels = (one.column.where(both).text() for one in (column, label))
    classes = pc.dictionary_encode(labels).indices.to_numpy()
    if not classes.any():
        return False
    if column.kind == "number" and _is_ordered_alike(column, label, both, classes):
        return True
    if not is_number_label(label) and _is_written_in(labels, values):
        return True
    groups = pc.dictionary_encode(values).indices.to_numpy()
    counts = sparse.coo_array((np.ones(len(groups)), (groups, classes))).tocsr()
    is_coarse = counts.shape[0] <= _VALUES_A_CLASS * counts.shape[1] or len(groups) >= _LARGE_GROUP * counts.shape[0]
    # Any column is nearly always right about a rare class, by never naming it.
    misses, others = len(groups) - counts.max(axis=1).sum(), len(groups) - counts.sum(axis=0).max()
    is_pure = misses <= min((1 - _NEARLY_ALWAYS) * len(groups), _FEW_MISSES * others)
    return bool(is_pure and is_coarse and len(groups) >= 1.5 * counts.shape[0])


def _is_filled_by_class(column: Profile, label: Profile) -> bool:
    """As `cancelled_on` is, just where `churned` is true."""
    if len(label.distinct) != 2 or label.kind == "list":
        return False
    known = label.column.filled
    is_first = flags(pc.equal(label.values, label.distinct[0]))
    agrees = column.column.filled[known] == is_first
    rarer = min(is_first.sum(), (~is_first).sum())
    return bool(rarer >= _FEWEST_ROWS and min(agrees.sum(), (~agrees).sum()) <= _FEW_MISSES * rarer)


def _is_ordered_alike(column: Profile, label: Profile, both: np.ndarray, classes: np.ndarray) -> bool:
    """A price in another currency, or a score of which the classes are bands."""
    try:
        numbers = read_numbers(column.column.where(both))
        if is_number_label(label):
            ranks = [np.searchsorted(np.sort(one), one) for one in (numbers, read_numbers(label.column.where(both)))]
            return bool(ranks[0].any() and ranks[1].any() and np.abs(np.corrcoef(ranks)).min() >= _NEARLY_ALWAYS)
    except TableError:
        return False
    ties = np.random.default_rng(0).random(len(numbers))
    changes = np.count_nonzero(np.diff(classes[np.lexsort((ties, numbers))]))
    return bool(changes <= classes.max() and len(classes) >= _LARGE_GROUP * (classes.max() + 1) / 2)


def _is_written_in(labels: pa.Array, values: pa.Array) -> bool:
    pairs = list(zip(*(pc.utf8_lower(one[:1000]).to_pylist() for one in (labels, values)), strict=True))
    return sum(len(label) > 2 and label in value for label, value in pairs) >= _NEARLY_ALWAYS * len(pairs)
