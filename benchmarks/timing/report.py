"""Figures as Markdown."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchmarks.results import METRICS

DASH = "\N{EM DASH}"
SCORES = " / ".join(METRICS.values())


def section(title: str, *parts: str) -> str:
    return "\n\n".join([f"## {title}", *parts]) + "\n"


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [columns, ["---", *["---:"] * (len(columns) - 1)], *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def seconds(value: float | None) -> str:
    return DASH if value is None else f"{value:.{2 if value < 10 else 1}f}"


def duration(value: float | None) -> str:
    """With its unit, for a column that holds both short and long times."""
    if value is None:
        return DASH
    if value >= 1:
        return f"{value:.1f} s"
    return f"{1000 * value:.0f} ms" if value >= 0.01 else f"{1000 * value:.2g} ms"


def gigabytes(size: int | None) -> str:
    return DASH if size is None else f"{size / 1e9:.2f}"


def percent(share: float) -> str:
    return f"{100 * share:.2f}"


def ratio(value: float | None, base: float | None) -> str:
    return f"{value / base:.1f}" if value is not None and base else DASH


def scores(metrics: Mapping[str, Any]) -> str:
    """The cell under `SCORES`, from scores of 0 to 1."""
    return " / ".join(f"{100 * metrics[name]:.1f}" for name in METRICS)


def note(text: str) -> None:
    """Progress, kept apart from the tables."""
    print(text, file=sys.stderr, flush=True)
