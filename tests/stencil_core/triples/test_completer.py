import io

import numpy as np
import pytest

from stencil_core import Graph, GraphError, StencilError
from stencil_core.errors import choices
from stencil_core.graph.updating import update_graph
from stencil_core.triples import Completer, fit_completer
from stencil_core.triples.reasons import _phrase
from stencil_core.tuning import triples as tuned
from tests.knowledge import as_graph, country_of, people, random_triples

GRAPH = Graph.from_dict(as_graph(people()))
STATELESS = [f"person{number}" for number in range(10)]


@pytest.fixture(scope="module")
def completer():
    return fit_completer(GRAPH, device="cpu")


def reloaded(completer, graph, kept=None):
    completer.save(file := io.BytesIO())
    file.seek(0)
    return Completer.load(file, graph, kept)


def best(completer, relation, nodes, k=1, **options):
    reverse = options.pop("reverse", False)
    lists = completer.along(relation, reverse=reverse, sources=nodes).recommend(nodes, k, **options)
    return [[item.node for item in found.items] for found in lists]


def test_it_answers_in_both_directions_and_leaves_out_what_is_known(completer):
    assert best(completer, "citizen_of", STATELESS) == [[country_of(person)] for person in STATELESS]
    assert best(completer, "citizen_of", ["country3"], reverse=True) == [["person3"]]
    assert "country3" not in best(completer, "citizen_of", ["person13"], k=20)[0]
    (found,) = completer.along("citizen_of").recommend(["person13"], 1, exclude_linked=False)
    assert (found.items[0].node, found.items[0].repeat) == ("country3", True)
    assert "person5" not in best(completer, "knows", ["person5"], k=400)[0]


def test_filters_hold_and_a_pair_scores_as_it_ranks(completer):
    listed = best(completer, "citizen_of", ["person1"], k=5, ids=["country1", "country2"], exclude=["country1"])
    assert listed == [["country2"]]
    along = completer.along("citizen_of")
    lists = along.recommend(["person2", "person1"], 3)
    pairs = [
        (node, item.node) for node, found in zip(["person2", "person1"], lists, strict=True) for item in found.items
    ]
    scores = [item.score for found in lists for item in found.items]
    assert along.score([*pairs, pairs[0]]) == pytest.approx([*scores, scores[0]], rel=1e-4)


def test_a_reason_is_a_rule_with_its_path_and_its_record(completer):
    (found,) = completer.along("citizen_of").recommend(["person1"], 1, explain=True)
    reason = found.items[0].reasons[0]
    assert reason.text == f"born in city1, which is in country1; true in 100% of {reason.cases} such cases"
    assert [stop.node for stop in reason.nodes] == ["person1", "city1", "country1"]
    assert reason.cases == reason.true_cases > 250
    (found,) = completer.along("citizen_of", reverse=True).recommend(["country1"], 1, explain=True)
    assert found.items[0].reasons[0].text.startswith("city1 is in country1, and person1 is born in city1; true in")


def test_with_no_trees_a_sure_rule_still_gives_a_likely_answer(completer):
    assert not completer.report.signal_shares
    (found,) = completer.along("citizen_of").recommend(["person1"], 20)
    assert found.items[0].score > 0.8
    assert sum(item.score for item in found.items) == pytest.approx(1, abs=1e-3)


def test_a_relation_in_capitals_is_worded_plainly_and_found_from_its_lower_case():
    assert _phrase("BORN_IN") == "born in"
    assert choices("born_in", ["SPEAKS", "BORN_IN"]).startswith("Did you mean 'BORN_IN'?")


def test_the_likeliest_missing_links_are_those_that_were_left_out(completer):
    links = completer.missing(limit=10, explain=True)
    assert {(link.head.node, link.relation, link.tail.node) for link in links} == {
        (person, "citizen_of", country_of(person)) for person in STATELESS
    }
    assert [link.score for link in links] == sorted((link.score for link in links), reverse=True)
    assert all(link.reasons[0].signal == "rule" for link in links)
    assert {link.relation for link in completer.missing("knows", 5)} == {"knows"}


def test_the_evaluation_tells_the_relations_that_can_be_learned_from_those_that_cannot(completer):
    report = completer.report
    assert (report.evaluation.metric, report.evaluation.not_ahead_of, report.warnings) == ("mrr", [], [])
    assert report.evaluation_by_relation["citizen_of"]["mrr"] > 0.7
    assert report.evaluation_by_relation["knows"]["mrr"] < 0.15
    assert sum(one["cases"] for one in report.evaluation_by_relation.values()) == report.evaluation.cases


