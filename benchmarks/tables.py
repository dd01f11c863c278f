"""A section's results as Markdown."""

from statistics import fmean, stdev

from benchmarks.datasets import PAPER_GRAPHS
from benchmarks.results import METRICS, Result, Results

_DASH = "\N{EM DASH}"


def markdown(title: str, results: Results) -> str:
    """A summary, if the paper's three graphs were all run, then a table for each graph."""
    cases = list(next(iter(results.values())))
    parts = [f"## {title}", "Scores are percentages: mean ± standard deviation over seeds. Seconds are CPU time a run."]
    if set(PAPER_GRAPHS) <= set(cases):
        parts += [f"### Mean over {', '.join(PAPER_GRAPHS)}", _summary(results)]
    for case in cases:
        parts += [f"### {case}", _details({label: row[case] for label, row in results.items()})]
    return "\n\n".join(parts) + "\n"


def _summary(results: Results) -> str:
    lines = []
    for label, row in results.items():
        seeds = list(zip(*(row[graph] for graph in PAPER_GRAPHS), strict=False))
        means = [fmean(value for run in runs for value in run.scores.values()) for runs in seeds]
        lines.append([label, _spread(means), _mean([run.seconds for runs in seeds for run in runs])])
    return _table(["Mean of 12 cells", "Seconds"], lines)


def _details(cells: dict[str, list[Result]]) -> str:
    weighted = any(run.random_weight is not None for runs in cells.values() for run in runs)
    lines = []
    for label, runs in cells.items():
        scores = [_spread([run.scores[metric] for run in runs]) for metric in METRICS]
        weights = [100 * run.random_weight for run in runs if run.random_weight is not None]
        line = [label, *scores, _mean([run.seconds for run in runs])]
        if weighted:
            line.append(_spread(weights))
        lines.append(line)
    columns = [*METRICS.values(), "Seconds"]
    if weighted:
        columns.append("Random metapath's weight, %")
    return _table(columns, lines)


def _mean(values: list[float]) -> str:
    return f"{fmean(values):.1f}" if values else _DASH


def _spread(values: list[float]) -> str:
    return f"{_mean(values)} ± {stdev(values):.1f}" if len(values) > 1 else _mean(values)


def _table(columns: list[str], lines: list[list[str]]) -> str:
    header = [["", *columns], ["---", *["---:"] * len(columns)]]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in header + lines)
