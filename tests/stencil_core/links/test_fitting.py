from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from stencil_core import Graph, StencilError
from stencil_core.evaluation.link_splits import LinkSplitter
from stencil_core.graph.metapaths import resolve_hop
from stencil_core.links.fitting import fit_recommender
from tests.shops import edges, shop


def random_pairs(sources, items, count, seed=0):
    rng = np.random.default_rng(seed)
    return sorted({(f"n{rng.integers(sources)}", f"n{rng.integers(items)}") for _ in range(count)})


def assert_chance(report):
    assert report.evaluation.score == pytest.approx(report.evaluation.baselines["random"], abs=0.02)
    assert "random" in report.evaluation.not_ahead_of


@pytest.mark.parametrize(("item_type", "predict"), [("item", "user-item"), ("user", "user-user")])
def test_on_random_links_it_reports_chance_and_warns(item_type, predict):
    graph = Graph.from_dict({"edges": [edges("user", item_type, random_pairs(500, 500, 6000))]})
    report = fit_recommender(graph, predict).report
    assert report.evaluation.score == pytest.approx(report.evaluation.baselines["random"], abs=0.02)
    assert "not clearly ahead of" in report.warnings[0]
    assert "'popular'" in report.warnings[0]


def test_a_copy_of_the_links_is_left_out():
    pairs = random_pairs(300, 400, 3000)
    orders = [(user, f"o{number}") for number, (user, _) in enumerate(pairs)]
    lines = [(f"o{number}", item) for number, (_, item) in enumerate(pairs)]
    blocks = [edges("user", "item", pairs, relation=name) for name in ("bought", "rated")]
    graph = Graph.from_dict({"edges": [*blocks, edges("user", "order", orders), edges("order", "item", lines)]})
    report = fit_recommender(graph, "user-[bought]->item").report
    assert report.evaluation.score < 0.1
    assert [warning.split()[0] for warning in report.warnings[:2]] == ["'user-[rated]->item'", "'user-order-item'"]
    with pytest.raises(StencilError, match="ambiguous: 2 relations"):
        fit_recommender(graph, "user-item")


def test_the_test_links_have_no_part_in_the_ranker(monkeypatch):
    graph = Graph.from_dict(shop(120, 160))
    split = LinkSplitter(graph, resolve_hop(graph, "user-item")).evaluation_split(np.random.default_rng(0))
    rankers = []
    for wanted in split.wanted, split.wanted[:, ::-1]:
        monkeypatch.setattr(LinkSplitter, "evaluation_split", lambda *_, wanted=wanted: replace(split, wanted=wanted))
        rankers.append(fit_recommender(graph, "user-item")._ranking.ranker)
    assert np.array_equal(rankers[0].linear, rankers[1].linear)


@pytest.mark.parametrize("inverse", ["has_part", "part_of"])
def test_a_near_inverse_does_not_give_the_links_away(inverse):
    pairs = random_pairs(1000, 1000, 5000)  # enough sources that sampling error is well within the tolerance
    reversed_pairs = [pair[::-1] for number, pair in enumerate(pairs) if number % 33]
    blocks = [edges("n", "n", pairs, relation="part_of"), edges("n", "n", reversed_pairs, relation=inverse)]
    assert_chance(fit_recommender(Graph.from_dict({"edges": blocks}), "n-[part_of]->n").report)


@pytest.mark.parametrize(("sellers", "is_the_products"), [(300, True), (300, False), (30, False)])
def test_a_third_party_does_not_give_the_links_away_where_rows_are_not_known(sellers, is_the_products):
    rng = np.random.default_rng(0)
    # With fewer customers, luck alone moves the recall as far as `assert_chance` allows.
    customer, product = rng.integers(900, size=4500), rng.integers(600, size=4500)
    seller = product % sellers if is_the_products else rng.integers(sellers, size=4500)
    columns = {"customer": customer.tolist(), "product": product.tolist(), "seller": seller.tolist()}
    blocks = [
        edges(one, other, zip(columns[one], columns[other], strict=True)) for one, other in combinations(columns, 2)
    ]
    assert_chance(fit_recommender(Graph.from_dict({"edges": blocks}), "customer-product").report)


def test_items_that_only_the_hidden_links_name_do_not_give_those_away():
    pairs = random_pairs(400, 1500, 2500)
    items = sorted({item for _, item in pairs})
    nodes = {"item": {"ids": items, "features": np.random.default_rng(0).random((len(items), 12))}}
    graph = Graph.from_dict({"nodes": nodes, "edges": [edges("user", "item", pairs)]})
    assert_chance(fit_recommender(graph, "user-item").report)


def test_with_times_it_follows_what_a_source_did_last():
    # Everyone walks along a ring of items, so the next items lie ahead; without times, those behind look as good.
    pairs = [(f"u{user}", f"i{(user * 7 + step) % 200}") for user in range(300) for step in range(12)]
    graph = Graph.from_dict({"edges": [edges("user", "item", pairs, times=list(range(12)) * 300)]})
    recommender = fit_recommender(graph, "user-item")
    assert recommender.report.evaluation.held_out.startswith("the last tenth of the times (1.1), cut at one moment")
    assert {item.node for item in recommender.recommend(["u0"], 2)[0].items} == {"i12", "i13"}


def test_features_alone_can_carry_the_signal():
    rng = np.random.default_rng(0)
    places = rng.random((400, 2))
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    pairs = [(a, int(b)) for a in range(400) for b in rng.choice(np.argsort(distances[a])[1:21], 2)]
    graph = Graph.from_dict(
        {"nodes": {"n": {"ids": range(400), "features": places}}, "edges": [edges("n", "n", pairs)]}
    )
    recommender = fit_recommender(graph, "n-n")
    assert recommender.report.evaluation.score > recommender.report.evaluation.baselines["item_cosine"] + 0.3
    assert next(iter(recommender.report.relation_shares)) == "n features"
    assert "7" not in [item.node for item in recommender.recommend(["7"], 400, exclude_linked=False)[0].items]


def test_too_few_links_give_a_warning_and_an_even_blend():
    pairs = [("ann", "tea"), ("ann", "milk"), ("bo", "tea"), ("cy", "rope")]
    recommender = fit_recommender(Graph.from_dict({"edges": [edges("user", "item", pairs)]}), "user-item")
    assert recommender.report.evaluation is None
    assert "too few links to hold any out" in recommender.report.warnings[0]
    assert [item.node for item in recommender.recommend(["bo"], explain=True)[0].items] == ["milk", "rope"]


def test_a_few_long_lists_are_evaluated_and_explained_by_what_few_items_share():
    albums = [(f"t{n}", f"a{n // 10}") for n in range(1200)]
    lists = [(f"l{n // 40}", f"t{n}") for n in range(400) if n % 10]
    formats = [(f"t{n}", f"f{n % 2}") for n in range(1200)]
    relations = [edges("list", "track", lists), edges("track", "album", albums), edges("track", "format", formats)]
    recommender = fit_recommender(Graph.from_dict({"edges": relations}), "list-track")
    evaluation = recommender.report.evaluation
    assert (evaluation.cases, evaluation.not_ahead_of) == (10, [])
    items = recommender.recommend(["l0"], 4, explain=True)[0].items
    assert {item.node: item.reasons[0].nodes[2].node for item in items} == {f"t{10 * n}": f"a{n}" for n in range(4)}
