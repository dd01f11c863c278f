"""Takes one interface through all its features."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import TypeAlias

from benchmarks.timing import report
from benchmarks.timing.features.catalogue import FEATURES, Feature
from benchmarks.timing.watching import MemoryWatch, wait_until_idle

_MOST_REPEATS = 20
_REPEATING_SECONDS = 0.3


@dataclass(frozen=True)
class Timing:
    seconds: float
    """Of a question that was repeated, the median of the repeats."""
    first_seconds: float | None = None
    """Of such a question's first answer, which loads what the later ones need."""
    memory: int | None = None
    """The service's peak, during work that is no question."""


Timings: TypeAlias = dict[Feature, Timing | None]
"""None for a feature that failed."""


def time_features(interface: object, service_pid: int | None = None, *, repeats: bool = True) -> Timings:
    timings: Timings = {}
    for feature in FEATURES:
        if not hasattr(interface, feature.method):
            continue
        use = getattr(interface, feature.method)
        try:
            timings[feature] = _time_question(use, repeats) if feature.is_question else _time_work(use, service_pid)
        except Exception as error:
            timings[feature] = None
            report.note(f"{type(interface).__name__}.{feature.method} failed with {type(error).__name__}: {error}")
    return timings


def _time_question(ask: Callable[[int], object], repeats: bool) -> Timing:
    first_seconds = _seconds(ask, 0)
    if not repeats:
        return Timing(first_seconds)
    times: list[float] = []
    while len(times) < _MOST_REPEATS and sum(times) < _REPEATING_SECONDS:
        times.append(_seconds(ask, len(times) + 1))
    return Timing(median(times), first_seconds)


def _time_work(work: Callable[[], object], service_pid: int | None) -> Timing:
    if service_pid is None:
        return Timing(_seconds(work))
    with MemoryWatch(service_pid, descendants=True) as memory:
        seconds = _seconds(work)
    wait_until_idle(service_pid)
    return Timing(seconds, memory=memory.peak)


def _seconds(function: Callable[..., object], *arguments: int) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start
