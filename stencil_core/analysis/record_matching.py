"""Whether two nodes are records of one thing: how far they agree, and whether chance could explain that."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from stencil_core.analysis.content import Content
from stencil_core.analysis.search import Rows
from stencil_core.features.kinds import ColumnKind, dense_columns
from stencil_core.features.phrases import phrase_key, words_of
from stencil_core.features.tfidf import unit_rows
from stencil_core.graph.nodes import Nodes
from stencil_core.linalg.rows import normalise_rows
from stencil_core.linalg.sparse import Sparse, column_lengths, compact, kept_entries, row_lengths, with_values
from stencil_core.tuning import analysis as tuned

_DIGIT = re.compile(r"\d")
_NUMERAL = re.compile(r"\d+|[ivx]{1,4}")
_SEQUEL = re.compile(r"\d|[ivx]{2,4}|jr|sr")
_MOST_DIMENSIONS = 32
"""An embedding's coordinates are far from independent, so no more than these count as evidence."""


class Agreement(NamedTuple):
    """An entry for each pair."""

    score: NDArray[np.float64]
    """From 0 to 1; and 0 for a pair that is no likely duplicate."""
    names: NDArray[np.float64]
    """Their cosine. It is NaN unless both have a name."""
    features: NDArray[np.float64]
    """The agreement of all else. It is NaN if there is nothing to compare."""


class _Finding(NamedTuple):
    """What one way of comparing says of each pair."""

    weight: NDArray[Any]
    """How much it counts, which is 0 unless both have something to compare."""
    likeness: NDArray[Any]
    evidence: NDArray[Any]
    """The weight of what the two share, in facts that only one pair has."""
    power: int = 1
    """Of the likeness in the score. A higher one asks for closer agreement."""


