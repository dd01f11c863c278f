"""The null test: tables of pure chance are drafted and trained as they are, and every score must say so."""

from typing import NamedTuple

import numpy as np
import pytest

pytestmark = pytest.mark.parametrize("service", ["sqlite"], indirect=True)

CLASSES = ["red", "green", "blue"]


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def ids(self, prefix, among, count):
        return [f"{prefix}{number}" for number in self.rng.integers(among, size=count)]

    def dates(self, count):
        return np.datetime64("2024-01-01T00:00:00") + self.rng.integers(30_000_000, size=count)


def every(prefix, count):
    return [f"{prefix}{number}" for number in range(count)]


def shop(dice, is_timed):
    """A third party on each event."""
    purchases = {
        "customer_id": dice.ids("c", 200, 1500),
        "product_id": dice.ids("p", 600, 1500),
        "seller_id": dice.ids("s", 250, 1500),
    }
    return {
        "customers": {"id": every("c", 200)},
        "products": {"id": every("p", 600)},
        "sellers": {"id": every("s", 250)},
        "purchases": purchases | ({"purchased_at": dice.dates(1500)} if is_timed else {}),
    }


def orders(dice, is_timed):
    """Each customer has four. One with more would buy more, which is a real pattern."""
    heads = {"id": every("o", 800), "customer_id": every("c", 200) * 4, "store_id": dice.ids("s", 150, 800)}
    return {
        "customers": {"id": every("c", 200)},
        "products": {"id": every("p", 600), "price": dice.rng.lognormal(3, 1, 600).round(2)},
        "stores": {"id": every("s", 150)},
        "orders": heads | ({"ordered_at": dice.dates(800)} if is_timed else {}),
        "order_lines": {"order_id": dice.ids("o", 800, 2000), "product_id": dice.ids("p", 600, 2000)},
    }


def inverses(dice, is_timed):
    """Within one type, as triples. `has_part` reverses 97% of `part_of`."""
    parts, wholes = dice.ids("n", 400, 1600), dice.ids("n", 400, 1600)
    triples = {
        "head": parts + wholes[48:],
        "relation": ["part_of"] * 1600 + ["has_part"] * 1552,
        "tail": wholes + parts[48:],
    }
    return {"triples": triples | ({"created_at": dice.dates(3152)} if is_timed else {})}


def friends(dice, is_timed):
    pairs = {"user_id": dice.ids("u", 400, 1500), "friend_id": dice.ids("u", 400, 1500)}
    return {"users": {"id": every("u", 400)}, "friends": pairs | ({"created_at": dice.dates(1500)} if is_timed else {})}


class Case(NamedTuple):
    schema: object
    is_timed: bool
    predict: object = None
    """None leaves it to the draft, and False asks for vectors alone."""
    labelled: str | None = None
    """The table that gets random labels."""


CASES = {
    "shop": Case(shop, False),
    "shop-timed": Case(shop, True),
    "orders-timed": Case(orders, True),
    "inverses": Case(inverses, False, "{0}-[part_of]->{0}"),
    "friends-timed-labels": Case(friends, True, "{0}-{0}", "users"),
    "shop-vectors": Case(shop, False, False),
    "shop-timed-vectors": Case(shop, True, False),
    "orders-vectors": Case(orders, False, False),
    "inverses-vectors": Case(inverses, False, False),
    "shop-labels": Case(shop, True, False, "products"),
}
LONG = "shop", "inverses"


def as_csv(columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows]).encode()


def drafted_and_trained(service, case, seed):
    dice = Dice(seed)
    tables = case.schema(dice, case.is_timed)
    if case.labelled:
        tables[case.labelled]["label"] = dice.rng.choice(CLASSES, len(tables[case.labelled]["id"]))
    files = [("files", (f"{name}.csv", as_csv(columns))) for name, columns in tables.items()]
    draft = service.post("/graphs/draft", files=files).raise_for_status().json()
    graph = service.post("/graphs", data={"mapping": draft["yaml"]}, files=files).raise_for_status().json()
    predict = case.predict and case.predict.format(draft["mapping"]["target"])
    return service.train({"graph_id": graph["id"], "predict": predict, "config": {"preset": "fast"}})


def assert_chance(evaluation):
    """Within three standard errors of a share of so many cases. No baseline may find a leak either."""
    baselines = evaluation["baselines"]
    name = "random" if "random" in baselines else "commonest_class"
    chance = baselines[name]
    variance = 1 / 12 if evaluation["metric"] == "auc" else chance * (1 - chance)
    margin = 3 * (variance / evaluation["cases"]) ** 0.5
    assert evaluation["cases"] >= 50
    assert evaluation["score"] == pytest.approx(chance, abs=margin), evaluation
    assert max(baselines.values()) < chance + margin, evaluation
    assert name in evaluation["not_ahead_of"], evaluation


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.long) if name in LONG else name for name in CASES]
)
def test_random_tables_score_chance_with_a_warning(service, name):
    case = CASES[name]
    job = drafted_and_trained(service, case, seed=list(CASES).index(name))
    metrics = service.get(f"/jobs/{job}/metrics").json()
    evaluation = metrics["evaluation"]
    if case.predict is False:
        assert evaluation["metric"] == ("accuracy" if case.labelled else "auc")
    else:
        assert evaluation["metric"] == "recall@20"
        assert evaluation["baselines"]["random"] < 0.06
    assert_chance(evaluation)
    assert any("not clearly ahead of" in warning for warning in service.job(job)["warnings"])

    if case.labelled:
        assert metrics["micro_f1"] == pytest.approx(1 / len(CLASSES), abs=0.06)
        assert max(metrics["nmi"], metrics["ari"]) < 0.02
        service.until_ready(job)
        label_set = service.get(f"/jobs/{job}/labels/graph", params={"scores": True}).json()
        assert_chance(label_set["evaluation"])
        assert any("not clearly ahead of" in warning for warning in label_set["warnings"])
    service.delete(f"/jobs/{job}").raise_for_status()
