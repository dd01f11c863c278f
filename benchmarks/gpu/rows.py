"""What a step measured, whether that passes, and how it is printed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from benchmarks.gpu.card import BusyWatch
from benchmarks.timing import report

_COLUMNS = ["", "Device", "Seconds", "Card busy", "Peak device GB", "CPU's seconds"]
_SCORE_COLUMNS = ["Measure", "Score", "CPU's score", "Tolerance", "Floor"]


@dataclass(frozen=True)
class Run:
    start: float
    end: float
    """Both as from `time.monotonic`."""
    score: float
    """From 0 to 1."""
    job_id: str
    device: str | None = None
    phases: Mapping[str, float] = field(default_factory=dict)
    device_bytes: int | None = None

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass(frozen=True)
class Bar:
    """What a score must meet, in points of a hundred."""

    measure: str
    tolerance: float
    """How far it may be from the CPU's. A card draws other random numbers, so this is above what seeds differ by."""
    floor: float
    """Well above chance, so that two runs that are broken alike do not pass."""


@dataclass(frozen=True)
class Row:
    name: str
    bar: Bar
    own: Run
    """On the service's own device."""
    cpu: Run | None

    def faults(self) -> list[str]:
        found = []
        score = 100 * self.own.score
        if not score >= self.bar.floor:
            found.append(f"{self.bar.measure} is {score:.2f}, under the floor of {self.bar.floor:g}.")
        if self.cpu and not abs(score - 100 * self.cpu.score) <= self.bar.tolerance:
            found.append(
                f"{self.bar.measure} is {score:.2f}, and the CPU's is {100 * self.cpu.score:.2f}. "
                f"They may differ by {self.bar.tolerance:g}."
            )
        return found


def tables(rows: Sequence[Row], watch: BusyWatch) -> str:
    figures = report.table([*_COLUMNS, *_SCORE_COLUMNS], [_cells(row, watch) for row in rows])
    names = list(dict.fromkeys(phase for row in rows for phase in row.own.phases))
    by_phase = [[row.name, *_phase_cells(row.own, names)] for row in rows if row.own.phases]
    return figures + "\n\n" + report.table(["Seconds", *names, "upload, queue and all else"], by_phase)


def _cells(row: Row, watch: BusyWatch) -> list[str]:
    busy = watch.share(row.own.start, row.own.end)
    return [
        row.name,
        row.own.device or report.DASH,
        report.seconds(row.own.seconds),
        report.DASH if busy is None else f"{busy:.0%}",
        report.gigabytes(row.own.device_bytes),
        report.seconds(row.cpu.seconds) if row.cpu else report.DASH,
        row.bar.measure,
        report.percent(row.own.score),
        report.percent(row.cpu.score) if row.cpu else report.DASH,
        f"{row.bar.tolerance:g}" if row.cpu else report.DASH,
        f"{row.bar.floor:g}",
    ]


def _phase_cells(run: Run, names: Sequence[str]) -> list[str]:
    rest = run.seconds - sum(run.phases.values())
    return [*(report.seconds(run.phases.get(name)) for name in names), report.seconds(rest)]
