import pytest

from benchmarks.datasets import Dataset
from benchmarks.variants import RANDOM, no_features, noise_features, random_groups, random_links
from stencil_core import Graph


@pytest.mark.parametrize("variant", [random_links, random_groups])
def test_one_random_metapath_is_added(example, variant):
    assert [view.metapath.hops[0].relation.name for view in variant(example).views()] == [
        "written_by",
        "published_in",
        RANDOM,
    ]


def test_random_links_leave_a_direct_metapath_unambiguous():
    edges = {"source_type": "a", "relation": "cites", "target_type": "a", "source": ["x"], "target": ["y"]}
    dataset = random_links(Dataset(Graph.from_dict({"edges": [edges]}), ["a-a"]))
    assert [view.name for view in dataset.views()] == ["a-[cites]-a", "a-[random]-a"]


def test_features_are_replaced_in_a_copy(example):
    assert no_features(example).targets.features is None
    assert noise_features(example).targets.features.min() < 0
    assert example.targets.features.min() == 0
