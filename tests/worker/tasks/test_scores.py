import io

import numpy as np
import pytest

from stencil_core import Graph
from stencil_core.analysis.label_sets import LabelSet
from stencil_core.graph.metapaths import resolve_metapaths
from stencil_core.graph.views import build_view
from stencil_service.store.models import Job
from worker.tasks.train import scores
from worker.tasks.train.alignment import CarriedSet


def scored(labels, carried):
    rows = np.arange(len(labels))
    edges = [{"source_type": "paper", "target_type": "author", "source": rows, "target": rows % 7}]
    graph = Graph.from_dict({"nodes": {"paper": {"ids": rows, "labels": labels}}, "edges": edges})
    views = list(map(build_view, resolve_metapaths(graph, ["PAP"])))
    vectors = np.eye(2, dtype=np.float32)[[int(label == labels[0]) for label in labels]]
    carried = {key: CarriedSet("class", labels, moments={}) for key, labels in carried.items()}
    found = scores.fit_label_sets(None, Job(id="job"), graph, views, {"paper": vectors}, carried)
    found.score(vectors, labels)
    return found


def test_a_class_of_five_in_100_000_is_scored_and_learned():
    found = scored(["usual"] * 99_995 + ["rare"] * 5, {})
    (stored,) = found.label_sets
    assert (found.warnings, found.scores["scored_nodes"]) == ([], 10_000)
    assert LabelSet.load(io.BytesIO(stored.content)).classifier.classes == ["rare", "usual"]


@pytest.mark.parametrize(
    ("owner", "step", "losses", "sets"),
    [
        (scores, "score", ["not scored"], ["graph", "later"]),
        (scores, "warn_of_giveaways", ["not checked"], ["graph", "later"]),
        (LabelSet, "fit", ["no label set", "'later' was not carried over"], []),
    ],
)
def test_a_step_that_fails_is_a_warning_and_the_rest_go_on(monkeypatch, owner, step, losses, sets):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr(owner, step, fail)
    found = scored(["a", "b"] * 30, {("paper", "later"): {"0": "x", "1": "y"}})
    assert all(loss in text and "MemoryError" in text for loss, text in zip(losses, found.warnings, strict=True))
    assert ([stored.name for stored in found.label_sets], bool(found.scores)) == (sets, step != "score")


@pytest.mark.parametrize("kind", ["paper", "gone"])
def test_a_carried_set_whose_nodes_are_gone_is_left_behind(kind):
    found = scored(["a", "b"] * 30, {(kind, "later"): {"0": "x", "lost": "y"}})
    assert found.warnings == ["The label set 'later' was not carried over. Too few of its nodes are in this graph."]
