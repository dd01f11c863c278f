"""Times Stencil, with each figure beside the quality of the same run and beside a peer.

    python benchmarks/speed.py --data DIR
    python benchmarks/speed.py --data DIR --device cuda

Run it on an otherwise idle machine. `step` and `convergence` need about 11 GB, for the full-batch peer.
"""

import argparse
import os
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

if not __package__:
    # Run as a script, the path starts at this folder; the imports below need its parent.
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from benchmarks.datasets import DATASETS
from benchmarks.timing.plan import Plan

SECTIONS = (
    "step",
    "convergence",
    "cleora",
    "million",
    "waits",
    "workers",
    "scaling",
    "small",
    "answers",
    "features",
    "device",
)
_SIZES = (10_000, 100_000, 1_000_000)
_SIZES_ON_CUDA = (*_SIZES, 10_000_000)
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS")


def main(argv: list[str] | None = None) -> None:
    arguments = parse_arguments(argv)
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, str(arguments.threads)))  # for the processes that are measured
    plan = Plan(
        graphs={name: partial(DATASETS[name], arguments.data / "sources") for name in arguments.graphs},
        sizes=sorted(set(arguments.sizes)),
        nodes=arguments.nodes,
        threads=arguments.threads,
        device=arguments.device,
        database_url=arguments.database_url,
        products=arguments.products,
        tenfold=arguments.tenfold,
        data=arguments.data.resolve(),
        earlier=arguments.earlier and arguments.earlier.resolve(),
    )
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in arguments.sections:
        # Imported only when asked for, so that `device` runs where the service's packages and the peers are missing.
        text = import_module(f"benchmarks.timing.{name}").run(plan)
        print(text, flush=True)
        (arguments.out / f"{name}.md").write_text(text, encoding="utf-8")


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="a folder with the public files under sources/")
    add("--out", type=Path, default="build/speed", metavar="FOLDER", help="for the tables (default: %(default)s)")
    add("--sections", nargs="+", choices=SECTIONS, help="default: `device` on cuda, and all the others on cpu")
    add("--device", choices=("cpu", "cuda"), default="cpu", help="for `device`; the others always use the CPU")
    add("--graphs", nargs="+", choices=DATASETS, default=list(DATASETS), help="leave out the other public graphs")
    add("--nodes", type=int, default=1_000_000, help="for `million`, `waits` and `workers` (default: %(default)s)")
    add(
        "--earlier",
        type=Path,
        metavar="CHECKOUT",
        help="of another commit, for `million` and `waits` to run beside this",
    )
    add("--products", type=int, default=Plan.products, help="in the smaller shop of `features` (default: %(default)s)")
    add("--tenfold", action="store_true", help="for `million` to run ten times its graph too, with 50 GB of disk")
    add("--sizes", type=int, nargs="+", help="of the generated graphs (default: 10 k, 100 k, 1 M; on cuda, 10 M too)")
    add("--database-url", metavar="URL", help="an empty Postgres database for the service (default: SQLite)")
    add("--threads", type=int, default=os.cpu_count() or 1, help="for torch, BLAS and pycleora (default: %(default)s)")
    arguments = parser.parse_args(argv)
    on_cuda = arguments.device == "cuda"
    arguments.sections = arguments.sections or (["device"] if on_cuda else [s for s in SECTIONS if s != "device"])
    arguments.sizes = arguments.sizes or list(_SIZES_ON_CUDA if on_cuda else _SIZES)
    if not (arguments.data / "sources").is_dir():
        parser.error(f"{arguments.data} has no folder named sources")
    if min(arguments.nodes, arguments.products, *arguments.sizes) < 100 or arguments.threads < 1:
        parser.error("--nodes, --products and --sizes must be 100 or more, and --threads 1 or more")
    if on_cuda:
        import torch

        if not torch.cuda.is_available():
            parser.error(f"torch {torch.__version__} finds no CUDA device. Use --device cpu --sections device")
    return arguments


if __name__ == "__main__":
    main()
