"""Scores a model on the latest outcomes, beside what a person would guess without one."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from stencil_core.evaluation.label_metrics import class_scores, evaluate_classes, evaluate_numbers, number_scores
from stencil_core.features.windows import Floats, Timeline
from stencil_core.outcomes.examples import DatedExamples, Split

_BINS = 10
_ASSUMED_REPEATS = 2


class Guesses(NamedTuple):
    """For each example. NaN is none."""

    last_period: Floats
    """The node's previous outcome."""
    recency: Floats
    """The time since its latest row."""


def previous_labels(examples: DatedExamples) -> Floats:
    """For each example, its node's latest label that was known before its time."""
    timeline = Timeline(np.arange(len(examples)), examples.rows, examples.times + examples.within)
    moments = examples.times if examples.within else np.nextafter(examples.times, -np.inf)
    stops = timeline.until(examples.rows, moments)
    latest = examples.values[timeline.rows[timeline.ranks_at(stops - 1)]]
    return np.where(stops > timeline.first(examples.rows), latest, np.nan)


def backtest_scores(examples: DatedExamples, split: Split, table: Floats, guesses: Guesses) -> dict[str, Any]:
    """`table` has the tested examples' probabilities; or their values, with the ends of their intervals."""
    truth = examples.values[split.is_tested]
    baselines = {
        "last_period": _last_period(examples, split, guesses),
        "recency": _by_recency(examples, split, guesses),
    }
    if not examples.classes:
        values = {name: guess[:, 0] for name, guess in baselines.items()}
        evaluation = evaluate_numbers(split.description, {"score": table[:, 0], **values}, truth)
        scores = number_scores(table, truth)
        return scores | _ranking_scores(table[:, 0], values, truth) | {"evaluation": asdict(evaluation)}

    members = truth[:, None] == np.arange(len(examples.classes))
    weights = np.ones(len(truth))
    evaluation = evaluate_classes(split.description, {"score": table, **baselines}, members, weights)
    scores = class_scores(examples.classes, table, members, weights, are_independent=False)
    if len(examples.classes) == 2:
        wanted = examples.classes.index("true") if "true" in examples.classes else int(members.sum(axis=0).argmin())
        guessed = {name: guess[:, wanted] for name, guess in baselines.items()}
        scores |= _ranking_scores(table[:, wanted], guessed, members[:, wanted]) | {"lift_of": examples.classes[wanted]}
    return scores | {"evaluation": asdict(evaluation)}


def _ranking_scores(predicted: Floats, baselines: dict[str, Floats], truth: Any) -> dict[str, Any]:
    """Each tenth of the examples, the highest predictions first; and how far the first lies above the mean."""
    tenths = np.array_split(np.argsort(-predicted, kind="stable"), min(_BINS, len(truth)))
    calibration = [
        {"predicted": float(predicted[tenth].mean()), "observed": float(truth[tenth].mean()), "cases": len(tenth)}
        for tenth in tenths
    ]
    lift = calibration[0]["observed"] / truth.mean() if truth.min() >= 0 and truth.mean() > 0 else None
    by_baseline = {name: _observed_by_tenth(guessed, truth) for name, guessed in baselines.items()}
    return {"calibration": calibration, "lift": lift and float(lift), "observed_by_baseline": by_baseline}


def _observed_by_tenth(guessed: Floats, truth: Any) -> list[float]:
    """A baseline has many ties. Tied examples share their mean, so that the order of the rows has no say."""
    _, ties = np.unique(-guessed, return_inverse=True)
    means = np.bincount(ties, weights=truth) / np.bincount(ties)
    return [float(tenth.mean()) for tenth in np.array_split(means[np.sort(ties)], min(_BINS, len(truth)))]


def _last_period(examples: DatedExamples, split: Split, guesses: Guesses) -> Floats:
    """A number is guessed to come again. A class is followed by each as often as it was among the fitted examples."""
    previous = guesses.last_period
    if examples.classes:
        count = len(examples.classes)
        # A short history has few fitted examples with a previous outcome, or none. Those are taken to come again.
        repeats = _ASSUMED_REPEATS * np.eye(count + 1, count)
        return _by_group(examples, split, np.nan_to_num(previous, nan=count).astype(np.intp), repeats)
    return np.nan_to_num(previous[split.is_tested], nan=examples.values[split.is_fitted].mean())[:, None]


def _by_recency(examples: DatedExamples, split: Split, guesses: Guesses) -> Floats:
    """For two classes, the order of the recency itself, in the direction that the fitted examples show."""
    recency = np.nan_to_num(guesses.recency, nan=np.inf, posinf=np.inf)
    fitted = np.sort(recency[split.is_fitted])
    ranks = np.searchsorted(fitted, recency) / len(fitted)
    if len(examples.classes) != 2:
        # A silence that is longer than any fitted one belongs with the longest, and not in an empty group.
        return _by_group(examples, split, (ranks * _BINS).astype(np.intp).clip(max=_BINS - 1))
    labels = examples.values[split.is_fitted]
    rises = ranks[split.is_fitted] @ (labels - labels.mean()) >= 0
    tested = recency[split.is_tested]
    ranks = (0.5 + np.searchsorted(np.sort(tested), tested)) / len(tested)
    # The same share of the examples gets each class, as among the fitted ones.
    second = ((ranks if rises else 1 - ranks) + labels.mean()) / 2
    return np.column_stack([1 - second, second])


def _by_group(examples: DatedExamples, split: Split, groups: Any, assumed: Floats | None = None) -> Floats:
    """Each tested example gets the mean of the fitted ones in its group, pulled a little towards that of all.

    `assumed` has, for each group and class, a count of further examples.
    """
    values = examples.values[split.is_fitted]
    targets = values[:, None] == np.arange(len(examples.classes)) if examples.classes else values[:, None]
    if assumed is None:
        assumed = np.zeros((groups.max() + 1, targets.shape[1]))
    sums = assumed + targets.mean(axis=0)
    np.add.at(sums, groups[split.is_fitted], targets)
    counts = 1 + assumed.sum(axis=1) + np.bincount(groups[split.is_fitted], minlength=len(sums))
    return np.asarray((sums / counts[:, None])[groups[split.is_tested]])
