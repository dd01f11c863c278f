"""Times a forecast on generated purchases: the fit, one answer, and all answers.

python -m benchmarks.outcomes.at_size [--events 10000000]
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import lightgbm  # noqa: F401  (loaded now, so that it is limited to one thread, and no step pays for the import)
import numpy as np
import pyarrow as pa
import sklearn.linear_model  # noqa: F401
from pyarrow import parquet
from threadpoolctl import threadpool_limits

from benchmarks.tables_loading import measure
from benchmarks.timing import report
from stencil_core import Graph
from stencil_core.graph.moments import YEAR
from stencil_core.outcomes import History, Outcome, fit_forecaster
from stencil_tables import parse_mapping, read_tables

_MAPPING = """
tables:
- {file: purchases.parquet, source: customer, target: product, time: time, attributes: [amount, channel]}
"""
_CHURN = {"table": "purchases", "aggregate": "count", "within": "30 days", "is": {"eq": 0}}
_REPEATS = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    events = parser.parse_args().events
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        path = Path(folder, "graph.npz")
        measure(write_graph, path, events)  # in another process, so that the peak here is the forecast's
        rows = time_steps(path)
    print(report.section(f"{events:,} events", report.table(["", "CPU seconds", "Peak GB so far"], rows)))


def write_graph(path: Path, events: int) -> int:
    """A customer for every 20 purchases, each with a rate of their own between joining and leaving, over two years."""
    rng = np.random.default_rng(0)
    count = events // 20
    joined = rng.uniform(0, 2 * YEAR, count)
    spans = np.minimum(rng.exponential(YEAR, count), 2 * YEAR - joined)
    shares = spans * rng.gamma(2, size=count)
    customers = rng.permutation(np.repeat(np.arange(count), rng.multinomial(events, shares / shares.sum())))
    purchases = {
        "customer": customers,
        "product": rng.integers(max(1, events // 200), size=events),
        "time": 53 * YEAR + (joined[customers] + spans[customers] * rng.random(events)).round(),
        "amount": rng.lognormal(3, 1, events).round(2),
        "channel": pa.array(["web", "shop", "phone"]).take(rng.integers(3, size=events)),
    }
    table = path.with_name("purchases.parquet")
    parquet.write_table(pa.table(purchases), table)
    read_tables(parse_mapping(_MAPPING), {table.name: table}).graph.save(path)
    return events


def time_steps(path: Path) -> list[list[str]]:
    rows = []

    @contextmanager
    def step(name: str, repeats: int = 1) -> Iterator[None]:
        start = time.process_time()
        yield
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        rows.append([name, f"{(time.process_time() - start) / repeats:.3g}", report.gigabytes(peak)])

    with step("Loading the graph"):
        graph = Graph.load(path)
    customers = np.arange(len(graph.nodes["customer"]))
    with step("The fit, with its backtest"):
        forecaster = fit_forecaster(History(graph), "customer", Outcome.read(_CHURN))
    history = History(graph)
    with step("The first answer, which builds the indexes"):
        forecaster.predict(history, customers[:1])
    with step("One answer", _REPEATS):
        for number in range(_REPEATS):
            forecaster.predict(history, customers[[number]])
    with step(f"All {len(customers):,} answers"):
        forecaster.predict(history, customers)
    return rows


if __name__ == "__main__":
    main()