class RecordMatcher:
    """Compares records in several ways, each only where both have something, so that empty cells count for nothing.

    Facts are categories, tags, numbers and dates, which either agree or do not. As in Fellegi and Sunter (1969), each
    weighs the logarithm of its rarity. Names are compared by their spelling, and texts and embeddings by their cosine.
    The score is the weighted mean of these. The evidence is the weight of all that the two share.
    """

    def __init__(self, nodes: Nodes, content: Content) -> None:
        words, numbers, self._grams = content.rows
        self._names = content.names
        is_text = _are_text(nodes, words.shape[1])[words.indices]
        text = kept_entries(words, is_text)
        self._text = unit_rows(text)
        self._text_rarities = _rarities(text)
        self._embedding = normalise_rows(numbers[:, : content.weights.embedding_width], shortest=0)

        tags = kept_entries(words, ~is_text)
        exact_numbers = list(_exact_numbers(nodes, content))
        self._facts = _rarities(sparse.hstack([tags, *exact_numbers], format="csr"))
        self._own_facts = _rarities(sparse.hstack([tags[:, : content.own_width], *exact_numbers], format="csr"))

        self._has_name = row_lengths(self._grams) > 0
        self._has_text = row_lengths(text) > 0
        self._has_embedding = np.asarray(self._embedding.any(axis=1))
        names = [name or "" for name in content.names] or [""] * len(nodes)
        self._name_codes = _codes([phrase_key(name) for name in names])
        self._title_codes = _codes([phrase_key(name.partition(": ")[0]) for name in names])
        self._name_rarities = _rarity(np.bincount(self._name_codes), len(nodes))[self._name_codes]

    def scores(self, first: Rows, second: Rows) -> NDArray[np.float64]:
        """As `compare` gives them. Reading names by word is slow and only lowers a score, so most are spared it."""
        cosines = self._name_cosines(first, second)
        scores = self._agreement(first, second, cosines).score
        left = np.flatnonzero(scores)
        scores[left] = self.compare(first[left], second[left]).score
        return scores

    def compare(self, first: Rows, second: Rows) -> Agreement:
        cosines = self._name_cosines(first, second)
        for pair in np.flatnonzero(cosines >= tuned.UNLIKE_NAMES).tolist():
            names = self._names[first[pair]] or "", self._names[second[pair]] or ""
            if _are_of_a_series(*names):
                cosines[pair] = 0
            elif _have_other_codes(*names):
                cosines[pair] *= tuned.OTHER_CODES
        return self._agreement(first, second, cosines)

    def _name_cosines(self, first: Rows, second: Rows) -> NDArray[np.float64]:
        return np.asarray(self._grams[first].multiply(self._grams[second]).sum(axis=1).clip(0, 1), dtype=np.float64)

    def _agreement(self, first: Rows, second: Rows, name_cosines: NDArray[np.float64]) -> Agreement:
        name = self._by_name(first, second, name_cosines)
        text = self._by_text(first, second)
        embedding = self._by_embedding(first, second)
        facts = _by_facts(self._facts[first], self._facts[second])
        own_facts = _by_facts(self._own_facts[first], self._own_facts[second])

        are_named = name.weight > 0
        have_unlike_names = are_named & (name.likeness < tuned.UNLIKE_NAMES)
        have_other_facts = own_facts.weight - own_facts.evidence > np.maximum(own_facts.evidence, tuned.FEW_FACTS)
        is_doubtful = ~are_named | have_unlike_names | have_other_facts | self._differ_by_subtitle(first, second)
        least_score = np.where(is_doubtful, tuned.CLEAR_DUPLICATE_SCORE, tuned.LEAST_DUPLICATE_SCORE)
        least_evidence = np.where(have_unlike_names, tuned.EVIDENCE_DESPITE_NAMES, tuned.LEAST_DUPLICATE_EVIDENCE)
        score = _score([name, text, embedding, facts], least_score, least_evidence)

        # Two records of one customer have different purchases, so links do not part two that agree in all else.
        least_evidence = least_evidence.clip(min=tuned.EVIDENCE_DESPITE_LINKS)
        own_score = _score([name, text, embedding, own_facts], tuned.SCORE_DESPITE_LINKS, least_evidence)

        features = [text, embedding, facts]
        feature_weight = np.sum([one.weight for one in features], axis=0)
        agreed = np.sum([one.weight * one.likeness for one in features], axis=0)
        by_features = agreed / np.where(feature_weight > 0, feature_weight, np.nan)
        by_name = np.where(are_named, name.likeness, np.nan)
        return Agreement(np.maximum(score, own_score), by_name, by_features.clip(max=1))

    def _by_name(self, first: Rows, second: Rows, cosines: NDArray[np.float64]) -> _Finding:
        weight = tuned.NAME_IN_DUPLICATES * (self._has_name[first] & self._has_name[second])
        rarity = np.minimum(self._name_rarities[first], self._name_rarities[second])
        return _Finding(weight, cosines, weight * rarity * cosines**tuned.NAME_EVIDENCE_POWER, power=2)

    def _differ_by_subtitle(self, first: Rows, second: Rows) -> NDArray[np.bool_]:
        """Whether two names differ only after a colon, as a sequel's may, or one book's in short and in full."""
        have_one_title = self._title_codes[first] == self._title_codes[second]
        return np.asarray(have_one_title & (self._name_codes[first] != self._name_codes[second]))

    def _by_text(self, first: Rows, second: Rows) -> _Finding:
        weight = tuned.TEXT_IN_DUPLICATES * (self._has_text[first] & self._has_text[second])
        cosines = self._text[first].multiply(self._text[second]).sum(axis=1).clip(0, 1)
        shared_words = self._text_rarities[first].minimum(self._text_rarities[second]).sum(axis=1)
        return _Finding(weight, cosines, cosines * shared_words)

    def _by_embedding(self, first: Rows, second: Rows) -> _Finding:
        """Two random directions in `d` dimensions have such a cosine with a chance of about `(1 − cos²)^(d / 2)`."""
        weight = tuned.TEXT_IN_DUPLICATES * (self._has_embedding[first] & self._has_embedding[second])
        cosines = np.einsum("nd,nd->n", self._embedding[first], self._embedding[second]).clip(0, 1)
        dimensions = min(self._embedding.shape[1], _MOST_DIMENSIONS)
        log_chance = dimensions / 2 * np.log((1 - cosines**2).clip(min=1e-6))
        return _Finding(weight, cosines, -log_chance / np.log(max(2, len(self._embedding))))


