"""Words for nothing. Some are never anything else; others are words too, where their column has words like them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stencil_tables.columns import TEXT, Column, flags, matches

DATABASE_NULL = r"\N"

# What a spreadsheet shows for a formula that failed, in English and then in some other languages.
_FAILURES = (
    *("#N/A", "#NULL!", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NAME?", "#SPILL!", "#CALC!", "#ERROR!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!", "#NOM?", "#N/D", "#¡VALOR!", "#¡DIV/0!", "#VALOR!"),
)
_MARKERS = (
    *_FAILURES,
    *(DATABASE_NULL, "N/A", "n/a", "<NA>", "NaT", "0000-00-00", "0000-00-00 00:00:00"),
    *(
        f"{left}{word}{right}"
        for word in ("null", "NULL", "Null", "nil", "none", "blank")
        for left, right in ("()", "[]", "<>")
    ),
)
_WORDS = ("NULL", "null", "Null", "NaN", "nan", "None", "none", "NA", "nil", "undefined", "-", "--", "?", ".")
_NO_NUMBERS = (
    *(f"{sign}{word}" for sign in ("", "+", "-") for word in ("inf", "infinity", "∞", "nan")),
    *("n.a.", "n.a", "n/d", "n.d.", "k.a.", "unknown", "missing", "tbd", "tba", "tbc", "not available", "error"),
    *("\u2013", "\u2014", "---", "..", "...", "??", "???", "err:502"),
    *("#" * width for width in range(2, 21)),  # a cell that was too narrow for its number
)
# These two are lists, since making an array imports pandas, if that is installed.
_AMONG_NUMBERS = sorted({word.lower() for word in (*_MARKERS, *_WORDS, *_NO_NUMBERS)})
_SUSPECTS = [*_MARKERS, *_WORDS]
# By the letter case of a word for nothing, the values beside which it is an ordinary word.
_ALIKE = {"[a-z]+": r"^\p{Ll}+$", "[A-Z]+": r"^\p{Lu}+$", "[A-Z][a-z]+": r"^\p{Lu}\p{Ll}+$", r"\W+": r"^[\pP\pS]+$"}
_LONGEST_CODE = 3
_JUDGED = 300


def gaps_in(column: Column, ids: pa.Array | None = None) -> NDArray[np.bool_]:
    """Where a column of names, categories or links says that there is nothing. What `ids` lists is something."""
    if column.values.type != TEXT or column.missing is not None:
        return np.zeros(len(column.rows), dtype=bool)
    if column.findings is not None and column.findings.gap_words is None:
        column.findings.gap_words = _ordinary_words(column)
    is_suspect = flags(pc.is_in(column.values, pa.array(_SUSPECTS, TEXT)))
    if not is_suspect.any():
        return is_suspect
    suspects = column.values.filter(is_suspect).unique()
    others = column.values.filter(~is_suspect).drop_null().unique()
    if ids is not None:
        suspects = suspects.filter(pc.invert(pc.is_in(suspects, ids)))
    gaps = [word for word in suspects.to_pylist() if _is_gap(word, others, column)]
    return flags(pc.is_in(column.values, pa.array(gaps, TEXT)))


def _is_gap(word: str, others: pa.Array, column: Column) -> bool:
    if word in _MARKERS:
        return True
    stored = column.stored_rules.gap_words or {}
    if word in stored:
        return stored[word]
    is_gap = not _is_value(word, others)
    if column.findings is not None and column.findings.gap_words is not None:
        column.findings.gap_words[word] = is_gap
    return is_gap


def _ordinary_words(column: Column) -> dict[str, bool]:
    """Those that would be values beside the column's first cells, since a later row may be the first to have one."""
    first = column.values[:_JUDGED].drop_null().unique()
    others = first.filter(pc.invert(pc.is_in(first, pa.array(_SUSPECTS, TEXT))))
    if matches(others, r"\d").all() and not _is_mixed(others):  # no word is like an id or a number
        return {}
    return {word: False for word in _WORDS if _is_value(word, others)}


def without_gap_words(column: Column) -> pa.Array:
    """The text of a column of numbers or dates, among which no such word can be a value."""
    texts = column.text()
    return pc.if_else(pc.is_in(pc.utf8_lower(texts), pa.array(_AMONG_NUMBERS, TEXT)), None, texts)


def _is_mixed(values: pa.Array) -> bool:
    """With both numbers and words, a column may hold anything."""
    is_number = matches(values, r"^[+-]?[\d.,]+$")
    return bool(is_number.any() and not is_number.all() and is_number.mean() > 0.2)


def _is_value(word: str, others: pa.Array) -> bool:
    if _is_mixed(others):
        return True
    alike = next((pattern for case, pattern in _ALIKE.items() if re.fullmatch(case, word)), None)
    if alike is None:
        return False
    is_alike = matches(others, alike)
    if not is_alike.any():
        return False
    lengths = pc.utf8_length(others.filter(is_alike)).to_numpy()
    # Among countries' codes, NA is Namibia and NULL is nothing.
    return not (word.isupper() and lengths.max() <= _LONGEST_CODE and len(word) not in lengths)
