from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

from benchmarks.generated import planted
from stencil_core import Config, MetapathError
from stencil_core.config import RANGES
from stencil_core.graph.forecast import forecast, largest_cost
from stencil_core.graph.forecast.sizes import FeatureSize, GraphSize
from tests.stencil_core.graphs import DENSE, SPARSE, library, view_of

PRESETS = ["fast", "default", "paper"]


@cache
def job(nodes=10_000):
    dataset = planted(nodes)
    return dataset.graph, dataset.views()


def with_features(features, kind="item"):
    graph, views = job()
    nodes = graph.nodes | {"item": replace(graph.nodes["item"], features=None)}
    return replace(graph, nodes=nodes | {kind: replace(nodes[kind], features=features)}), views


@pytest.mark.parametrize(
    ("options", "gigabytes", "seconds"),
    [
        ({}, 0.60, 2.2),
        ({"steps": 2, "batch_size": 8192}, 1.96, 7.9),
        ({"preset": "paper", "steps": 2, "batch_size": 4096}, 1.48, 7.7),
        ({"steps": 2, "walks": 1024}, 1.43, 3.5),
        ({"steps": 2, "walks": 64, "hardness": "de", "mixed_negatives": 512}, 1.11, 3.1),
    ],
)
def test_it_is_near_the_runs_recorded_in_the_docs(options, gigabytes, seconds):
    expected = forecast(*job(), Config.create(**options))
    assert 1 / 1.5 < expected.memory_bytes / 1e9 / gigabytes < 1.5
    assert 1 / 2 < expected.seconds / seconds < 2


def forecast_of_planted(nodes, monkeypatch, **options):
    """From the sizes that `planted(nodes)` has, without making it."""
    graph, views = job()
    small, factor = GraphSize.of(graph, views), nodes // 10_000
    features = FeatureSize(nodes, small.own.width, factor * small.own.entries)
    large = replace(small, nodes=nodes, all_nodes=factor * small.all_nodes, edges=factor * small.edges)
    monkeypatch.setattr(GraphSize, "of", lambda *_: replace(large, own=features, sources=[features]))
    only_edges = SimpleNamespace(edge_count=factor * graph.edge_count)
    return forecast(only_edges, views, Config.create(**options), budget_bytes=2**29)


@pytest.mark.parametrize(
    ("nodes", "gigabytes", "scratch_gigabytes", "seconds"), [(10**6, 1.2, 1.5, 10), (10**7, 1.8, 22.3, 128)]
)
def test_it_is_near_the_large_runs_recorded_in_the_docs(monkeypatch, nodes, gigabytes, scratch_gigabytes, seconds):
    expected = forecast_of_planted(nodes, monkeypatch)
    assert expected.memory_bytes / 1e9 == pytest.approx(gigabytes, rel=0.2)
    assert expected.disk_bytes / 1e9 == pytest.approx(scratch_gigabytes, rel=0.2)
    assert 1 / 2 < expected.seconds / seconds < 2


def test_a_million_nodes_take_what_a_gpu_was_seen_to_hold(monkeypatch):
    assert forecast_of_planted(10**6, monkeypatch, device="cuda").gpu_memory.whole == pytest.approx(2.8e9, rel=0.05)


def test_a_recommender_adds_its_own_time_and_memory():
    plain, recommending = (forecast(*job(), Config.create(), predict) for predict in (None, "item-owner"))
    assert recommending.seconds > plain.seconds + 5
    assert recommending.memory_bytes > plain.memory_bytes


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("paper", [{}, {"features": SPARSE}, {"features": DENSE * 0}], ids=["dense", "sparse", "zero"])
def test_a_tiny_job_costs_little_more_than_its_process(preset, paper):
    graph = library(**paper)
    expected = forecast(graph, [view_of(graph)], Config.create(preset=preset, batch_size=65_536))
    assert 300e6 < expected.memory_bytes < 400e6
    assert 0 < expected.seconds < 3


@pytest.mark.parametrize("preset", PRESETS)
def test_more_nodes_views_or_dimensions_cost_more(preset):
    (graph, views), config = job(), Config.create(preset=preset)
    usual = forecast(graph, views, config)
    for less in forecast(*job(1000), config), forecast(graph, views[:1], config):
        assert less.memory_bytes <= usual.memory_bytes
        assert less.seconds < usual.seconds
    assert forecast(graph, views, replace(config, dimensions=1024)).memory_bytes > usual.memory_bytes


def test_metapaths_cost_what_their_views_do():
    (graph, views), config = job(), Config.create()
    names = [view.name for view in views]
    assert forecast(graph, names, config) == forecast(graph, views, config)
    assert largest_cost(graph, names, config) == largest_cost(graph, views, config)


@pytest.mark.parametrize("metapaths", [[], "item-owner-item"])
def test_metapaths_that_are_no_list_are_refused_as_in_training(metapaths):
    with pytest.raises(MetapathError, match="Give a list of at least one metapath"):
        forecast(job()[0], metapaths, Config.create())


def test_steps_cost_time_alone_and_early_stopping_bounds_it():
    stopping, whole = (forecast(*job(), Config.create(steps=10**6, early_stopping=stops)) for stops in (True, False))
    assert stopping == forecast(*job(), Config.create())
    assert whole.memory_bytes == stopping.memory_bytes
    assert whole.seconds > 1000 * stopping.seconds


def test_settings_that_a_job_does_not_use_cost_nothing():
    assert forecast(*job(), Config.create(mixed_negatives=1024)) == forecast(*job(), Config.create())
    assert forecast(*job(), Config.create(preset="fast", walks=1024)) == forecast(*job(), Config.create(preset="fast"))


def test_the_features_of_other_types_count_where_the_target_has_none():
    borrowed = forecast(*with_features(np.ones((2500, 1000), dtype=np.float32), "owner"), Config.create())
    assert borrowed.memory_bytes > forecast(*with_features(None), Config.create()).memory_bytes + 50e6


@pytest.mark.parametrize("preset", PRESETS)
def test_the_largest_settings_are_past_any_worker(preset):
    largest = {name: RANGES[name][1] for name in ("dimensions", "walks", "steps", "batch_size", "mixed_negatives")}
    assert 100e9 < forecast(*job(), Config.create(preset=preset, **largest)).memory_bytes < 2**63


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"batch_size": 8192}, "lower config.batch_size"),
        ({"walks": 1024}, "lower config.walks"),
        ({"preset": "paper", "mixed_negatives": 1024}, "lower config.mixed_negatives"),
        ({"preset": "fast", "dimensions": 2048}, "lower config.dimensions"),
    ],
)
def test_the_advice_names_the_setting_to_lower(options, advice):
    assert advice in largest_cost(*job(), Config.create(**options))


@pytest.mark.parametrize("preset", PRESETS)
def test_the_advice_names_wide_features(preset):
    wide = sparse.eye_array(10_000, 10**8, format="csr", dtype=np.float32)
    assert "fewer feature columns" in largest_cost(*with_features(wide), Config.create(preset=preset))


def test_the_order_of_the_rows_does_not_decide_whether_features_are_dense():
    features = np.ones((10_000, 300), dtype=np.float32)
    features[::12] = 0  # every row that a stride of 156 would meet
    periodic, in_one_run = features, np.sort(features, axis=0)
    config = Config.create()
    assert forecast(*with_features(periodic), config).memory_bytes == pytest.approx(
        forecast(*with_features(in_one_run), config).memory_bytes, rel=0.01
    )
