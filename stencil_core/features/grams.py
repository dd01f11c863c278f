"""Names as their character n-grams, which match however a name is cased, accented or punctuated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from stencil_core.features.phrases import folded
from stencil_core.features.tfidf import inverse_document_frequency, unit_rows
from stencil_core.linalg.sparse import Sparse, column_lengths, compact, with_values
from stencil_core.tuning import features as tuned

_PUNCTUATION_IN_A_WORD = re.compile(r"(?<=\w)[-./'\u2019](?=\w)")
_SPACES_AND_PUNCTUATION = re.compile(r"[\s!-/:-@\[-`{-~]+")
_BETWEEN_TEXTS = "\0"
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class GramWeights:
    """Character 3- and 4-grams within words, each weighted by its IDF squared, so that a model number counts most."""

    hashes: NDArray[np.uint64]
    """Of each column's gram, in rising order."""
    idf: NDArray[np.float32]

    @classmethod
    def fit_transform(cls, texts: Sequence[str | None]) -> tuple[Self, Sparse]:
        """The weights, and the texts' unit rows."""
        rows, hashes = _hashed_grams(texts)
        distinct, columns = np.unique(hashes, return_inverse=True)
        counts = _counts(rows, columns, (len(texts), len(distinct)))
        idf = inverse_document_frequency(column_lengths(counts), len(texts))
        weights = cls(distinct, idf.astype(np.float32))
        return weights, weights._weighted(counts)

    def transform(self, texts: Sequence[str]) -> Sparse:
        """Unit rows, without the grams that the fitted texts lack."""
        rows, hashes = _hashed_grams(texts)
        columns = np.searchsorted(self.hashes, hashes)
        is_known = np.searchsorted(self.hashes, hashes, side="right") > columns
        return self._weighted(_counts(rows[is_known], columns[is_known], (len(texts), len(self.hashes))))

    def _weighted(self, counts: Sparse) -> Sparse:
        return unit_rows(with_values(counts, self.idf[counts.indices] ** 2))


def _counts(rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, int]) -> Sparse:
    return compact(sparse.coo_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape))


def _hashed_grams(texts: Sequence[str | None]) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
    """For each gram, the row of its text and its hash. All texts are hashed at once, as one array of characters."""
    joined = _BETWEEN_TEXTS.join(f" {(text or '')[: tuned.LONGEST_NAME]} " for text in texts)
    characters = np.frombuffer(_normalised(joined).encode("utf-32-le"), np.uint32).astype(np.uint64)
    is_between_texts = characters == ord(_BETWEEN_TEXTS)
    text_rows = np.cumsum(is_between_texts)

    # Entry `i` is for the gram that starts at character `i`. Each round makes every gram one character longer.
    hashes = characters
    is_in_one_word = ~is_between_texts
    found_rows = []
    found_hashes = []
    for length in range(2, max(tuned.GRAM_LENGTHS) + 1):
        hashes = hashes[:-1] * _HASH_MULTIPLIER + characters[length - 1 :]
        is_in_one_word = is_in_one_word[:-1] & ~is_between_texts[length - 1 :]
        if length > 2:
            # A space may begin or end a gram, but not lie inside it.
            is_in_one_word &= characters[length - 2 : -1] != ord(" ")
        if length in tuned.GRAM_LENGTHS:
            found_rows.append(text_rows[: len(hashes)][is_in_one_word])
            found_hashes.append(hashes[is_in_one_word])
    return np.concatenate(found_rows), np.concatenate(found_hashes)


def _normalised(text: str) -> str:
    """In lower case, with no accents or punctuation, so that PS-LX350 reads as pslx350."""
    text = _PUNCTUATION_IN_A_WORD.sub("", folded(text))
    return _SPACES_AND_PUNCTUATION.sub(" ", text)