def _by_facts(first: Sparse, second: Sparse) -> _Finding:
    """Of the lesser record's facts, so that one with fewer cells filled still agrees in full."""
    weight = np.minimum(first.sum(axis=1), second.sum(axis=1))
    shared = first.minimum(second).sum(axis=1)
    return _Finding(weight, shared / weight.clip(min=1e-12), shared, tuned.FACT_POWER)


def _score(findings: list[_Finding], least_score: ArrayLike, least_evidence: ArrayLike) -> NDArray[np.float64]:
    """Their weighted mean; or 0, where that or the evidence falls short."""
    points = np.sum([one.weight * one.likeness**one.power for one in findings], axis=0)
    weight = np.sum([one.weight for one in findings], axis=0)
    evidence = np.sum([one.evidence for one in findings], axis=0)
    score = (points / weight.clip(min=1e-12)).clip(max=1)
    return np.where((score >= least_score) & (evidence >= least_evidence), score, 0)


def _are_text(nodes: Nodes, width: int) -> NDArray[np.bool_]:
    """For each feature column and tag, whether it is a word of a text. In a bare matrix, any column may be."""
    is_text = np.zeros(width, dtype=bool)
    kinds = nodes.column_kinds
    is_text[: nodes.feature_width] = True if kinds is None else kinds != ColumnKind.CATEGORY
    return is_text


def _exact_numbers(nodes: Nodes, content: Content) -> Iterator[Sparse]:
    """For each quantity, and each other attribute that is a number or a date: `[nodes, its distinct values]`."""
    columns: list[NDArray[Any]] = []
    if nodes.features is not None:
        values = dense_columns(nodes.features, content.weights.quantities)
        columns += list(np.where(content.weights.are_filled(nodes.features), values, np.nan).T)
    for attribute in nodes.attributes.values():
        if attribute.kind in ("number", "date"):
            as_feature = attribute.numbers.astype(np.float32)
            if not any(np.array_equal(as_feature, column, equal_nan=True) for column in columns):
                columns.append(attribute.numbers)
    for column in columns:
        rows = np.flatnonzero(~np.isnan(column))
        distinct, codes = np.unique(column[rows], return_inverse=True)
        yield sparse.csr_array((np.ones(len(rows), np.float32), (rows, codes)), shape=(len(nodes), len(distinct)))


def _rarities(terms: Sparse) -> Sparse:
    """With each entry replaced by its column's `_rarity`."""
    terms = compact(terms)
    return with_values(terms, _rarity(column_lengths(terms), terms.shape[0])[terms.indices])


def _rarity(frequency: NDArray[Any], count: int) -> NDArray[np.float64]:
    """The log odds against another node having it too: 1 for what only a pair has, and 0 for what all do."""
    others = max(2, count - 1)
    return np.asarray(np.log(others / (frequency - 1).clip(min=1)) / np.log(others))


def _codes(texts: list[str]) -> NDArray[np.intp]:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts], dtype=np.intp)


def _are_of_a_series(first: str, second: str) -> bool:
    """Whether two names differ in a number and in nothing else, as Rocky, Rocky II and Rocky III do."""
    shorter, longer = sorted([words_of(first), words_of(second)], key=len)
    if len(shorter) < len(longer):
        return shorter == longer[:-1] and bool(_SEQUEL.fullmatch(longer[-1]))
    differing = [pair for pair in zip(shorter, longer, strict=True) if pair[0] != pair[1]]
    return bool(differing) and all(_NUMERAL.fullmatch(word) for pair in differing for word in pair)


def _have_other_codes(first: str, second: str) -> bool:
    """Whether each name has a word with a digit that the other lacks, as two models of one product have."""

    def has_own_code(name: str, other: str) -> bool:
        run_together = phrase_key(other)
        return any(phrase_key(code) not in run_together for code in name.split() if _DIGIT.search(code))

    return has_own_code(first, second) and has_own_code(second, first)