def test_random_triples_score_as_chance_though_an_inverse_restates_them(monkeypatch):
    monkeypatch.setattr(tuned, "RANK", 32)
    triples = random_triples(300, 2500, ["part_of", "near"])
    inverses = [(tail, "has_part", head) for head, relation, tail in triples[80:] if relation == "part_of"]
    report = fit_completer(Graph.from_dict(as_graph(triples + inverses)), device="cpu").report
    evaluation = report.evaluation
    assert evaluation.score == pytest.approx(evaluation.baselines["chance"], abs=0.025)
    assert "chance" in evaluation.not_ahead_of
    assert "not clearly ahead" in report.warnings[0]
    assert evaluation.other_metrics["mrr_of_restated"]["score"] > 0.9


def test_the_triples_of_an_update_count_at_once(completer):
    added = as_graph([("person900", "born_in", "city7"), ("person1", "citizen_of", "country1")])
    added["nodes"] = {"person": {"ids": ["person900", "person901"]}}
    change = update_graph(GRAPH, {"graph": added, "remove": {"nodes": {"person": ["person0"], "city": ["city39"]}}})
    updated = reloaded(completer, change.graph, change.kept)
    assert best(updated, "citizen_of", ["person900", "person2"]) == [["country7"], ["country2"]]
    assert best(updated, "citizen_of", ["person1"]) != [["country1"]]
    assert "person0" not in best(updated, "citizen_of", ["country0"], k=500, reverse=True)[0]
    (unlinked,) = updated.along("born_in").recommend(["person901"], 3)
    assert (unlinked.basis, len(unlinked.items)) == ("popular", 3)


def test_a_saved_completer_answers_alike_and_refuses_another_graph(completer):
    loaded = reloaded(completer, GRAPH)
    assert loaded.report == completer.report
    pairs = [("person1", "country1"), ("person1", "country2")]
    assert loaded.along("citizen_of").score(pairs) == pytest.approx(
        completer.along("citizen_of").score(pairs), rel=0.02
    )
    with pytest.raises(GraphError, match="fitted on other 'person' nodes"):
        reloaded(completer, Graph.from_dict(as_graph(people()[:40] + people()[:39:-1])))
    with pytest.raises(GraphError, match=r"differs in these relations: 'person-\[knows\]->person'"):
        reloaded(completer, Graph.from_dict(as_graph([one for one in people() if one[1] != "knows"])))


@pytest.mark.parametrize(
    ("relation", "options", "message"),
    [
        ("citizen", {}, "no relation 'citizen'. Did you mean 'citizen_of'. Use one of: 'in', 'born_in', 'knows'"),
        (None, {}, "Say which relation .* 'in', 'born_in', 'knows', 'citizen_of'"),
        ("born_in", {"sources": ["city1"]}, "'city1' has the type 'city', where 'born_in' needs 'person'. .* 'in'"),
        ("born_in", {"items": ["country1"]}, "'country1' has the type 'country', where 'born_in' needs 'city'"),
    ],
)
def test_a_wrong_relation_or_type_lists_what_there_is(completer, relation, options, message):
    with pytest.raises(StencilError, match=message):
        completer.along(relation, **options)


def test_a_tiny_graph_answers_and_a_shared_name_is_settled_by_the_nodes_type():
    triples = [("user1", "in", "city1"), ("user2", "in", "city2"), ("city1", "in", "land1"), ("city2", "in", "land2")]
    completer = fit_completer(Graph.from_dict(as_graph(triples)), device="cpu")
    assert "too few triples" in completer.report.warnings[0]
    assert best(completer, "in", ["user1"]) + best(completer, "in", ["city1"]) == [["city2"], ["land2"]]
    assert best(completer, "city-land", ["land1"], reverse=True) == [["city2"]]
    assert len(completer.missing()) == 4
    with pytest.raises(StencilError, match=r"2 relations are called 'in'\. Write one of: 'user-\[in\]->city'"):
        completer.along("in")


def test_a_node_with_no_triple_is_answered_by_its_features():
    rng = np.random.default_rng(0)
    films = [f"film{number}" for number in range(200)]
    features = np.eye(5)[np.arange(200) % 5] + rng.normal(0, 0.1, (200, 5))
    graph = as_graph([(film, "genre", f"genre{number % 5}") for number, film in enumerate(films) if number >= 20])
    graph["nodes"] = {"film": {"ids": films, "features": features}}
    completer = fit_completer(Graph.from_dict(graph), device="cpu")
    assert best(completer, None, films[:20]) == [[f"genre{number % 5}"] for number in range(20)]
