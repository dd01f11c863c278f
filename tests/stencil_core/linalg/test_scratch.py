import errno
import io
import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.generated import planted
from benchmarks.variants import random_links
from stencil_core import Graph, Stencil
from stencil_core.graph import columns, ordering
from stencil_core.linalg import scratch, sparse
from stencil_core.linalg.scratch import DiskFullError, Scratch
from stencil_core.tuning import model as tuning
from tests.stencil_core.helpers import refused

LARGE = scratch.FEWEST_BYTES


@given(st.lists(st.tuples(st.integers(1, 20_000), st.integers(0, 9), st.booleans()), max_size=30))
def test_no_array_is_touched_while_it_lives(tmp_path_factory, steps):
    space, live = Scratch(30_000, tmp_path_factory.getbasetemp()), {}
    for number, (size, place, releases) in enumerate(steps):
        (array := space.take(size, np.dtype(np.uint8))).fill(number + 1)
        live[place] = number + 1, torch.from_numpy(array[size // 2 :])  # a view of it must keep it too
        del array
        if releases:
            space.release()
    assert all((values == number).all() for number, values in live.values())


def test_only_what_is_past_the_budget_goes_to_a_file_that_has_no_name(tmp_path):
    with Scratch(2 * LARGE, tmp_path) as space:
        held = [scratch.zeros(LARGE, np.uint8) for _ in range(2)]
        assert space.disk_bytes == 0
        for _ in range(3):  # each takes the place of the last
            scratch.zeros(LARGE, np.uint8)
    assert (space.disk_bytes, list(tmp_path.iterdir()), held[0].any()) == (LARGE, [], False)


@pytest.mark.parametrize(
    "use", [lambda: scratch.empty(LARGE, np.uint8), lambda: scratch.copy_on_disk(io.BytesIO(), 9).__enter__()]
)
def test_a_full_disk_is_a_clear_error(tmp_path, monkeypatch, use):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with Scratch(1, tmp_path), refused(DiskFullError, "scratch disk", "No space left", "raise the budget"):
        use()


@pytest.mark.parametrize("options", [{"steps": 3}, {"preset": "paper", "steps": 3}], ids=["default", "paper"])
def test_a_fit_on_disk_and_in_small_blocks_gives_the_same_vectors(tmp_path, monkeypatch, options):
    dataset = random_links(planted(600))
    dataset.targets.ids.reverse()
    dataset.graph.save(path := tmp_path / "graph.npz")
    expected = Stencil(dataset.metapaths, **options).fit(Graph.load(path)).embed()
    for module, name, value in [
        (scratch, "FEWEST_BYTES", 256),
        (sparse, "_ENTRIES_AT_ONCE", 300),
        (sparse, "_TRANSPOSED_AT_ONCE", 500),
        (ordering, "_ENTRIES_AT_ONCE", 300),
        (tuning, "CPU_BLOCK_VALUES", 2**13),
        (columns, "_ROWS_AT_ONCE", 50),
    ]:
        monkeypatch.setattr(module, name, value)
    with Scratch(4096, tmp_path) as space:
        found = Stencil(dataset.metapaths, **options).fit(Graph.load(path, access="map")).embed()
    assert space.disk_bytes > dataset.targets.features.nbytes
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)
