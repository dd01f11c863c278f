"""The product's models, on some of its inputs and on those of `graph_inputs`."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from benchmarks.outcomes.graph_inputs import SharedNodes, neighbours_outcomes, vectors
from benchmarks.outcomes.tasks import Fold, Task
from stencil_core.features.windows import Floats
from stencil_core.graph.moments import DAY
from stencil_core.outcomes import DatedExamples, History, Outcome
from stencil_core.outcomes.fitting import choose_candidates, examples_and_split, labelled_inputs
from stencil_core.outcomes.inputs import Aggregate, Input, inputs_as_of
from stencil_core.outcomes.models import Blend, screen_inputs
from stencil_core.outcomes.outcome import OutcomeMeasure
from stencil_core.outcomes.snapshots import agreements

STEPS = (
    "The best single input",
    "The node's own aggregates",
    "With its neighbours' (the product's inputs)",
    "Those, and vectors as of the cutoff",
    "Those, and the neighbours' earlier outcomes",
    "The vectors alone",
)


def ablation(task: Task) -> dict[str, float]:
    """The score of each step. Those of the graph are left out where no two nodes share one."""
    history = task.history()
    answers: dict[str, Floats] = defaultdict(lambda: np.zeros(len(task.test)))
    for fold in task.folds:
        for step, answer in _answers(task, history, fold).items():
            answers[step][fold.tested] = answer
    return {step: task.score(answer) for step, answer in answers.items()}


def _answers(task: Task, history: History, fold: Fold) -> dict[str, Floats]:
    examples, split = examples_and_split(history, task.node_type, fold.question)
    candidates, _ = choose_candidates(history, task.node_type, examples, split)
    labelled = labelled_inputs(history, task.node_type, candidates, examples)
    tested = task.test.take(fold.tested)
    matrix = np.vstack([labelled.inputs, inputs_as_of(history, task.node_type, candidates, tested.rows, tested.times)])

    ranks = rankdata(np.nan_to_num(labelled.inputs, nan=np.inf), axis=0)
    best = agreements(examples.values, ranks).argmax()
    matrices = [matrix[:, [best]], matrix[:, list(map(_is_own, candidates))], matrix]
    shared = SharedNodes(history, task.node_type, examples.within or 30 * DAY)
    if shared.has_any:
        rows, moments = np.append(examples.rows, tested.rows), np.append(examples.times, tested.times)
        embedded = vectors(shared, rows, moments)
        outcomes = neighbours_outcomes(shared, _latest_outcomes(task, history, fold), rows, moments)
        matrices += [np.hstack([matrix, embedded]), np.hstack([matrix, outcomes]), embedded]

    answers = {}
    for step, inputs in zip(STEPS, matrices, strict=False):
        fitted_inputs, tested_inputs = np.split(inputs.astype(np.float32), [len(examples)])
        fitted = labelled._replace(inputs=fitted_inputs)
        kept = screen_inputs(fitted).kept
        answers[step] = Blend.fit(fitted.with_inputs(kept)).predict(tested_inputs[:, kept])[:, -1]
    return answers


def _is_own(one: Input) -> bool:
    return one.source.is_own if isinstance(one, Aggregate) else not one.parents


def _latest_outcomes(task: Task, history: History, fold: Fold) -> Callable[[float], Floats]:
    """As of a moment, each node's latest outcome whose window has closed, or NaN."""
    nodes = np.arange(len(history.graph.nodes[task.node_type]))
    question = fold.question
    if isinstance(question, Outcome):
        measure = OutcomeMeasure(question, history, task.node_type)
        everywhere = np.ones(len(nodes))
        return lambda moment: measure.after(nodes, everywhere * (moment - question.within), everywhere * moment)

    # Where the test follows the examples, its earlier outcomes become known as it goes on.
    parts: list[DatedExamples] = [question, task.test] if len(task.folds) == 1 else [question]
    cases = np.vstack([np.column_stack([part.times, part.rows, part.values]) for part in parts])
    times, rows, values = cases[np.argsort(cases[:, 0])].T

    def latest(moment: float) -> Floats:
        is_known = (times + question.within <= moment) & (times < moment)
        outcomes = np.full(len(nodes), np.nan)
        outcomes[rows[is_known].astype(np.intp)] = values[is_known]
        return outcomes

    return latest
