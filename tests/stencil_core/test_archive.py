import io

import numpy as np
import pytest

from stencil_core import StencilError
from stencil_core.archive import read_archive, write_archive
from tests.stencil_core.helpers import refused, written

ARRAYS = {"first": np.arange(3), "second": np.ones(2)}


def archive(kind="graph", version=1):
    return written(lambda file: write_archive(file, kind, version, {"note": "é"}, ARRAYS))


def outcome(data, path):
    path.write_bytes(data)
    try:
        header, arrays = read_archive(path, "graph", 1)
    except StencilError:
        return "refused"
    return header, {name: array.tolist() for name, array in arrays.items()}


def test_a_path_is_written_with_no_suffix_added(tmp_path):
    write_archive(tmp_path / "model.stencil", "model", 1, {}, {})
    assert [path.name for path in tmp_path.iterdir()] == ["model.stencil"]


def test_an_older_file_is_read():
    assert read_archive(archive(), "graph", 2)[0] == {"kind": "graph", "version": 1, "note": "é"}


def test_a_newer_file_asks_for_an_upgrade():
    with refused(StencilError, "version 2", "up to 1", "Upgrade"):
        read_archive(archive(version=2), "graph", 1)


def test_a_file_of_another_kind_is_named():
    with refused(StencilError, "model, not a graph"):
        read_archive(archive("model"), "graph", 1)


@pytest.mark.parametrize(
    "file",
    [
        io.BytesIO(),
        io.BytesIO(b"source,target\n"),
        io.BytesIO(archive().read()[:-30]),
        written(lambda file: np.save(file, np.ones(2))),
        written(lambda file: np.savez(file, vectors=np.ones(2))),
        written(lambda file: np.savez(file, header=np.array([{"kind": "graph", "version": 1}]))),
        archive(version="one"),
    ],
    ids=["empty", "text", "cut short", "npy", "other npz", "pickled", "version in words"],
)
def test_a_foreign_file_is_called_damaged(file):
    with refused(StencilError, "not a Stencil graph file", "damaged"):
        read_archive(file, "graph", 1)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        read_archive(tmp_path / "absent", "graph", 1)


@pytest.mark.parametrize("bits", [0x01, 0xFF])
def test_any_changed_byte_is_refused_or_harmless(bits, tmp_path):
    whole, path = archive().read(), tmp_path / "graph"
    allowed = ["refused", outcome(whole, path)]
    for place, byte in enumerate(whole):
        assert outcome(whole[:place] + bytes([byte ^ bits]) + whole[place + 1 :], path) in allowed, place


def test_a_changed_shape_does_not_pass_for_a_shorter_array():
    whole = written(lambda file: write_archive(file, "graph", 1, {}, {"long": np.ones(9000)})).read()
    with refused(StencilError, "damaged"):
        read_archive(io.BytesIO(whole.replace(b"(9000,)", b"(1000,)")), "graph", 1)
