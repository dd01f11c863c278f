import io
import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from stencil_core import Graph, StencilError
from stencil_core.graph.extension import extend_graph
from stencil_core.links.fitting import fit_recommender
from stencil_core.links.recommender import Recommender
from stencil_core.tuning import links as tuned
from tests.shops import aisle_of, all_edges, bought_by, edges, shop

SHOP = shop()


@pytest.fixture(scope="module")
def recommender():
    return fit_recommender(Graph.from_dict(SHOP), "user-item")


def nodes_of(found):
    return [item.node for item in found.items]


def reloaded(recommender, graph):
    recommender.save(file := io.BytesIO())
    return Recommender.load(io.BytesIO(file.getvalue()), graph)


def test_it_recommends_unlinked_items_of_the_users_aisle_best_first(recommender):
    users = [f"u{number}" for number in range(40)]
    for user, found in zip(users, recommender.recommend(users), strict=True):
        scores = [item.score for item in found.items]
        assert (found.basis, len(scores), scores) == ("links", 10, sorted(scores, reverse=True))
        assert not set(nodes_of(found)) & bought_by(SHOP, user)
        assert sum(aisle_of(item) == aisle_of(user) for item in nodes_of(found)) >= 8


def test_it_is_evaluated_beside_baselines_and_credits_its_relations(recommender):
    report = recommender.report
    baselines = report.evaluation.baselines
    assert (
        min(report.evaluation.score, baselines["item_cosine"])
        > 0.45
        > 4 * max(baselines["popular"], baselines["random"])
    )
    assert set(report.evaluation.other_metrics["ndcg@20"]) == {"score", "popular", "item_cosine"}
    assert set(report.relation_shares) == {"user-[bought]->item", "item-[to]->tag", "user-[friend]->user"}
    assert sum(report.signal_shares.values()) == pytest.approx(1)


def test_a_list_does_not_depend_on_its_batch_and_links_get_its_scores(recommender):
    alone, (_, among_others, _) = recommender.recommend(["u3"])[0], recommender.recommend(["u9", "u3", "nobody"])
    assert nodes_of(alone) == nodes_of(among_others)
    scores = recommender.score([("u9", "i0"), *(("u3", item) for item in nodes_of(alone))])
    assert scores[1:] == pytest.approx([item.score for item in alone.items], rel=1e-4)


def test_any_pair_can_be_scored(recommender):
    scores = np.array(recommender.score([("u0", f"i{number}") for number in range(320)]))
    is_near = np.arange(320) % 8 == 0
    assert (scores[is_near, None] > scores[~is_near]).mean() > 0.9
    assert 0 < scores.min() < scores.max() < 1


def test_a_source_with_no_links_is_served_by_its_friends_or_else_by_popularity(recommender):
    friendly, unknown = recommender.recommend(["u235", "nobody"])
    assert (friendly.basis, unknown.basis) == ("side_relations", "popular")
    assert sum(aisle_of(item) == aisle_of("u235") for item in nodes_of(friendly)) >= 8
    sales = Counter(SHOP["edges"][0]["target"])
    assert [sales[item] for item in nodes_of(unknown)] == [count for _, count in sales.most_common(10)]


def test_an_item_with_no_links_is_recommended_through_its_tags(recommender):
    lists = recommender.recommend([f"u{number}" for number in range(40)], 45)
    assert sum(f"i{312 + number % 8}" in nodes_of(found) for number, found in enumerate(lists)) >= 30


def test_baskets_are_completed(recommender):
    found, empty = recommender.complete([["i1", "i9", "i17", "unknown"], []])
    assert {aisle_of(item) for item in nodes_of(found)} == {1}
    assert not {"i1", "i9", "i17"} & set(nodes_of(found))
    assert (found.basis, empty.basis) == ("links", "popular")


def test_filters_leave_a_full_list(recommender):
    linked, every = bought_by(SHOP, "u0"), {f"i{number}" for number in range(320)}
    whole = nodes_of(recommender.recommend(["u0"], 1000)[0])
    assert (set(whole), len(whole)) == (every - linked, len(every - linked))
    assert nodes_of(recommender.recommend(["u0"], exclude=whole[:250])[0]) == whole[250:260]
    assert nodes_of(recommender.recommend(["u0"], ids=[whole[300], whole[2], *linked])[0]) == [whole[2], whole[300]]
    assert set(nodes_of(recommender.recommend(["u0"], 1000, exclude_linked=False)[0])) == every
    assert recommender.recommend(["u0"], ids=[])[0].items == []


def test_reasons_are_paths_of_the_graph(recommender):
    real, texts = all_edges(SHOP), []
    for start, found in [
        ({"u0"}, recommender.recommend(["u0"], 30, explain=True)[0]),
        ({"u235"}, recommender.recommend(["u235"], 5, explain=True)[0]),
        ({"i1", "i9"}, recommender.complete([["i1", "i9"]], 5, explain=True)[0]),
    ]:
        for item in found.items:
            for reason in item.reasons:
                stops = [(stop.type, stop.node) for stop in reason.nodes]
                assert stops[0][1] in start
                assert stops[-1][1] == item.node
                assert all(frozenset(pair) in real for pair in pairwise(stops))
                texts.append(reason.text)
    assert any(re.fullmatch(r"Same tag as .+: t\d+", text) for text in texts)
    assert any(re.fullmatch(r"\d+ people who bought .+ also bought this", text) for text in texts)
    assert not any(re.search(r"\bu\d", text) for text in texts)


