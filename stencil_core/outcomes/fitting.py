"""From a question to a forecaster: examples, inputs, a backtest, and then the model that is served."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stencil_core.analysis.intervals import Intervals
from stencil_core.errors import StencilError, choices, quote
from stencil_core.evaluation.comparison import Evaluation
from stencil_core.features.windows import Floats
from stencil_core.graph.moments import DAY, YEAR
from stencil_core.outcomes.backtest import Guesses, backtest_scores, previous_labels
from stencil_core.outcomes.candidates import candidate_aggregates, candidate_traits
from stencil_core.outcomes.examples import DatedExamples, Split, split_at, split_latest
from stencil_core.outcomes.forecaster import Forecaster, with_intervals
from stencil_core.outcomes.history import History
from stencil_core.outcomes.inputs import Aggregate, Input, Trait, inputs_as_of
from stencil_core.outcomes.models import Blend, Labelled, screen_inputs
from stencil_core.outcomes.outcome import Outcome, OutcomeMeasure
from stencil_core.outcomes.snapshots import snapshot_names
from stencil_core.outcomes.sources import Schema
from stencil_core.tuning import outcomes as tuned

_FEWEST_ERRORS = 200
_FEWEST_OF_A_CLASS = 20
_WIDE_LEAD = 0.1
_DEFAULT_HORIZON = 30 * DAY


def fit_forecaster(history: History, node_type: str, question: Outcome | DatedExamples) -> Forecaster:
    """Learn to predict a node's outcome from what was known as of a moment.

    The latest examples are first held out for a backtest. They have no part in choosing the inputs or in fitting the
    model that is scored. The model that is returned is then fitted on them too.

    Args:
        history: The graph's rows.
        node_type: The type that is predicted for.
        question: An outcome, whose examples are made from the past; or the user's own examples.

    Returns:
        The forecaster, with the backtest in its `scores`.

    Raises:
        StencilError: If the question does not fit the graph, or there is too little to learn from.
    """
    examples, split = examples_and_split(history, node_type, question)
    candidates, warnings = choose_candidates(history, node_type, examples, split)
    labelled = labelled_inputs(history, node_type, candidates, examples)
    screening = screen_inputs(labelled.take(split.is_fitted))
    screened = labelled.with_inputs(screening.kept)

    tested_model = Blend.fit(screened.take(split.is_fitted))
    table = tested_model.predict(screened.inputs[split.is_tested])
    intervals = None
    if not examples.classes:
        # The backtest's intervals come from errors before it, and those that are served from its own.
        earlier_truth = labelled.values[split.is_fitted][screening.held_out]
        predicted, truth = table[:, 0], labelled.values[split.is_tested]
        are_amounts = tested_model.bounds[0] >= 0
        earlier_intervals = Intervals.fit(screening.predicted, earlier_truth, are_amounts=are_amounts)
        table = with_intervals(table, earlier_intervals, tested_model.bounds)
        if len(truth) < _FEWEST_ERRORS:
            predicted, truth = np.append(predicted, screening.predicted), np.append(truth, earlier_truth)
        intervals = Intervals.fit(predicted, truth, are_amounts=are_amounts)
    scores = backtest_scores(examples, split, table, _guesses(history, node_type, question, examples, split))

    kept = screen_inputs(labelled).kept
    return Forecaster(
        node_type=node_type,
        classes=examples.classes,
        inputs=[candidates[number] for number in kept],
        model=Blend.fit(labelled.with_inputs(kept)),
        intervals=intervals,
        scores=scores,
        warnings=[*warnings, *_warn_of_rare_class(examples, split), *_warn_of_backtest(scores)],
        example_count=len(examples),
        fitted_until=float(examples.times.max() + examples.within),
    )


def examples_and_split(
    history: History, node_type: str, question: Outcome | DatedExamples
) -> tuple[DatedExamples, Split]:
    """The quick part of a fit, which raises whatever error the question has."""
    if node_type not in history.graph.nodes:
        raise StencilError(f"The graph has no node type {quote(node_type)}. {choices(node_type, history.graph.nodes)}")
    if isinstance(question, Outcome):
        examples = question.examples(history, node_type)
        return examples, split_at(examples, examples.times.max())
    examples = question.sample(tuned.MOST_EXAMPLES)
    return examples, split_latest(examples)


def choose_candidates(
    history: History, node_type: str, examples: DatedExamples, split: Split
) -> tuple[list[Input], list[str]]:
    """From the rows that the fitted examples can see. Also gives a warning of each column that is left out."""
    fitted = examples.take(split.is_fitted)
    schema = Schema(history, float(fitted.times.max()))
    has_many_moments = (
        len(np.unique(fitted.times)) >= tuned.MOMENTS_FOR_CONTEXT and len(fitted) >= tuned.EXAMPLES_FOR_CONTEXT
    )
    horizon = examples.within or _DEFAULT_HORIZON
    aggregates = candidate_aggregates(schema, node_type, horizon, with_context=has_many_moments)
    traits = candidate_traits(schema, node_type)
    if has_many_moments and np.ptp(fitted.times) >= tuned.YEARS_FOR_SEASONS * YEAR:
        traits.append(Trait((), "season"))

    end = float(examples.times.max() + examples.within)
    snapshots = snapshot_names(history, node_type, traits, aggregates, (fitted.rows, fitted.times), end)
    traits = [
        one
        for one in traits
        if not (isinstance(one, Trait) and one.column and (one.parents, one.column.name) in snapshots)
    ]
    warnings = [
        f"The column {quote(name)} is left out, since it {cause}, and would show the model the future."
        for (_, name), cause in snapshots.items()
    ]
    if not (aggregates or traits):
        raise StencilError(
            f"Nothing is known of a {quote(node_type)} to predict from: no table with a time leads to it, and it has "
            "no attributes. Give the tables their 'time' and 'attributes' in the mapping."
        )
    return [*aggregates, *traits], warnings


def labelled_inputs(history: History, node_type: str, inputs: Sequence[Input], examples: DatedExamples) -> Labelled:
    matrix = inputs_as_of(history, node_type, inputs, examples.rows, examples.times)
    return Labelled(matrix, examples.values, examples.times, len(examples.classes))


def _guesses(
    history: History, node_type: str, question: Outcome | DatedExamples, examples: DatedExamples, split: Split
) -> Guesses:
    if isinstance(question, Outcome):
        measure = OutcomeMeasure(question, history, node_type)
        last_period = measure.after(examples.rows, examples.times - examples.within, known_at=examples.times)
        sources = [measure.source]
    else:
        last_period = previous_labels(examples)
        sources = Schema(history, float(examples.times[split.is_fitted].max())).sources(node_type)
        sources = [source for source in sources if source.is_own] or sources[:1]
    recency: Floats = np.full(len(examples), np.nan)
    if sources:
        recencies = [Aggregate(source, "recency") for source in sources]
        recency = np.fmin.reduce(inputs_as_of(history, node_type, recencies, examples.rows, examples.times), axis=1)
    return Guesses(last_period, recency)


def _warn_of_rare_class(examples: DatedExamples, split: Split) -> list[str]:
    """An AUC rests on the cases of the rarer class, however many of the other there are."""
    if len(examples.classes) != 2:
        return []
    counts = np.bincount(examples.values[split.is_tested].astype(np.intp), minlength=2)
    if counts.min() >= _FEWEST_OF_A_CLASS:
        return []
    return [
        f"The outcome {quote(examples.classes[counts.argmin()])} has only {counts.min()} of the backtest's "
        f"{counts.sum():,} cases, so its AUC may be far from what later cases will give."
    ]


def _warn_of_backtest(scores: dict[str, Any]) -> list[str]:
    evaluation = Evaluation(**scores["evaluation"])
    is_chance = not {"commonest_class", "mean"}.isdisjoint(evaluation.not_ahead_of)
    mend = (
        "That may be chance: the past says little about this outcome." if is_chance else "A simple rule does as well."
    )
    if evaluation.score > max(evaluation.baselines.values()) + _WIDE_LEAD:
        mend = "The backtest has too few cases to rule out luck."
    return evaluation.warnings("The forecasts", mend)
