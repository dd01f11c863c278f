"""Every preset on one device. It needs the library alone, so that it runs on a bare GPU machine."""

from functools import partial

import torch

from benchmarks.generated import planted
from benchmarks.timing import report
from benchmarks.timing.children import in_child, peak_memory
from benchmarks.timing.library import fit, scores_of, warm_up
from benchmarks.timing.plan import Loader, Plan
from stencil_core import StencilError

PRESETS = ("fast", "default", "paper")
_FIGURES = ["Seconds", "Steps", "Peak device GB", "Peak host GB", report.SCORES]


def run(plan: Plan) -> str:
    public = plan.among("dblp")
    graphs = public | {f"{size:,} nodes": partial(planted, size) for size in plan.sizes}
    rows = []
    for name, load in graphs.items():
        devices = dict.fromkeys([plan.device, "cpu"] if name in public else [plan.device])
        for preset in PRESETS:
            for device in devices:
                rows.append([f"{name}, `{preset}`", device, *_cells(load, preset, device)])
                report.note(f"device: {', '.join(rows[-1])}")
    hardware = torch.cuda.get_device_name() if plan.device == "cuda" else "the CPU"
    return report.section(
        f"The library on {hardware}",
        f"Wall time from a graph in host memory to vectors there, with torch {torch.__version__} and {plan.threads} "
        "host threads, after a tiny run that starts the device.",
        report.table(["", "Device", *_FIGURES], rows),
    )


def _cells(load: Loader, preset: str, device: str) -> list[str]:
    try:
        return in_child(_measure, load, preset, device)
    except (StencilError, RuntimeError, MemoryError) as error:
        # The largest graph may not fit, which should not cost the other rows.
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return [*[report.DASH] * (len(_FIGURES) - 1), f"failed with {cause}"]


def _measure(load: Loader, preset: str, device: str) -> list[str]:
    dataset = load()
    warm_up(preset, device)
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    seconds, vectors, steps = fit(dataset, device, preset=preset)
    peaks = torch.cuda.max_memory_allocated() if device == "cuda" else None, peak_memory()
    return [
        report.seconds(seconds),
        str(steps),
        *map(report.gigabytes, peaks),
        report.scores(scores_of(vectors, dataset)),
    ]
