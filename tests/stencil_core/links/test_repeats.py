import io
import re

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.evaluation.purchases import Purchases
from stencil_core.graph.extension import extend_graph
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.links.fitting import fit_recommender
from stencil_core.links.recommender import Recommender
from stencil_core.links.repeats.fitting import window_of_repeats
from stencil_core.links.wording import Wording
from tests.shops import DAY, START, edges, grocer

GROCER = grocer()


@pytest.fixture(scope="module")
def fitted():
    steps = []
    return fit_recommender(Graph.from_dict(GROCER), "customer-product", on_progress=lambda *at: steps.append(at)), steps


@pytest.fixture(scope="module")
def recommender(fitted):
    return fitted[0]


def test_what_people_buy_again_is_ranked_with_the_rest_and_scored_as_it_is_served(recommender):
    evaluation = recommender.report.evaluation
    assert re.match(r"the last \d+ days, cut at one moment and with repeats", evaluation.held_out)
    assert set(evaluation.baselines) == {"buy_again", "popular", "item_cosine", "random"}
    assert evaluation.score > evaluation.baselines["buy_again"] > 2 * evaluation.baselines["popular"]
    assert evaluation.other_metrics["repeat_recall@20"]["score"] > 0.9
    assert evaluation.other_metrics["discovery_recall@20"]["score"] > 0.1

    items = recommender.recommend(["c0"], 40, explain=True)[0].items
    (staple,) = [item for item in items[:8] if item.node == "p0"]
    assert (staple.repeat, staple.reasons[0].text) == (True, "Bought 34 times, about every 9 days")
    assert not all(item.repeat for item in items)
    assert not any(item.repeat for item in recommender.recommend(["c0"], 40, exclude_linked=True)[0].items)
    assert recommender.score([("c0", item.node) for item in items]) == pytest.approx([item.score for item in items])


def test_the_fit_reports_each_step(fitted):
    _, steps = fitted
    assert steps == [(step, len(steps) - 1) for step in range(len(steps))]


def test_reasons_count_other_customers_truly_and_name_none(recommender):
    purchases = GROCER["edges"][0]
    buyers = {}
    for customer, product in zip(purchases["source"], purchases["target"], strict=True):
        buyers.setdefault(product, set()).add(customer)
    counted, texts = 0, []
    for customer in "c1", "c2", "c3":
        for item in recommender.recommend([customer], 15, exclude_linked=True, explain=True)[0].items:
            for reason in item.reasons:
                texts.append(reason.text)
                if match := re.fullmatch(r"(\d+) (?:people|person) who bought (\w+) also bought this", reason.text):
                    assert customer in buyers[match[2]]
                    assert int(match[1]) == len(buyers[match[2]] & buyers[item.node])
                    counted += 1
    assert counted
    assert any(text.startswith("Also by Brand") for text in texts)
    assert not any(re.search(r"\bc\d", text) for text in texts)


def test_a_visitor_and_a_new_product_get_their_chance(recommender):
    (for_visitor,) = recommender.complete([["p13"]], 5)
    assert [(item.node, item.repeat) for item in for_visitor.items if item.repeat] == [("p13", True)]
    lists = recommender.recommend([f"c{number}" for number in range(120)], 20)
    new = [(number, item.node) for number, one in enumerate(lists) for item in one.items if item.node[0] == "n"]
    assert new
    assert np.mean([number % 10 == int(node[1:]) for number, node in new]) > 0.5


def test_a_saved_recommender_answers_alike_and_follows_new_purchases(recommender):
    recommender.save(file := io.BytesIO())
    graph = Graph.from_dict(GROCER)
    again = Recommender.load(file, graph, keep_events=False)
    assert again.recommend(["c1"], explain=True) == recommender.recommend(["c1"], explain=True)

    times = [START + day * DAY for day in range(270, 300, 5)]
    later = extend_graph(
        graph, {"edges": [edges("customer", "product", [("c1", "p7")] * 6, relation="bought", times=times)]}
    )
    (before,), (after,) = (one.score([("c1", "p7")]) for one in (again, Recommender.load(file, later)))
    assert after > 5 * before


def test_a_double_click_or_an_absurd_date_changes_nothing():
    pairs = [(f"u{user}", f"i{(user * 7 + step) % 90}") for user in range(60) for step in range(30)]
    times = [START + (step * 10 + user % 10) * DAY for user in range(60) for step in range(30)]
    clicks = edges("user", "item", pairs * 2, times=times + [time + 1 for time in times])
    graph = Graph.from_dict({"edges": [clicks]})
    assert window_of_repeats(Purchases.of(graph, resolve_hop(graph, "user-item"))) is None
    typo = edges("customer", "product", [("c1", "p1")], relation="bought", times=[START * 3])
    graph = Graph.from_dict(GROCER | {"edges": [*GROCER["edges"], typo]})
    window = window_of_repeats(Purchases.of(graph, resolve_hop(graph, "customer-product")))
    assert window.horizon == pytest.approx(30 * DAY, rel=0.05)


@pytest.mark.parametrize(
    ("relation", "predict", "text"),
    [
        ("rating", "user-film", "38 people who rated Patton also rated this"),
        ("starred", "user-film", "38 people who starred Patton also starred this"),
        ("starred", "film-user", "38 films linked to Patton are also linked to this"),
        ("x", "user-film", "38 people linked to Patton are also linked to this"),
    ],
)
def test_a_reason_has_the_relations_own_verb(relation, predict, text):
    graph = Graph.from_dict({"edges": [edges("user", "film", [("a", "b")], relation=relation)]})
    assert Wording.of(graph, resolve_hop(graph, predict)).also_chose(38, "Patton") == text
