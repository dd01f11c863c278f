import math
from itertools import pairwise

import pytest

from stencil_core import Graph
from stencil_core.analysis.neighbor_search import NeighborSearch
from stencil_core.analysis.spreading import spread
from stencil_service.graphs.loaded import loaded_graph_of
from tests.services import small_job

EDGES = {
    frozenset([(block["source_type"], source), (block["target_type"], target)])
    for block in small_job(700)["graph"]["edges"]
    for source, target in zip(block["source"], block["target"], strict=True)
}


def exists(path, source, target):
    stops = [(stop["type"], stop["node"]) for stop in path["nodes"]]
    return (stops[0][1], stops[-1][1]) == (source, target) and all(frozenset(pair) in EDGES for pair in pairwise(stops))


def test_every_path_is_in_the_graph_and_the_shares_add_up(papers):
    for other in papers.get("/neighbors/p0", k=8, explain=True).json()["neighbors"]:
        answer = papers.get("/explain", source="p0", target=other["node"]).json()
        assert answer["score"] == pytest.approx(other["score"], abs=1e-5)
        assert sum(answer["shares"].values()) == pytest.approx(answer["score"], abs=1e-5)
        assert list(answer["shares"]) == ["paper-author-paper", "paper-venue-paper", "relations", "features"]
        assert all(exists(path, "p0", other["node"]) for path in answer["paths"])
        assert other.get("reason") == next(iter(answer["paths"]), None)


def test_a_shared_author_comes_before_a_shared_venue(papers):
    found = papers.get("/neighbors/p0", k=50, explain=True).json()["neighbors"]
    answers = (papers.get("/explain", source="p0", target=other["node"]).json() for other in found)
    kinds = next(k for answer in answers if len(set(k := [p["nodes"][1]["type"] for p in answer["paths"]])) == 2)
    assert kinds == sorted(kinds)


def test_where_no_metapath_joins_two_it_gives_longer_paths_and_shared_features(service, films):
    answers = (
        service.get("/explain", params={"job": films, "source": "000", "target": f"{n:03}"}) for n in range(1, 48)
    )
    unjoined = [answer for reply in answers if (answer := reply.json())["note"]]
    assert {answer["note"].split(",")[0] for answer in unjoined} == {
        "No single metapath joins the two",
        "No path joins the two.",
    }
    assert {len(answer["paths"][0]["nodes"]) for answer in unjoined if answer["paths"]} == {5}
    assert any("plot: joke" in answer["shared_features"] for answer in unjoined)


def test_other_types_are_recommended_with_a_reason(papers):
    author = papers.get("/nodes", type="author").json()["nodes"][0]["node"]
    own = {node for edge in EDGES if ("author", author) in edge for kind, node in edge if kind == "paper"}
    options = {"type": "author", "among": "paper", "k": 30}
    ranked = [other["node"] for other in papers.get(f"/neighbors/{author}", **options | {"k": 700}).json()["neighbors"]]
    found = papers.get(f"/neighbors/{author}", **options, exclude_linked=True, explain=True).json()["neighbors"]
    assert own & set(ranked[:30])
    assert [other["node"] for other in found] == [node for node in ranked if node not in own][:30]
    assert exists(found[0]["reason"], author, found[0]["node"])


@pytest.mark.parametrize("options", [{}, {"ids": [f"Author {number}" for number in range(1, 40)]}])
def test_popularity_ranks_by_the_cosine_and_the_number_of_edges(papers, options):
    def rank(other):
        return -other["score"] - 0.2 * math.log1p(sum(("author", other["node"]) in edge for edge in EDGES))

    everyone = papers.get("/neighbors/p0", among="author", k=1000, **options).json()["neighbors"]
    found = papers.get("/neighbors/p0", among="author", popularity=0.2, **options).json()["neighbors"]
    assert [other["node"] for other in found] == [other["node"] for other in sorted(everyone, key=rank)[:10]]
    assert [other["node"] for other in found] != [other["node"] for other in everyone[:10]]


def test_neighbours_can_be_kept_to_a_list_of_ids_and_a_label(papers):
    ids = ["p3", "p9", "p2", "p0", "nobody"]
    found = papers.post("/neighbors", nodes=["p0"], ids=ids).json()["results"][0]["neighbors"]
    scores = {node: float(papers.vectors[0] @ papers.vectors[int(node[1:])]) for node in ids[:3]}
    assert [other["node"] for other in found] == sorted(scores, key=scores.get, reverse=True)
    assert {other["node"] for other in papers.get("/neighbors/p0", ids=ids, label="rare").json()["neighbors"]} == {
        "p2",
        "p3",
    }


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"exclude_linked": True, "popularity": 0.1},
        {"label": "rare", "popularity": 0.1},
        {"ids": [f"p{number}" for number in range(50)], "exclude_linked": True},
    ],
)
def test_the_library_gives_the_same_neighbours(papers, options):
    graph = Graph.from_dict(small_job(700)["graph"])
    graph.nodes["paper"].labels[:] = papers.nodes["labels"]
    vectors, authors = papers.vectors.astype("float32"), graph.nodes["author"].ids[:5]
    options |= {"type": "author", "among": "paper"}
    found = NeighborSearch(graph, {"paper": vectors, **spread(graph, "paper", vectors)}).neighbors(authors, **options)
    served = [result["neighbors"] for result in papers.post("/neighbors", nodes=authors, **options).json()["results"]]
    assert found == [[(one["node"], pytest.approx(one["score"], abs=1e-5)) for one in row] for row in served]


def test_nodes_of_which_nothing_is_known_are_no_neighbours(service):
    body = small_job(30, preset="fast", steps=0)
    body["graph"]["nodes"]["paper"] = {"ids": [*body["graph"]["nodes"]["paper"]["ids"], "blank", "void"]}
    job = service.train(body)
    of_blank, of_known = service.post("/neighbors", json={"job": job, "nodes": ["blank", "p0"], "k": 99}).json()[
        "results"
    ]
    assert (of_blank["neighbors"], len(of_known["neighbors"])) == ([], 29)
    assert of_blank["note"].startswith("The node has no edge and no feature")


def test_a_job_is_evaluated_by_its_labels(papers, service):
    evaluation = service.get(f"/jobs/{papers.id}/metrics").json()["evaluation"]
    assert evaluation["score"] > evaluation["baselines"]["features"] > evaluation["baselines"]["commonest_class"]


def test_what_cannot_be_explained_is_refused(papers):
    replies = [
        papers.get("/explain", source="p0", target="p0"),
        papers.get("/explain", source="p0", target="nobody"),
        papers.post("/neighbors", vectors=papers.vectors[:1].tolist(), exclude_linked=True),
        papers.post("/neighbors", nodes=papers.ids, explain=True),
    ]
    assert [reply.status_code for reply in replies] == [422, 404, 422, 413]


@pytest.mark.long("postgres")
def test_the_graph_is_read_outside_the_process_that_answers(service, papers, monkeypatch):
    monkeypatch.delattr("stencil_core.Graph.load")
    with service.store() as store, store.database.read() as session:
        assert loaded_graph_of(store, session, papers.id).graph.nodes["paper"].ids == papers.ids