def test_a_file_gives_the_same_answers_and_only_for_its_own_graph(recommender):
    again = reloaded(recommender, Graph.from_dict(SHOP))
    assert (again.recommend(["u1", "u235"]), again.report) == (
        recommender.recommend(["u1", "u235"]),
        recommender.report,
    )
    other = shop()
    other["nodes"]["item"]["ids"].reverse()
    with pytest.raises(StencilError, match="fitted on other 'item' nodes"):
        reloaded(recommender, Graph.from_dict(other))


def test_new_nodes_and_links_count_with_no_new_fit(recommender):
    fans = [(f"u{number}", "hit") for number in range(2, 160, 8)]
    pairs = [("newcomer", "i5"), ("newcomer", "i13"), ("newcomer", "i21"), *fans]
    grown = reloaded(recommender, extend_graph(recommender.graph, {"edges": [edges("user", "item", pairs)]}))
    newcomer, peer, stranger = grown.recommend(["newcomer", "u202", "u203"], 32)
    assert sum(aisle_of(item) == 5 for item in nodes_of(newcomer) if item != "hit") >= 28
    assert ("hit" in nodes_of(peer), "hit" in nodes_of(stranger)) == (True, False)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda r: r.recommend(["i0"]), "no 'user' with these ids: 'i0'"),
        (lambda r: r.recommend(["u0"], 0), "k is 0"),
        (lambda r: r.recommend(["u0"], ids=["x"]), "no 'item' with any of the ids"),
        (lambda r: r.score([("u0", "u1")]), "no 'item' with these ids"),
        (lambda r: fit_recommender(r.graph, "user-tag"), r"predict \('user-tag'\): No relation gives the hop"),
        (lambda r: fit_recommender(r.graph, "user-item-tag"), "It has 2 hops"),
    ],
)
def test_bad_questions_are_refused(recommender, call, message):
    with pytest.raises(StencilError, match=message):
        call(recommender)


def test_a_new_user_gets_the_items_of_its_like_and_not_a_new_item_that_nothing_leads_to():
    rng, one_hot = np.random.default_rng(0), np.eye(4)
    users, items = [f"u{n}" for n in range(82)], [f"i{n}" for n in range(41)]
    pairs = [(users[n], items[4 * m + n % 4]) for n in range(81) for m in rng.choice(10, 5, replace=False)]
    nodes = {"user": {"ids": users, "features": one_hot[np.arange(82) % 4]}}
    nodes["item"] = {"ids": items, "features": one_hot[np.arange(41) % 4]}
    source, target = zip(*pairs, strict=True)
    links = {"source_type": "user", "target_type": "item", "source": list(source), "target": list(target)}
    recommender = fit_recommender(Graph.from_dict({"nodes": nodes, "edges": [links]}), "user-item")
    (found,) = recommender.recommend(["u81"], 5, explain=True)
    assert {items.index(one.node) % 4 for one in found.items} == {1}
    for one in found.items:
        like, item = one.reasons[0].nodes
        assert ((like.node, item.node) in pairs, item.node, users.index(like.node) % 4) == (True, one.node, 1)


def test_a_filter_that_keeps_many_new_items_finds_the_best_of_them(recommender):
    new = [f"n{number}" for number in range(6000)]
    tags = [
        (item, f"t{tag}")
        for item, pair in zip(new, np.random.default_rng(0).integers(40, size=(len(new), 8)), strict=True)
        for tag in pair
    ]
    nodes = {"item": {"ids": new, "attributes": {"is_new": [True] * len(new)}}}
    grown = reloaded(
        recommender, extend_graph(recommender.graph, {"nodes": nodes, "edges": [edges("item", "tag", tags)]})
    )
    users = [f"u{number}" for number in range(16)]
    filtered, exact = grown.recommend(users, where={"is_new": True}), grown.recommend(users, ids=new)
    for found, best in zip(filtered, exact, strict=True):
        assert [item.score for item in found.items] == pytest.approx([item.score for item in best.items], rel=1e-4)


def test_a_large_graphs_recommender_keeps_its_one_walk_when_it_is_loaded(recommender, monkeypatch):
    def walks_of(fitted):
        return sum(signal.name == "random_walk" for signal in fitted._ranking.candidates.signals)

    with monkeypatch.context() as patch:
        patch.setattr(tuned, "MOST_LINKS_FOR_ALL_WALKS", 10)
        large = fit_recommender(recommender.graph, recommender.predict)
    loaded = reloaded(large, large.graph)
    assert (walks_of(recommender), walks_of(large), walks_of(loaded)) == (5, 1, 1)
    sources = list(large.graph.nodes[large.source_type].ids[:3])
    assert loaded.recommend(sources) == large.recommend(sources)
