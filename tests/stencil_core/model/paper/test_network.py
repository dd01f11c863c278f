import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from stencil_core import Graph, GraphError
from stencil_core.graph.example import example_job
from tests.stencil_core.graphs import PAP, edges, graph_of, library
from tests.stencil_core.helpers import refused
from tests.stencil_core.models import small_model, vectors_of

CLASSES = np.arange(300) % 3


def planted_vectors(signal, **options):
    """Vectors for three classes that share no authors. Features are noise, plus each class's row of `signal`."""
    rng = np.random.default_rng(1)
    pairs = [(paper, 3 * k + own) for paper, own in enumerate(CLASSES) for k in rng.choice(10, 3, replace=False)]
    features = None if signal is None else np.random.default_rng(0).normal(size=(300, 60)) + signal[CLASSES]
    graph = graph_of(edges("paper", "author", pairs), paper={"ids": range(300), "features": features})
    return vectors_of(graph, [PAP], dimensions=4, batch_size=64, learning_rate=0.03, **options)


@pytest.mark.parametrize(("hardness", "has_features"), [("ppr", True), ("pe", True), ("none", False)])
def test_planted_classes_come_out_as_clusters(hardness, has_features):
    signal = np.random.default_rng(2).normal(0, 0.3, (3, 60)) if has_features else None
    vectors = planted_vectors(signal, hardness=hardness, steps=60)
    assert adjusted_rand_score(CLASSES, KMeans(3, n_init=10, random_state=0).fit_predict(vectors)) > 0.9


def test_training_finds_the_three_telling_columns_among_sixty():
    def mistakes(steps):
        vectors = planted_vectors(1.5 * np.eye(3, 60), hardness="none", steps=steps)
        return (CLASSES[(vectors @ vectors.T - 2 * np.eye(300)).argmax(axis=1)] != CLASSES).sum()

    assert mistakes(80) < mistakes(1) / 2


def test_a_model_with_no_features_refuses_other_nodes():
    model = small_model().fit(library(features=None))
    with refused(GraphError, "same nodes only"):
        model.embed(library(features=None, ids=range(13)))


def test_training_lowers_the_loss():
    losses = small_model(steps=60, hardness="none").fit(Graph.from_dict(example_job(papers=60)["graph"])).losses
    assert max(losses[-5:]) < min(losses[:5])
