import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.speed import parse_arguments
from benchmarks.timing import cleora, convergence, device, library
from benchmarks.timing.children import in_child, peak_memory
from benchmarks.timing.library import Run
from benchmarks.timing.plan import Plan
from benchmarks.timing.scaling import Cost, Size, growth_table
from benchmarks.timing.watching import MemoryWatch
from stencil_core.analysis import scores

BARE_MACHINE = """
import sys
sys.modules.update(dict.fromkeys(["stencil_service", "pydantic", "httpx", "psutil", "matplotlib", "pycleora"]))
from benchmarks import speed
from benchmarks.timing import device
device.PRESETS, device.in_child = ["fast"], lambda function, *args: function(*args)
speed.main(sys.argv[1:])
"""


@pytest.fixture
def data(tmp_path):
    (tmp_path / "sources").mkdir()
    return ["--data", str(tmp_path)]


@pytest.fixture
def plan(example, monkeypatch):
    """The library's sections then run in this process, and score once."""
    for module in cleora, convergence, device:
        monkeypatch.setattr(module, "in_child", lambda function, *args: function(*args))
    monkeypatch.setattr(scores, "_RUNS", 1)
    return Plan({"dblp": lambda: example}, sizes=[], nodes=100, threads=1)


def cells(markdown, label):
    (line,) = (line for line in markdown.splitlines() if line.startswith(f"| {label}"))
    return [cell.strip() for cell in line.split("|")[2:-1]]


def runs(*points):
    return [Run(seconds, {"micro_f1": f1}, steps) for steps, (seconds, f1) in enumerate(points)]


def test_cuda_runs_the_device_section_alone_and_further(data, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    on_cpu, on_cuda = parse_arguments(data), parse_arguments([*data, "--device", "cuda"])
    assert "device" not in on_cpu.sections
    assert on_cuda.sections == ["device"]
    assert on_cuda.sizes == [*on_cpu.sizes, 10_000_000]


def test_cuda_is_refused_where_there_is_none(data, monkeypatch, capsys):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SystemExit):
        parse_arguments([*data, "--device", "cuda"])
    assert "no CUDA device" in capsys.readouterr().err


def test_the_device_section_needs_only_the_library(data, tmp_path):
    options = ["--sections", "device", "--graphs", "acm", "--sizes", "100", "--threads", "1", "--out", tmp_path]
    subprocess.run([sys.executable, "-c", BARE_MACHINE, *data, *options], cwd=Path(__file__).parents[2], check=True)
    assert cells((tmp_path / "device.md").read_text(), "100 nodes, `fast`")[-1].count(" / ") == 3


def test_a_run_that_does_not_fit_costs_only_its_own_row(plan, monkeypatch):
    def fit(dataset, name, preset):
        if preset != "fast":
            raise MemoryError("too\nlarge")
        return library.fit(dataset, name, preset=preset)

    monkeypatch.setattr(device, "fit", fit)
    markdown = device.run(plan)
    assert cells(markdown, "dblp, `paper`")[-1] == "failed with MemoryError: too large"
    assert float(cells(markdown, "dblp, `fast`")[-1].split("/")[0]) > 50


def test_both_libraries_are_scored(plan):
    markdown = cleora.run(plan)
    assert [cells(markdown, f"dblp, {name}")[-1].count(" / ") for name in ("`fast`", "pycleora")] == [3, 3]


def test_an_untrained_model_that_reaches_the_bar_takes_no_steps(plan, monkeypatch):
    monkeypatch.setitem(convergence.PUBLISHED, "dblp", 0.1)
    row = cells(convergence.run(plan), "dblp, the paper's")
    assert (row[1], row[4]) == ("0", "0")


def test_the_peer_is_stopped_once_past_its_limit(plan):
    assert [run.steps for run in convergence._full_batch_runs(plan.graphs["dblp"], bar=2, limit=0)] == [0]


@pytest.mark.parametrize(
    ("bar", "expected"),
    [
        (0.5, ["1.00", "0", "60.00", "30.0", "1", "70.00", "30.0"]),
        (0.8, ["2.00", "1", "90.00", "stopped at 50.0", "2", "75.00", "over 25.0"]),
        (1.0, ["not reached in 2.00", "1", "90.00", "stopped at 50.0", "2", "75.00", "—"]),
    ],
)
def test_each_side_counts_its_first_run_to_reach_the_bar(bar, expected):
    assert convergence.compare(runs((1, 0.6), (2, 0.9)), runs((10, 0.4), (30, 0.7), (50, 0.75)), bar) == expected


def test_growth_stands_beside_that_of_the_edges():
    small = Size(10, 60, 0.9, {"reading": Cost(1, 10**9), "indexing": Cost(0, None)})
    large = Size(100, 600, 0.9, {"reading": Cost(5, 2 * 10**9), "indexing": Cost(1, None)})
    markdown = growth_table([small, large])
    assert cells(markdown, "Edges") == ["60", "600", "10.0"]
    assert cells(markdown, "reading") == ["1.00 / 1.00", "5.00 / 2.00", "5.0 / 2.0"]
    assert cells(markdown, "indexing")[-1] == "— / —"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a child may inherit the figure")
def test_a_childs_peak_memory_is_its_own():
    assert 0 < in_child(peak_memory) < peak_memory() / 2


def test_a_watch_sees_memory_taken_in_its_block():
    with MemoryWatch(os.getpid()) as before:
        pass
    with MemoryWatch(os.getpid()) as during:
        held = b"x" * 10**8
    assert during.peak - before.peak > len(held) / 2
