import io

import numpy as np
import pytest
import torch
from torch.nn import functional

from stencil_core import Graph
from stencil_core.graph.forecast.triples import FactorisationSize
from stencil_core.triples import training
from stencil_core.triples.factorising import Factorising
from stencil_core.triples.holdout import hold_out
from stencil_core.triples.index import TripleIndex
from stencil_core.triples.training import ComplEx, Run
from stencil_core.tuning import triples as tuned
from tests.knowledge import as_graph, random_triples

CPU = torch.device("cpu")
INDEX = TripleIndex(Graph.from_dict(as_graph(random_triples(30, 400, ["a", "b"]))))


def test_a_step_with_all_entities_follows_the_published_loss(monkeypatch):
    monkeypatch.setattr(training, "_has_fast_bfloat16", lambda _: False)
    monkeypatch.setattr(tuned, "INITIAL_SCALE", 0.5)
    size = FactorisationSize(30, 2, INDEX.triples.size, rank=4, negatives=30, batch=INDEX.triples.size, steps=1)
    features = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    model = ComplEx(size, 4, features, CPU, seed=0)
    weights = {
        name: torch.tensor(model.state()[name], requires_grad=True) for name in ("entities", "hops", "feature_map")
    }

    entities = weights["entities"] + torch.from_numpy(features) @ weights["feature_map"]
    entities, hops = (torch.view_as_complex(rows.view(len(rows), -1, 2)) for rows in (entities, weights["hops"]))
    source, hop, target = map(torch.from_numpy, INDEX.triples.both_ways())
    loss = functional.cross_entropy(((entities[source] * hops[hop]) @ entities.conj().T).real, target, reduction="sum")
    loss += 0.1 * sum((rows.abs() ** 3).sum() for rows in (entities[source], hops[hop], entities[target]))
    head, relation, tail = map(torch.from_numpy, INDEX.triples)
    relation_scores = ((entities[head] * entities[tail].conj()) @ hops.T).real
    loss += 2 * tuned.RELATION_WEIGHT * functional.cross_entropy(relation_scores, relation, reduction="sum")
    loss.backward()

    list(model.train(Run(INDEX, penalty=0.1, steps=1, seed=0)))
    for name, weight in weights.items():
        np.testing.assert_allclose(model.state()[f"{name}.squares"], weight.grad.square(), rtol=1e-2, atol=1e-3)
        np.testing.assert_allclose(model.state()[name], weight.detach() - 0.3 * weight.grad.sign(), atol=1e-5)


@pytest.mark.parametrize("step", [3, 4, 20, 32, 34, 37])
def test_a_fit_that_is_resumed_ends_as_an_unbroken_one(monkeypatch, step):
    monkeypatch.setattr(tuned, "FEWEST_STEPS", 20)
    monkeypatch.setattr(tuned, "EPOCHS", 1)
    monkeypatch.setattr(tuned, "NEGATIVES", 10)
    held_out = hold_out(INDEX, seed=0)
    unbroken = Factorising(INDEX, held_out, CPU, seed=0)
    checkpoint = io.BytesIO()
    factors = unbroken.run(lambda: unbroken.step == step and unbroken.save(checkpoint))

    resumed = Factorising(INDEX, held_out, CPU, seed=0)
    checkpoint.seek(0)
    resumed.resume(checkpoint)
    steps = []
    np.testing.assert_array_equal(resumed.run(lambda: steps.append(resumed.step)).entities, factors.entities)
    np.testing.assert_array_equal(resumed.before_final_steps.entities, unbroken.before_final_steps.entities)
    assert (steps, resumed.penalty) == (list(range(step + 1, 38)), unbroken.penalty)


def test_the_model_is_sized_to_its_device(monkeypatch):
    monkeypatch.setattr(Graph, "node_count", 17_000)
    on_cpu, on_gpu = (FactorisationSize.of(INDEX.graph, on_gpu=on_gpu) for on_gpu in (False, True))
    assert (on_cpu.negatives, on_gpu.negatives) == (tuned.NEGATIVES, 17_000)
    assert on_gpu.rank > on_cpu.rank
    monkeypatch.setattr(Graph, "node_count", 2_000_000)
    assert 2 * 2_000_000 * FactorisationSize.of(INDEX.graph, on_gpu=False).rank <= tuned.MOST_VALUES
