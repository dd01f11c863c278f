"""Keeps a name in step with a shop's Postgres database for a month, and times a day's sync against a training.

python -m benchmarks.syncing --data DIR --source-url postgresql://user@127.0.0.1/empty

Each day adds that day's real orders, and deletes and changes some earlier rows of every table. At the end, the name's
graph must be the one that a fresh upload gives.
"""

import argparse
import gzip
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import psycopg

from benchmarks.service import Service, running_service
from benchmarks.timing import report
from stencil_core import Graph
from stencil_core.graph.updating.difference import difference
from stencil_service.settings import Settings
from stencil_service.store.graphs import load_graph
from stencil_service.store.store import Store
from stencil_service.store.transforms import load_transforms
from stencil_tables import parse_mapping, read_tables
from stencil_tables.sources.connections import connect

_IDLE_SHARE = 0.25  # of a core
_TABLES = {
    "customers": """customer_id int PRIMARY KEY, age text, income text, home_ownership text, marital_status text,
        household_size text, household_comp text, kids_count text""",
    "products": """product_id bigint PRIMARY KEY, manufacturer_id int, department text, brand text,
        product_category text, name text, package_size text""",
    "orders": "order_id bigint PRIMARY KEY, customer_id int, store_id int, ordered_at timestamp, total numeric",
    "order_lines": "order_id bigint, product_id bigint, quantity int, sales_value numeric",
}
_HOLD_BACK = """
CREATE SCHEMA later;
CREATE TABLE later.orders AS
    SELECT *, ordered_at::date - (SELECT max(ordered_at)::date - {days} FROM orders) AS day FROM orders;
DELETE FROM later.orders WHERE day < 1;
CREATE TABLE later.order_lines AS SELECT order_lines.*, day FROM order_lines JOIN later.orders USING (order_id);
DELETE FROM order_lines WHERE order_id IN (SELECT order_id FROM later.orders);
DELETE FROM orders WHERE order_id IN (SELECT order_id FROM later.orders);
"""
_A_DAY = """
INSERT INTO orders SELECT order_id, customer_id, store_id, ordered_at, total FROM later.orders WHERE day = {day};
INSERT INTO order_lines SELECT order_id, product_id, quantity, sales_value FROM later.order_lines WHERE day = {day};
DELETE FROM customers WHERE customer_id % 1009 = {day};
DELETE FROM products WHERE product_id % 4999 = {day};
DELETE FROM orders WHERE order_id % 2003 = {day} OR customer_id NOT IN (SELECT customer_id FROM customers);
DELETE FROM order_lines WHERE product_id % 4999 = {day} OR (order_id + product_id) % 9973 = {day}
    OR NOT EXISTS (SELECT FROM orders WHERE orders.order_id = order_lines.order_id);
UPDATE order_lines SET quantity = (quantity + 1) % 3 WHERE (order_id + product_id) % 7919 = {day};
UPDATE orders SET total = total + 1, ordered_at = ordered_at - interval '1 hour' WHERE order_id % 3001 = {day};
UPDATE products SET brand = 'Private', name = name || ' (new)', manufacturer_id = 69 WHERE product_id % 2999 = {day};
UPDATE customers SET income = '50-74K' WHERE customer_id % 211 = {day};
"""
# What `stencil draft` proposes for these tables.
_MAPPING = """
database: {url}
target: product
predict: customer-product
tables:
  - table: customers
    type: customer
    id: customer_id
    features: [age, income, home_ownership, marital_status, {{household_size: category}}, household_comp,
               {{kids_count: category}}]
    attributes: [age, income, home_ownership, marital_status, {{household_size: text}}, household_comp,
                 {{kids_count: text}}]
  - table: orders
    type: order
    id: order_id
    time: ordered_at
    links: {{customer: customer_id, store: store_id}}
    features: [{{ordered_at: date}}, total]
    attributes: [ordered_at, total]
  - table: order_lines
    join: {{table: orders, by: order_id, take: [ordered_at]}}
    source: order_id
    target: product_id
    source_type: order
    target_type: product
    weight: quantity
    damp: log1p
    time: ordered_at
    attributes: [quantity, sales_value]
  - table: order_lines
    join: {{table: orders, by: order_id, take: [customer_id, ordered_at]}}
    source: customer_id
    target: product_id
    source_type: customer
    target_type: product
    weight: quantity
    damp: log1p
    time: ordered_at
  - table: products
    type: product
    id: product_id
    name: name
    links: {{manufacturer: manufacturer_id, product_category: product_category, package_size: package_size}}
    features: [department, brand]
    attributes: [department, brand]
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder with timed/groceries/")
    add("--source-url", required=True, metavar="URL", help="an empty Postgres database for the shop, with no password")
    add("--database-url", metavar="URL", help="an empty Postgres database for the service (default: SQLite)")
    add("--days", type=int, default=30)
    options = parser.parse_args()

    load_shop(options.data / "timed/groceries", options.source_url, options.days)
    with running_service(options.database_url) as service, tempfile.TemporaryDirectory() as folder:
        mapping = Path(folder, "groceries.yaml")
        mapping.write_text(_MAPPING.format(url=options.source_url))
        training_seconds, _ = _timed_sync(service, mapping)
        day_seconds = []
        for day in range(1, options.days + 1):
            with psycopg.connect(options.source_url) as connection:
                connection.execute(_A_DAY.format(day=day))
            seconds, _ = _timed_sync(service, mapping)
            day_seconds.append(seconds)
        idle_seconds, answer = _timed_sync(service, mapping)
        if answer["outcome"] != "unchanged":
            sys.exit("A second sync of the last day found a difference.")
        graph = _require_as_fresh(service, answer["serves"], mapping, options.source_url, options.database_url)

    figures = {
        "The first sync, which trains": training_seconds,
        "A day's sync, the median": statistics.median(day_seconds),
        "A day's sync, the slowest": max(day_seconds),
        "A sync with no difference": idle_seconds,
    }
    rows = [[title, report.seconds(took), f"{took / training_seconds:.0%}"] for title, took in figures.items()]
    verdict = f"The graph ends as a fresh upload's: {graph.node_count:,} nodes and {graph.edge_count:,} edges."
    table = report.table(["The whole command", "Seconds", "Of a training"], rows)
    print(report.section(f"Syncing groceries for {options.days} days", table, verdict))


def load_shop(folder: Path, url: str, days: int) -> None:
    """With the orders of its last days set aside."""
    with psycopg.connect(url) as connection:
        for table, columns in _TABLES.items():
            connection.execute(f"CREATE TABLE {table} ({columns})")
            with connection.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER)") as copy:
                copy.write(gzip.decompress((folder / f"{table}.csv.gz").read_bytes()))
        connection.execute(_HOLD_BACK.format(days=days))


def _timed_sync(service: Service, mapping: Path) -> tuple[float, dict[str, Any]]:
    command = [sys.executable, "-m", "stencil_cli", "sync", str(mapping), "--json", f"--url={service.client.base_url}"]
    start = time.perf_counter()
    answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    seconds = time.perf_counter() - start
    report.note(
        f"{answer['outcome']} in {seconds:.1f} s: " + str([answer[key] for key in ("added", "changed", "removed")])
    )
    _wait_until_idle(service)
    return seconds, answer


def _wait_until_idle(service: Service) -> None:
    """A day passes between two syncs, so what one leaves to the background does not slow the next."""
    worker = psutil.Process(service.pid)
    busy_seconds = -1.0
    while (now := _cpu_seconds(worker)) - busy_seconds > _IDLE_SHARE:
        busy_seconds = now
        time.sleep(1)


def _cpu_seconds(process: psutil.Process) -> float:
    total = 0.0
    for one in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += sum(one.cpu_times()[:4])
    return total


def _require_as_fresh(service: Service, job_id: str, mapping: Path, source_url: str, database_url: str | None) -> Graph:
    """Features are compared under the transforms of the last training, as a fresh upload would fit its own."""
    assert service.folder is not None
    graph_id = service.client.get(f"/jobs/{job_id}").raise_for_status().json()["graph_id"]
    with closing(Store(Settings.model_validate({"data_dir": service.folder, "database_url": database_url}))) as store:
        synced = load_graph(store, graph_id, access="copy")
        transforms = load_transforms(store, graph_id)
    with connect(source_url) as database:
        files = {source_url: database}
        fresh = read_tables(parse_mapping(mapping.read_text()), files).graph
        encoded_alike = read_tables(parse_mapping(mapping.read_text()), files, transforms=transforms).graph
    if _edges_by_id(synced) != _edges_by_id(fresh):
        sys.exit("The synced graph's edges, weights or times are not those of a fresh upload.")
    if not difference(_without_features(synced), _without_features(fresh)).is_empty:
        sys.exit("The synced graph's nodes or events are not those of a fresh upload.")
    if not difference(synced, encoded_alike).is_empty:
        sys.exit("The synced graph's features are not those of the source's rows.")
    return synced


def _edges_by_id(graph: Graph) -> dict[tuple[Any, ...], tuple[Any, ...]]:
    """A check that owes nothing to the code that syncs."""
    found = {}
    for relation in graph.relations:
        source_ids = graph.nodes[relation.source_type].ids
        target_ids = graph.nodes[relation.target_type].ids
        edges = relation.edges()
        times = [None] * len(edges.source) if edges.times is None else edges.times.tolist()
        weights = relation.matrix.data.round(9).tolist()
        for source, target, *values in zip(edges.source.tolist(), edges.target.tolist(), weights, times, strict=True):
            found[relation.edge_type, source_ids[source], target_ids[target]] = tuple(values)
    return found


def _without_features(graph: Graph) -> Graph:
    return replace(graph, nodes={kind: replace(nodes, features=None) for kind, nodes in graph.nodes.items()})


if __name__ == "__main__":
    main()
