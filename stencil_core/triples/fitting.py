"""Fits a completer, which learns every relation of a graph in both directions."""

from collections.abc import Callable
from typing import NamedTuple

from stencil_core.archive import File
from stencil_core.graph.graph import Graph
from stencil_core.model.devices import resolve_device
from stencil_core.triples.candidates import Evidence
from stencil_core.triples.completer import Completer, Report
from stencil_core.triples.evaluation import evaluate
from stencil_core.triples.factorising import Factorising
from stencil_core.triples.gaps import GapModel
from stencil_core.triples.holdout import HeldOut, hold_out
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.mining import mine_rules
from stencil_core.triples.questions import questions_of
from stencil_core.triples.ranker import Ranker, ranking_examples
from stencil_core.triples.rules import Rules
from stencil_core.triples.storage import Model

_TOO_SMALL = "The graph has too few triples to hold some out, so its answers have not been evaluated. Add more."
_ALL_RESTATED = "Every held-out triple was restated by a known one, so the answers have not been evaluated."
_MORE_SIGNAL = "These triples say little about one another. Add more of them, or features for the nodes."


class Progress(NamedTuple):
    phase: str
    """`factorising`, and then `ranking`."""
    step: int
    steps: int
    seconds_left: float | None
    """Of the factorisation."""
    save_checkpoint: Callable[[File], None]
    """Writes what `resume` takes. After the factorisation, it writes that of its last step."""


def fit_completer(
    graph: Graph,
    *,
    device: str = "auto",
    seed: int = 0,
    on_progress: Callable[[Progress], None] | None = None,
    resume: File | None = None,
) -> Completer:
    """Learn which triples a graph lacks.

    1. Some triples are held out. A part of them is kept for the evaluation alone.
    2. A factorisation is trained on the graph without them, and rules are mined from it.
    3. A ranker learns to find the other held-out triples from the factorisation and the rules.
    4. The ranker is scored on the evaluation's part.
    5. It is served with the whole graph, on which the factorisation has taken some more steps.

    Args:
        graph: Each of its edges is a triple, whatever its weight or time. Its labels are never read.
        device: Where the factorisation is trained: "auto", "cpu" or "cuda". On a GPU it is larger.
        seed: Draws the held-out triples and the first weights.
        on_progress: Is called after each step. An exception that it raises stops the fit.
        resume: A checkpoint of a fit with the same graph and seed, to go on from.

    Returns:
        The completer. Its `report` has the evaluation and any warnings.
    """
    index = TripleIndex(graph.without_labels())
    held_out = hold_out(index, seed)
    factorising = Factorising(index, held_out, resolve_device(device), seed)
    if resume is not None:
        factorising.resume(resume)

    def tell(phase: str, step: int, steps: int, seconds_left: float | None = None) -> None:
        if on_progress:
            on_progress(Progress(phase, step, steps, seconds_left, factorising.save))

    all_steps = factorising.size.all_steps
    factors = factorising.run(lambda: tell("factorising", factorising.step, all_steps, factorising.seconds_left))

    steps = len(graph.relations) + len(index.hops) + 1
    known = held_out.known if held_out else index
    rules: list[Rules] = []
    for relation in range(len(graph.relations)):
        tell("ranking", relation, steps)
        rules += mine_rules(known, relation, seed)
    served = Evidence(index, factors, rules)
    if not held_out:
        return Completer(Model(served, Ranker(), GapModel()), Report(warnings=[_TOO_SMALL]))

    assert factorising.before_final_steps is not None
    evidence = Evidence(known, factorising.before_final_steps, rules)
    ranker = _fit_ranker(evidence, index, held_out, lambda hop: tell("ranking", len(graph.relations) + hop, steps))
    evaluation, by_relation = evaluate(evidence, ranker, index, held_out)
    warnings = evaluation.warnings("The predicted links", _MORE_SIGNAL) if evaluation else [_ALL_RESTATED]
    report = Report(evaluation, by_relation, ranker.signal_shares, factorising.penalty, warnings)
    gaps = GapModel.fit(evidence, held_out.fitted, seed)
    tell("ranking", steps, steps)
    return Completer(Model(served, ranker, gaps), report)


def _fit_ranker(evidence: Evidence, whole: TripleIndex, held_out: HeldOut, on_hop: Callable[[int], None]) -> Ranker:
    examples = []
    for question in questions_of(whole, held_out.fitted.both_ways()):
        on_hop(question.hop)
        examples.append(ranking_examples(evidence, whole, question))
    return Ranker.fit(examples)
