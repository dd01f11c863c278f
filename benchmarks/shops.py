"""Scores recommendations for a grocer's next month, beside buy-again, ALS and TIFU-KNN; and for new items and users.

python -m benchmarks.shops --data DIR
"""

import argparse
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.peers import als, tifu_knn
from benchmarks.timing import report
from stencil_core import Graph
from stencil_core.evaluation.links import Links
from stencil_core.evaluation.purchases import Purchases
from stencil_core.evaluation.ranking_metrics import RankingBaselines, recall_and_ndcg
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.linalg.sparse import Sparse, kept_entries, resized, row_lengths
from stencil_core.links.asking import Recommendations
from stencil_core.links.fitting import fit_recommender
from stencil_core.links.interactions import Rows
from stencil_core.tuning.links import CUTOFF
from stencil_tables import draft_mapping, parse_mapping, read_tables

PREDICT = "customer-product"
_TABLES = "customers", "products", "orders", "order_lines"
_HIDDEN_PRODUCTS = 0.02
_NEW_CUSTOMERS = 150
"""As many are left with their last order, and as many again are asked about as visitors, by that order."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="a folder with timed/groceries")
    folder = parser.parse_args().data / "timed" / "groceries"
    tables = {name: pd.read_csv(folder / f"{name}.csv.gz", dtype=str, keep_default_na=False) for name in _TABLES}
    truth = pd.read_csv(folder / "next.test.csv.gz", dtype=str)
    print(report.section(f"Recall@{CUTOFF} of the next 30 days", beside_peers(tables, truth)))
    rows = [*for_new_customers(tables, truth), *for_new_products(tables, truth)]
    print(report.section("With some history hidden", report.table(["", "Stencil", "Beside"], rows)))


def beside_peers(tables: dict[str, pd.DataFrame], truth: pd.DataFrame) -> str:
    shop = _Shop(tables, truth)
    links = Links(shop.purchases.matrix())
    discoveries = kept_entries(
        shop.wanted, ~Links(shop.wanted).are_among(Links(resized(links.matrix, shop.wanted.shape)))
    )
    rows = []
    for task, wanted, is_new in ("next", shop.wanted, False), ("discover", discoveries, True):
        sources = np.flatnonzero(row_lengths(wanted))
        baselines = RankingBaselines(links, is_within_type=False, with_own_items=not is_new)
        by_als, _ = als.recommend(links, sources, CUTOFF, is_within_type=False, exclude_linked=is_new)
        by_tifu = [
            _recall(tifu_knn.recommend(shop.purchases, sources, CUTOFF, share, exclude_linked=is_new), wanted[sources])
            for share in tifu_knn.OWN_SHARES
        ]
        recalls = [
            _recall(shop.lists(sources, exclude_linked=is_new), wanted[sources]),
            None if is_new else _recall(baselines.buy_again(sources), wanted[sources]),
            max(by_tifu),
            _recall(by_als, wanted[sources]),
            _recall(baselines.popular(sources), wanted[sources]),
        ]
        rows.append([task, *("" if recall is None else f"{recall:.2f}" for recall in recalls)])
    report.note(f"The fit took {shop.seconds:.0f} s. It claims: {shop.recommender.report.evaluation}")
    return report.table(["", "Stencil", "Buy again", "TIFU-KNN", "ALS", "Popular"], rows)


def for_new_customers(tables: dict[str, pd.DataFrame], truth: pd.DataFrame) -> list[list[str]]:
    orders, lines = tables["orders"], tables["order_lines"]
    customers = np.intersect1d(truth.node, orders.customer_id)
    chosen = np.random.default_rng(0).choice(customers, 2 * _NEW_CUSTOMERS, replace=False)
    newcomers, visitors = chosen[:_NEW_CUSTOMERS], chosen[_NEW_CUSTOMERS:]
    last_orders = orders[orders.order_id.isin(lines.order_id)].sort_values("ordered_at").groupby("customer_id").last()
    is_kept = ~orders.customer_id.isin(chosen) | orders.order_id.isin(last_orders.order_id[newcomers])
    kept_lines = lines[lines.order_id.isin(orders.order_id[is_kept])]
    shop = _Shop(tables | {"orders": orders[is_kept], "order_lines": kept_lines}, truth)

    popular = RankingBaselines(Links(shop.purchases.matrix()), is_within_type=False, with_own_items=True).popular
    baskets = [list(lines.product_id[lines.order_id == order]) for order in last_orders.order_id[visitors]]
    rows = []
    for case, customers in ("Customers with one order", newcomers), ("Visitors with one basket", visitors):
        sources = shop.customers.get_indexer(pd.Index(customers))
        lists = shop.lists(sources) if customers is newcomers else shop.rows(shop.recommender.complete(baskets, CUTOFF))
        wanted = shop.wanted[sources]
        rows.append([case, f"{_recall(lists, wanted):.2f}", f"{_recall(popular(sources), wanted):.2f} (popular)"])
    return rows


def for_new_products(tables: dict[str, pd.DataFrame], truth: pd.DataFrame) -> list[list[str]]:
    products, lines = tables["products"].product_id, tables["order_lines"]
    hidden_products = np.random.default_rng(0).choice(products, int(_HIDDEN_PRODUCTS * len(products)), replace=False)
    shop = _Shop(tables | {"order_lines": lines[~lines.product_id.isin(hidden_products)]}, truth)
    is_hidden = shop.products.isin(hidden_products)
    wanted = kept_entries(shop.wanted, is_hidden[shop.wanted.indices])
    everyone = np.flatnonzero(row_lengths(shop.wanted))
    lists = shop.lists(everyone)
    found = sum(np.isin(items, wanted[[source]].indices).sum() for source, items in zip(everyone, lists, strict=True))
    chance = 100 * CUTOFF / len(products)
    report.note(f"Hidden products had {is_hidden[np.concatenate(lists)].sum()} of {CUTOFF * len(lists):,} places.")
    report.note(f"{found} of their {wanted.nnz} lines were found.")
    return [["Lines of hidden products", f"{100 * found / wanted.nnz:.2f}", f"{chance:.2f} (chance)"]]


class _Shop:
    """A recommender from the tables' unedited draft, and the links that came later."""

    def __init__(self, tables: dict[str, pd.DataFrame], truth: pd.DataFrame) -> None:
        graph = _drafted(tables)
        self.customers, self.products = (pd.Index(list(graph.nodes[name].ids)) for name in ("customer", "product"))
        self.purchases = Purchases.of(graph, resolve_hop(graph, PREDICT))
        # Some later purchases are of products that the tables lack. They count as missed.
        self.products = self.products.append(pd.Index(truth.item).difference(self.products))
        ends = self.customers.get_indexer(pd.Index(truth.node)), self.products.get_indexer(pd.Index(truth.item))
        self.wanted: Sparse = sparse.csr_array(
            (np.ones(len(truth), np.float32), ends), shape=(len(self.customers), len(self.products))
        )
        start = time.perf_counter()
        self.recommender = fit_recommender(graph, PREDICT)
        self.seconds = time.perf_counter() - start

    def lists(self, sources: Rows, *, exclude_linked: bool | None = None) -> list[Rows]:
        customers = list(self.customers[sources])
        return self.rows(self.recommender.recommend(customers, CUTOFF, exclude_linked=exclude_linked))

    def rows(self, answers: Sequence[Recommendations]) -> list[Rows]:
        return [self.products.get_indexer(pd.Index([item.node for item in answer.items])) for answer in answers]


def _drafted(tables: dict[str, pd.DataFrame]) -> Graph:
    with TemporaryDirectory() as folder:
        files = {f"{name}.csv": Path(folder, f"{name}.csv") for name in tables}
        for table, path in zip(tables.values(), files.values(), strict=True):
            table.to_csv(path, index=False)
        return read_tables(parse_mapping(draft_mapping(files)), files).graph


def _recall(lists: Sequence[Rows], wanted: Sparse) -> float:
    return 100 * float(recall_and_ndcg(lists, wanted)[0].mean())


if __name__ == "__main__":
    main()
