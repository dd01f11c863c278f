"""A section's results as a picture."""

from pathlib import Path
from statistics import fmean, stdev

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks.results import METRICS, Results

_COLOURS = {"micro_f1": "tab:blue", "nmi": "tab:orange"}
_NARROWEST = 4
"""Points of score that an axis spans at least, so that noise does not look like a gap."""


def plot(title: str, results: Results, file: Path) -> None:
    """A panel for each graph and metric, with a dot for each row's mean and a bar for its standard deviation."""
    cases = list(next(iter(results.values())))
    figure = Figure(figsize=(max(2 + 2.6 * len(cases), 8), 2 + 0.55 * len(results)), layout="constrained")
    panels = figure.subplots(len(_COLOURS), len(cases), sharey=True, squeeze=False)
    for column, case in enumerate(cases):
        panels[0, column].set_title(case)
        for axes, (metric, colour) in zip(panels[:, column], _COLOURS.items(), strict=True):
            _draw(axes, [[run.scores[metric] for run in row[case]] for row in results.values()], colour)
            axes.set_xlabel(f"{METRICS[metric]}, %")
    panels[0, 0].set_yticks(range(len(results)), list(results))
    panels[0, 0].set_ylim(len(results) - 0.5, -0.8)
    figure.suptitle(title, fontweight="bold")
    figure.savefig(file, dpi=120)


def _draw(axes: Axes, rows: list[list[float]], colour: str) -> None:
    for place, values in enumerate(rows):
        if values:
            mean, spread = fmean(values), stdev(values) if len(values) > 1 else 0
            axes.errorbar(mean, place, xerr=spread, fmt="o", color=colour, markersize=4)
            axes.annotate(f"{mean:.1f}", (mean, place), (0, 4), textcoords="offset points", ha="center", fontsize=8)
    axes.margins(x=0.12)
    low, high = axes.get_xlim()
    padding = max(_NARROWEST - (high - low), 0) / 2
    axes.set_xlim(low - padding, high + padding)
    axes.grid(axis="y", color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
