"""The Python examples in the docs of 0.2.0 still run. They are copied here, since the docs move on.

Each test imports for itself, so that a name which has moved fails only the examples that show it.
"""

from pathlib import Path

import numpy as np
import pytest

METAPATHS = ["paper-author-paper", "paper-venue-paper"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def graph():
    from stencil_core import Graph
    from stencil_core.graph.example import example_job

    return Graph.from_dict(example_job()["graph"])


@pytest.fixture(scope="module")
def model(graph):
    """One quick model serves every page."""
    from stencil_core import Stencil

    return Stencil(METAPATHS, preset="fast").fit(graph)


def test_scoring_saving_and_loading(graph, model):
    from stencil_core import Graph, Stencil
    from stencil_core.analysis.scores import score
    from stencil_core.model.evaluation import evaluate

    vectors = model.embed()
    assert len(model.metapath_weights) == 2
    assert model.config.workers == 1
    assert score(vectors, graph.nodes["paper"].labels).micro_f1 > 0.5
    assert evaluate(model, graph).baselines

    model.save("model.npz")
    graph.save("graph.npz")
    same = Stencil.load("model.npz").embed(Graph.load("graph.npz"))
    np.testing.assert_allclose(same, vectors, atol=1e-4)


def test_fitting_a_hetero_data():
    import torch
    from torch_geometric.data import HeteroData

    from stencil_core import Stencil

    data = HeteroData()
    data["paper"].x = torch.randn(4, 8, generator=torch.Generator().manual_seed(0))
    data["author", "writes", "paper"].edge_index = torch.tensor([[0, 0, 1, 1], [0, 1, 2, 3]])
    vectors = Stencil(["PAP"], steps=10).fit(data).embed()
    assert vectors.shape == (4, 64)


def test_a_graph_goes_to_pyg_and_back(graph):
    from stencil_core import Graph

    data = graph.to_pyg()
    assert list(data["paper"].stencil_ids) == list(graph.nodes["paper"].ids)
    assert list(data["paper"].stencil_names) == list(graph.nodes["paper"].names)
    assert set(data["paper"].stencil_classes) == set(graph.nodes["paper"].labels)
    assert Graph.from_pyg(data).edge_count == graph.edge_count


def test_fine_tuning(graph, model):
    import torch
    import torch.nn.functional as F

    from stencil_core.model.pyg import StencilEncoder

    data = graph.to_pyg()
    encoder = StencilEncoder(model, cached=True)
    head = torch.nn.Linear(encoder.out_channels, 4)
    groups = [{"params": encoder.parameters(), "lr": 1e-3}, {"params": head.parameters()}]
    optimizer = torch.optim.Adam(groups, lr=0.05)

    train, y = torch.arange(100), data["paper"].y
    for _ in range(20):
        optimizer.zero_grad()
        F.cross_entropy(head(encoder(data))[train], y[train]).backward()
        optimizer.step()
    classes = head(encoder(data)).argmax(dim=1)
    assert (classes == y).float().mean() > 0.5

    names = [name for name, _ in encoder.named_parameters()]
    assert "network.head.hidden" in names
    assert any(name.startswith("network.maps") for name in names)

    restored = StencilEncoder(model)
    restored.load_state_dict(encoder.state_dict())
    torch.testing.assert_close(restored(data), encoder(data))


def test_a_mapped_graph_within_a_scratch(graph):
    from stencil_core import Graph, Stencil
    from stencil_core.linalg.scratch import Scratch

    graph.save("graph.npz")
    with Scratch(budget_bytes=2**30, folder="."):
        mapped = Stencil(["paper-author-paper"], preset="fast").fit(Graph.load("graph.npz", access="map"))
    assert mapped.embed().shape == (300, 64)


def test_choosing_metapaths(graph):
    from stencil_core import Stencil
    from stencil_core.graph.ranking import choose_metapaths, rank_metapaths
    from stencil_core.graph.views import ViewCache

    cache = ViewCache()
    candidates = rank_metapaths(graph, "paper", view_cache=cache)
    chosen = choose_metapaths(graph, "paper", view_cache=cache)
    assert chosen == [candidate.metapath for candidate in candidates if candidate.chosen]
    model = Stencil(chosen, preset="fast").fit(graph, view_cache=cache)
    assert len(model.metapath_weights) == len(chosen)


def test_a_forecast(graph):
    from stencil_core import Config
    from stencil_core.graph.forecast import forecast

    config = Config.create(preset="fast")
    assert forecast(graph, ["paper-author-paper"], config).memory_bytes > 0
    assert forecast(graph, ["paper-author-paper"], config, budget_bytes=2**30).disk_bytes == 0


def test_searching_for_neighbors(graph, model):
    from stencil_core.analysis.neighbor_search import NeighborSearch
    from stencil_core.analysis.spreading import spread

    papers = model.embed()
    search = NeighborSearch(graph, {"paper": papers, **spread(graph, "paper", papers)})

    (similar,) = search.neighbors(["p0"], k=5)
    scores = [score for _node, score in similar]
    assert len(scores) == 5
    assert scores == sorted(scores, reverse=True)

    authors = graph.nodes["author"].ids[:2]
    to_read = search.neighbors(authors, type="author", among="paper", exclude_linked=True, popularity=0.05)
    assert [len(found) for found in to_read] == [10, 10]


def test_extending(graph, model):
    from stencil_core.graph.extension import extend_graph, warn_of_growth
    from stencil_core.model.extension import embed_new

    papers = model.embed()
    authors = graph.nodes["author"].ids[:2]
    paper = {"ids": ["new"], "features": graph.nodes["paper"].features[:1]}
    by = {"source_type": "paper", "target_type": "author", "source": ["new"], "target": authors[:1]}
    larger = extend_graph(graph, {"nodes": {"paper": paper}, "edges": [by]})

    new = embed_new(model, larger, len(papers), lambda rows: papers[rows])
    assert new.vectors.shape == (1, 64)
    assert larger.warnings + warn_of_growth(larger, "paper", len(papers), graph.edge_count) == []


def test_updating(graph, model):
    from stencil_core.graph.updating import update_graph
    from stencil_core.model.extension import embed_changed

    edited = {"paper": {"ids": ["p1"], "features": graph.nodes["paper"].features[[0]]}}
    change = update_graph(graph, {"graph": {"nodes": edited}, "remove": {"nodes": {"paper": ["p3"]}}})
    vectors = embed_changed(model, change, model.embed())
    assert len(vectors) == len(change.graph.nodes["paper"].ids) == 299


def test_predicting_labels(graph, model):
    from stencil_core.analysis.label_sets import LabelSet
    from stencil_core.labels.fitting import fit_predictor

    vectors = model.embed()
    known = np.arange(60)  # with 100 or more, the fit takes seconds
    linear = LabelSet.fit(known, graph.nodes["paper"].labels[:60], vectors.__getitem__)
    predictor = fit_predictor(graph, "paper", vectors, linear)
    probabilities = predictor.table(np.arange(60, 300))
    assert probabilities.shape == (240, len(predictor.classes))
    assert predictor.scores["evaluation"]


def test_predicting_numbers(graph, model):
    from stencil_core.analysis.number_sets import NumberSet
    from stencil_core.labels.fitting import fit_predictor

    vectors = model.embed()
    linear = NumberSet.fit(np.arange(40), vectors[:40, 0].astype(float), vectors.__getitem__)
    predictor = fit_predictor(graph, "paper", vectors, linear)
    assert len(predictor.table(np.arange(40, 300))) == 260


def test_recommending():
    from stencil_core import Graph
    from stencil_core.graph.example import example_job
    from stencil_core.links.fitting import fit_recommender
    from stencil_core.links.recommender import Recommender

    value = example_job(100)["graph"]
    value["nodes"]["paper"]["attributes"] = {"number": list(range(100))}
    graph = Graph.from_dict(value)
    recommender = fit_recommender(graph, "author-paper")
    assert recommender.report.evaluation or recommender.report.warnings
    assert isinstance(recommender.report.warnings, list)

    (for_author,) = recommender.recommend(["Author 1"], k=5, explain=True)
    assert (len(for_author.items), for_author.basis) == (5, "links")
    (for_visitor,) = recommender.complete([["p0", "p4"]], k=5)
    assert len(for_visitor.items) == 5
    (filtered,) = recommender.recommend(["Author 1"], k=5, where={"number": {"lt": 3}})
    assert 0 < len(filtered.items) <= 3
    scores = recommender.score([("Author 1", "p7")])

    recommender.save("recommender.npz")
    recommender = Recommender.load("recommender.npz", graph)
    assert recommender.score([("Author 1", "p7")]) == pytest.approx(scores)


def test_content_duplicates_and_outliers(graph):
    from stencil_core.analysis.content import Content
    from stencil_core.analysis.duplicates import find_duplicates
    from stencil_core.analysis.outliers import Outliers

    content = Content(graph.nodes["paper"])
    alike = content.nearest(content.rows.take([0]), k=5, allowed=None, excluded={0})
    assert len({row for row, _score in alike} - {0}) == 5
    assert len(find_duplicates(graph, "paper", limit=10)) == 10
    assert len(Outliers(graph, "paper").worst(10)) == 10


def test_describing_clusters(graph):
    from stencil_core.analysis.descriptions import describe_clusters

    _, clusters = np.unique(graph.nodes["paper"].labels, return_inverse=True)
    descriptions = describe_clusters(graph, "paper", clusters)
    assert len(descriptions) == 4
    assert all(one.title and one.traits for one in descriptions)


def test_reading_tables_through_stored_transforms():
    from stencil_tables import Transforms, parse_mapping, read_tables

    text = "tables: [{file: papers.csv, type: paper, id: id, links: venue, features: [year, topic]}]"
    mapping = parse_mapping(text)
    Path("old.csv").write_text("id,venue,year,topic\n1,KDD,2019,graphs\n2,KDD,2021,graphs\n")
    reading = read_tables(mapping, {"papers.csv": Path("old.csv")})
    assert reading.graph.warnings == []
    assert reading.counts

    reading.transforms.save("transforms.npz")
    Path("new.csv").write_text("id,venue,year,topic\n3,WWW,2024,search\n")
    later = read_tables(mapping, {"papers.csv": Path("new.csv")}, transforms=Transforms.load("transforms.npz"))
    assert later.graph.nodes["paper"].features.shape[1] == reading.graph.nodes["paper"].features.shape[1]


def test_reading_a_networkx_graph():
    import networkx

    from stencil_tables import draft_mapping, parse_mapping, read_tables

    files = {"karate": networkx.karate_club_graph()}
    graph = read_tables(parse_mapping(draft_mapping(files, label="club")), files).graph
    assert graph.edge_count == 78


def test_reading_a_database():
    from stencil_tables import draft_mapping, parse_mapping, read_tables
    from stencil_tables.sources.connections import connect
    from tests.stencil_tables.shop import make_shop

    url = f"sqlite:///{Path.cwd()}/shop.sqlite"
    make_shop(url)
    with connect(url) as database:
        files = {database.name: database}
        graph = read_tables(parse_mapping(draft_mapping(files)), files).graph
    assert graph.edge_count > 0


@pytest.mark.parametrize("service", ["sqlite"], indirect=True)
def test_the_client(service, monkeypatch):
    import pandas as pd

    from stencil_client import Client, ServiceError, Tables

    monkeypatch.setenv("STENCIL_URL", str(service.client.base_url))
    films = pd.DataFrame(
        {
            "title": ["Alien", "Aliens", "Avatar", "Gladiator"],
            "director": ["Scott", "Cameron", "Cameron", "Scott"],
            "lead": ["Weaver", "Weaver", "Worthington", "Crowe"],
        }
    )
    mapping = "tables: [{file: films, type: film, id: title, links: [director, lead]}]"
    metapaths = ["film-director-film", "film-lead-film"]

    with Client() as client:
        # Other tests share the service, so the job has a name of its own and is deleted.
        job = client.train(Tables(mapping, {"films": films}), metapaths, name="released-films", preset="fast")
        assert job.info["status"] == "succeeded"
        assert job.embeddings().to_frame().shape == job.embeddings().vectors.shape == (4, 64)
        assert len(job.neighbors("Alien", k=2)) == 2
        job.delete()
        with pytest.raises(ServiceError) as refusal:
            job.refresh()
    assert refusal.value.status == 404
