"""What every interface is given: a shop, some changes to it, and a knowledge graph. Nothing in them is real."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

SHOP_TABLES = "customers.csv", "products.csv", "orders.csv"
PREDICT = "customer-product"
WHERE = {"price": {"lt": 20}, "in_stock": True}
CHURN: dict[str, Any] = {"table": "orders", "aggregate": "count", "within": "60 days", "is": {"eq": 0}}
AS_OF = "2024-07-01"
FORGOTTEN = "c0"
ORDERS_A_PRODUCT = 10
TRIPLES_A_PRODUCT = 2
PRODUCTS_MAPPING = """
target: product
tables:
  - file: products.csv
    type: product
    id: id
    name: name
    links: [brand]
    features: [{description: text}, price]
    attributes: [price, in_stock]
"""

_SHOP = f"""{PRODUCTS_MAPPING}
  - file: customers.csv
    type: customer
    id: id
    features: [region, age]
    attributes: [region, age]
  - file: orders.csv
    id: id
    source: customer
    target: product
    time: ordered_at
    count_repeats: true
    damp: log1p
    attributes: [total]
"""
_FACTS = """
predict: '*'
tables:
  - {file: facts.csv, source: head, target: tail, source_type: thing, target_type: thing, relation: {column: relation}}
"""
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_DEPARTMENTS = 10
_NOISE = 0.3
_REPEATS = 0.4
_LABELLED = 0.3  # so that the smallest shop has enough for a predictor
_CHANGED_PRODUCTS = 10
_DAYS = 365
_PAIRS = 100


@dataclass(frozen=True)
class Inputs:
    """A folder that `write_inputs` has filled."""

    folder: Path

    def tables(self, subfolder: str = "") -> dict[str, Path]:
        """`later` has the shop a day on. `new` and `changed` have ten products each."""
        return {name: path for name in SHOP_TABLES if (path := self.folder / subfolder / name).exists()}

    def labels(self) -> dict[str, str]:
        table = pd.read_csv(self.folder / "labels.csv")
        return dict(zip(table["node"], table["label"], strict=True))


def product(number: int) -> str:
    return f"p{number}"


def customer(number: int) -> str:
    return f"c{number + 1}"  # past the one that is forgotten


def person(number: int) -> str:
    return f"person{number}"


def text(number: int) -> str:
    return " ".join(map(_word, range(number, number + 3)))


def pairs(number: int) -> list[tuple[str, str]]:
    return [(customer(number + pair % 10), product(pair)) for pair in range(_PAIRS)]


def write_inputs(folder: Path, size: int) -> Inputs:
    """`size` products, of 100 or more; half as many customers; and so many orders and triples for each product."""
    rng = np.random.default_rng(0)
    customers = _customers(size // 2, rng)
    all_products = _products(size + _CHANGED_PRODUCTS, rng)
    products = all_products[:size]
    changed = products[:_CHANGED_PRODUCTS].assign(price=9.99, description=text(0))
    orders = _orders(len(customers), products, rng)
    labelled = np.sort(rng.choice(size, round(_LABELLED * size), replace=False))
    tables = {
        "customers.csv": customers,
        "products.csv": products,
        "orders.csv": orders[orders["ordered_at"] < orders["ordered_at"].max().normalize()],
        "new/products.csv": all_products[size:],
        "changed/products.csv": changed,
        "later/customers.csv": customers,
        "later/products.csv": pd.concat([changed, all_products[_CHANGED_PRODUCTS:]]),
        "later/orders.csv": orders,
        "labels.csv": pd.DataFrame({"node": map(product, labelled), "label": map(_word, labelled % _DEPARTMENTS)}),
        "facts.csv": _facts(size // 2, rng),
    }
    for name, table in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(folder / name, index=False)
    for name, mapping in ("shop.yaml", _SHOP), ("later/shop.yaml", _SHOP), ("facts.yaml", _FACTS):
        (folder / name).write_text(mapping)
    return Inputs(folder)


def _customers(count: int, rng: np.random.Generator) -> pd.DataFrame:
    regions = rng.choice(["north", "east", "south", "west"], count)
    return pd.DataFrame({"id": _ids("c", np.arange(count)), "region": regions, "age": rng.integers(18, 90, count)})


def _products(count: int, rng: np.random.Generator) -> pd.DataFrame:
    """The vocabulary and the brands grow with the products. Both lean to a product's department."""
    rows = np.arange(count)
    words = [list(map(_word, row)) for row in _of_department(np.tile(rows[:, None], 12), count, rng).tolist()]
    return pd.DataFrame(
        {
            "id": _ids("p", rows),
            "name": [f"{first} {second} {rng.integers(1000)}" for first, second, *_ in words],
            "description": map(" ".join, words),
            "brand": _ids("b", _of_department(rows, count // 20, rng)),
            "price": rng.lognormal(3, 1, count).round(2),
            "in_stock": rng.random(count) < 0.8,
        }
    )


def _orders(customers: int, products: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Each customer favours a department, buys three staples again and again, and may leave within the year."""
    count = ORDERS_A_PRODUCT * len(products)
    buyers = rng.permutation(customers)[_skewed(customers, (count,), rng, power=1.5)]
    staples = _of_department(np.tile(np.arange(customers)[:, None], 3), len(products), rng)
    bought = _of_department(buyers, len(products), rng)
    bought = np.where(rng.random(count) < _REPEATS, staples[buyers, rng.integers(3, size=count)], bought)
    last_days = rng.uniform(_DAYS / 4, 2 * _DAYS, customers).clip(max=_DAYS)
    seconds = (rng.random(count) * last_days[buyers] * 86400).astype(np.int64)
    return pd.DataFrame(
        {
            "id": np.arange(count),
            "customer": _ids("c", buyers),
            "product": _ids("p", bought),
            "ordered_at": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, unit="s"),
            "total": (products["price"].to_numpy()[bought] * rng.integers(1, 4, count)).round(2),
        }
    )


def _facts(people: int, rng: np.random.Generator) -> pd.DataFrame:
    """Most people are citizens of their birthplace's country, and live and know people there."""
    cities = np.arange(max(people // 20, _DEPARTMENTS))
    rows = np.arange(people)
    birthplaces = _of_department(rows, len(cities), rng)
    citizens = rows[rng.random(people) < 0.95]
    ends = {
        "in": (_ids("city", cities), _ids("country", cities % _DEPARTMENTS)),
        "born_in": (_ids("person", rows), _ids("city", birthplaces)),
        "lives_in": (_ids("person", rows), _ids("city", _of_department(birthplaces, len(cities), rng))),
        "knows": (_ids("person", rows), _ids("person", _of_department(rows, people, rng))),
        "citizen_of": (_ids("person", citizens), _ids("country", birthplaces[citizens] % _DEPARTMENTS)),
    }
    return pd.concat(
        pd.DataFrame({"head": head, "relation": name, "tail": tail}) for name, (head, tail) in ends.items()
    )


def _of_department(owners: NDArray[np.int64], count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """A number below `count` for each owner, mostly of its department, which is a number's last digit."""
    is_noise = rng.random(owners.shape) < _NOISE
    departments = np.where(is_noise, rng.integers(_DEPARTMENTS, size=owners.shape), owners % _DEPARTMENTS)
    return _skewed(count // _DEPARTMENTS, owners.shape, rng, power=2) * _DEPARTMENTS + departments


def _skewed(count: int, shape: tuple[int, ...], rng: np.random.Generator, power: float) -> NDArray[np.int64]:
    """Numbers below `count`, the low ones most often."""
    return (count * rng.random(shape) ** power).astype(np.int64)


def _ids(prefix: str, numbers: NDArray[np.int64]) -> list[str]:
    return [f"{prefix}{number}" for number in numbers.tolist()]


def _word(number: int) -> str:
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in range(3))
