"""A synthetic shop: each user buys mostly from one aisle, whose items share tags and whose users are friends."""

import numpy as np

AISLES = 8
HABITS = [(1, 10), (1, 200), (8, 10), (8, 200)]
"""How many orders a customer places, and the amount of each."""


def aisle_of(node):
    return int(node[1:]) % AISLES


def edges(source_type, target_type, pairs, **more):
    source, target = zip(*pairs, strict=True)
    return {"source_type": source_type, "target_type": target_type, "source": source, "target": target, **more}


def shop(users=240, items=320, each=10, loyalty=0.9, seed=0):
    """The last 8 items have only tags, the last 8 users only friends, and the user `nobody` nothing."""
    rng = np.random.default_rng(seed)

    def near(number, count, share=1.0):
        aisle = number % AISLES if rng.random() < share else rng.integers(AISLES)
        return aisle + AISLES * int(rng.integers(count // AISLES - 1))

    bought = {(f"u{u}", f"i{near(u, items, loyalty)}") for u in range(users - AISLES) for _ in range(each)}
    tags = {(f"i{i}", f"t{near(i, 40)}") for i in range(items) for _ in range(2)}
    friends = {(f"u{u}", f"u{near(u, users)}") for u in range(users) for _ in range(3)}
    return {
        "nodes": {
            "user": {"ids": [*(f"u{u}" for u in range(users)), "nobody"]},
            "item": {"ids": [f"i{i}" for i in range(items)], "names": [f"=Item {i}" for i in range(items)]},
        },
        "edges": [
            edges("user", "item", sorted(bought), relation="bought"),
            edges("item", "tag", sorted(tags)),
            edges("user", "user", sorted(friends), relation="friend"),
        ],
    }


def all_edges(graph):
    return {
        frozenset([(block["source_type"], source), (block["target_type"], target)])
        for block in graph["edges"]
        for source, target in zip(block["source"], block["target"], strict=True)
    }


def bought_by(graph, user):
    block = graph["edges"][0]
    return {item for buyer, item in zip(block["source"], block["target"], strict=True) if buyer == user}


def customers_with_orders(count=80):
    """Customers who share nothing. Their habits go round by row, and their one feature says nothing of those."""
    rng = np.random.default_rng(0)
    placed, amounts = [], []
    for customer in range(count):
        orders, amount = HABITS[customer % len(HABITS)]
        placed += [(f"o{customer}-{turn}", f"c{customer}") for turn in range(orders)]
        amounts += rng.normal(amount, 1, (orders, 1)).tolist()
    ages = rng.uniform(20, 70, (count, 1)).tolist()
    return {
        "nodes": {
            "customer": {"ids": [f"c{customer}" for customer in range(count)], "features": ages},
            "order": {"ids": [order for order, _ in placed], "features": amounts},
        },
        "edges": [edges("order", "customer", placed)],
    }


DAY = 86400
START = 1_700_000_000


def grocer():
    """Each customer keeps to one of ten brands, has a few staples, and tries some. Brand N's product nN is unsold."""
    rng = np.random.default_rng(0)
    purchases = [(0, 0, day) for day in range(3, 301, 9)]
    for customer in range(120):
        own = np.arange(10 + customer % 10, 400, 10)
        for product in rng.choice(own[:20], 5, replace=False):
            purchases += [(customer, product, day) for day in range(rng.integers(20), 300, rng.integers(20, 50))]
        # A brand's later products come out in the course of the year.
        for day in rng.integers(300, size=25):
            purchases.append((customer, rng.choice(own[: 20 + day * 20 // 300]), day))
    pairs = [(f"c{customer}", f"p{product}") for customer, product, _ in purchases]
    times = [START + int(day) * DAY for *_, day in purchases]
    brands = [(f"p{n}", f"Brand {n % 10}") for n in range(400)] + [(f"n{n}", f"Brand {n}") for n in range(10)]
    return {
        "edges": [
            edges("customer", "product", pairs, relation="bought", times=times),
            edges("product", "brand", brands),
        ]
    }
