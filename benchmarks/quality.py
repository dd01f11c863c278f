"""Scores Stencil's presets and its peers on four public graphs.

    python benchmarks/quality.py --data DIR

Finished runs are kept in the output folder and are not run again. Use a new folder after changing the model's code.
"""

import argparse
import os
import sys
from functools import cache
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

if not __package__:
    # Run as a script, the path starts at this folder; the imports below need its parent.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.datasets import DATASETS
from benchmarks.peers.base import Budget
from benchmarks.plots import plot
from benchmarks.results import RunLog
from benchmarks.runner import Runner
from benchmarks.sections import SECTIONS
from benchmarks.tables import markdown
from benchmarks.uses import extending, updating

_USES = {"extending": extending.run, "updating": updating.run}


def main() -> None:
    arguments = _parse_arguments()
    out, sources = arguments.out, arguments.data / "sources"
    out.mkdir(parents=True, exist_ok=True)
    _limit_threads(arguments.threads)
    load = cache(lambda name: DATASETS[name](sources))
    budget = Budget(arguments.cap, arguments.threads)
    runner = Runner(load, RunLog(out / "runs.jsonl"), budget, arguments.seeds)
    for name in arguments.sections:
        if name in _USES:
            text = _USES[name](load, arguments.graphs, arguments.seeds)
            print(text, flush=True)
            (out / f"{name}.md").write_text(text, encoding="utf-8")
            continue
        section = SECTIONS[name].only(arguments.graphs, arguments.methods)
        if section.cases and section.rows:
            results = runner.run(section)
            text = markdown(section.title, results)
            print(text, flush=True)
            (out / f"{name}.md").write_text(text, encoding="utf-8")
            plot(section.title, results, out / f"{name}.png")


def _parse_arguments() -> argparse.Namespace:
    labels = list(dict.fromkeys(row.label for section in SECTIONS.values() for row in section.rows))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder with the public files under sources/")
    add("--out", type=Path, default="build/quality", metavar="FOLDER", help="for the results (default: %(default)s)")
    add("--sections", nargs="+", choices=[*SECTIONS, *_USES], default=[*SECTIONS, *_USES], help="default: all")
    add("--graphs", nargs="+", choices=DATASETS, default=list(DATASETS), help="default: all")
    add("--methods", nargs="+", choices=labels, metavar="ROW", help="only these rows of the tables, such as dgi fast")
    add("--seeds", type=int, default=3, help="runs of each method on each graph (default: %(default)s)")
    add("--cap", type=float, default=30, help="CPU seconds for a trained peer (default: %(default)s)")
    add("--threads", type=int, default=1, help="for torch, BLAS and pycleora (default: %(default)s)")
    arguments = parser.parse_args()
    if not (arguments.data / "sources").is_dir():
        parser.error(f"{arguments.data} has no folder named sources")
    if min(arguments.seeds, arguments.cap, arguments.threads) <= 0:
        parser.error("--seeds, --cap and --threads must be above 0")
    return arguments


def _limit_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    threadpool_limits(threads)
    os.environ["RAYON_NUM_THREADS"] = str(threads)  # pycleora's pool


if __name__ == "__main__":
    main()
