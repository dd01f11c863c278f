"""Every feature's time through every interface, and how it grows over HTTP with ten times the input."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.service import Service, running_service
from benchmarks.timing import library, report
from benchmarks.timing.children import in_child
from benchmarks.timing.features.by_command import ByCommand
from benchmarks.timing.features.catalogue import FEATURES, Feature
from benchmarks.timing.features.in_library import InLibrary
from benchmarks.timing.features.inputs import ORDERS_A_PRODUCT, TRIPLES_A_PRODUCT, Inputs, write_inputs
from benchmarks.timing.features.measuring import Timing, Timings, time_features
from benchmarks.timing.features.over_http import OverHttp
from benchmarks.timing.features.through_client import ThroughClient
from benchmarks.timing.plan import Plan
from benchmarks.timing.watching import wait_until_idle
from stencil_client import Client

_GROWTH = 10


def run(plan: Plan) -> str:
    with TemporaryDirectory() as folder:
        small = write_inputs(Path(folder, "small"), plan.products)
        large = write_inputs(Path(folder, "large"), _GROWTH * plan.products)
        others = {
            "Client": through_client(small),
            "Command": by_command(small),
            "Command, no server": by_command_alone(small),
            "Library": in_child(in_library, small),
        }
        table = feature_table(over_http(small), over_http(large), others)
    setting = (
        f"SQLite, {plan.threads} threads. The small input is a generated shop of {plan.products:,} products and "
        f"{ORDERS_A_PRODUCT * plan.products:,} orders, and a graph of {TRIPLES_A_PRODUCT * plan.products:,} triples. "
        "The large one is ten times that, and is timed over HTTP alone. A question's time is the median after its "
        "first answer. The memory is the peak of all the service's processes."
    )
    return report.section("Every feature", setting, table)


def over_http(given: Inputs) -> Timings:
    with _idle_service() as service:
        return time_features(OverHttp(service, given), service.pid)


def through_client(given: Inputs) -> Timings:
    with _idle_service() as service, Client(str(service.client.base_url)) as client:
        return time_features(ThroughClient(client, given), service.pid)


def by_command(given: Inputs) -> Timings:
    with _idle_service() as service:
        return time_features(ByCommand(given, STENCIL_URL=str(service.client.base_url)), service.pid)


def by_command_alone(given: Inputs) -> Timings:
    """Each run loads all that it needs, so a repeat would be no faster."""
    return time_features(ByCommand(given, STENCIL_DATA_DIR=str(given.folder / "data")), repeats=False)


def in_library(given: Inputs) -> Timings:
    library.warm_up("default")
    return time_features(InLibrary(given))


def feature_table(small: Timings, large: Timings, others: dict[str, Timings]) -> str:
    columns = ["", "HTTP, small", "HTTP, large", "Ratio", "First answer, large", "GB, small / large", *others]
    rows = (
        [
            feature.title,
            _time_of(feature, small),
            _time_of(feature, large),
            *_growth(small[feature], large[feature]),
            *(_time_of(feature, timings) for timings in others.values()),
        ]
        for feature in FEATURES
    )
    return report.table(columns, rows)


def _growth(small: Timing | None, large: Timing | None) -> list[str]:
    if small is None or large is None:
        return [report.DASH] * 3
    memory = f"{report.gigabytes(small.memory)} / {report.gigabytes(large.memory)}" if large.memory else report.DASH
    return [report.ratio(large.seconds, small.seconds), report.duration(large.first_seconds), memory]


def _time_of(feature: Feature, timings: Timings) -> str:
    if feature not in timings:
        return report.DASH
    timing = timings[feature]
    return report.duration(timing.seconds) if timing else "failed"


@contextmanager
def _idle_service() -> Iterator[Service]:
    with running_service() as service:
        wait_until_idle(service.pid)
        yield service
