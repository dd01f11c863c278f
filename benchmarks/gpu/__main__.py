"""Checks a GPU machine within eight minutes: the `gpu` tests, then real jobs beside the same jobs on the CPU."""

import argparse
import subprocess
import sys
import time
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.gpu.card import BusyWatch
from benchmarks.gpu.check import Check
from benchmarks.gpu.deadline import Deadline
from benchmarks.gpu.marked import ROOT
from benchmarks.gpu.rows import tables
from benchmarks.gpu.steps import FULL, SMALL, Step, Steps, dblp

_SECONDS = 8 * 60
_SECONDS_TO_STOP = 25  # kept back, for a service that has to be killed
_CHECKPOINT_SECONDS = "0.1"


def main() -> int:
    arguments = _parse_arguments()
    start = time.monotonic()
    check, watch = Check(Deadline(_SECONDS - _SECONDS_TO_STOP)), BusyWatch()
    check.find_cards()
    card = ", ".join(check.cards) or "none, so all runs on the CPU"
    print(f"Commit: {_commit()}. torch: {version('torch')}. Card: {card}.", flush=True)
    check.run_tests()
    print(f"The `gpu` tests: {check.tests}.", flush=True)
    with TemporaryDirectory(prefix="stencil-gpu-") as folder, watch.sampling():
        _run_jobs(check, Path(folder), arguments.data, is_small=arguments.small)
    print(f"\n{tables(check.rows, watch)}\n")
    for fault in check.faults:
        print(f"FAILED {fault}\n")
    print(f"{'Failed' if check.faults else 'Passed'}, in {time.monotonic() - start:.0f} seconds.")
    return 1 if check.faults else 0


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--small", action="store_true", help="a tiny graph and no million, as in CI")
    parser.add_argument("--data", type=Path, metavar="DIR", help="also train DIR/jobs/dblp.json.gz")
    arguments = parser.parse_args()
    if arguments.data and not _dblp_file(arguments.data).is_file():
        parser.error(f"There is no {_dblp_file(arguments.data)}.")
    return arguments


def _dblp_file(data: Path) -> Path:
    return data / "jobs" / "dblp.json.gz"


def _run_jobs(check: Check, folder: Path, data: Path | None, *, is_small: bool) -> None:
    steps = Steps(SMALL if is_small else FULL, folder)
    small: dict[str, Step] = {
        "train": steps.train,
        "resume": steps.resume,
        "extend": steps.extend,
        "update": steps.update,
        "recommend": steps.recommend,
    }
    large: dict[str, Step] = {}
    if data:
        large["dblp"] = partial(dblp, _dblp_file(data))
    if is_small:
        small["labels"] = steps.labels
    else:
        large["labels"] = steps.labels
        large["million"] = steps.million
    # With no card, jobs start as they would on one. That costs each job the imports, which the short form spares.
    settings = {} if check.cards or is_small else {"STENCIL_FRESH_PROCESSES": "true"}
    # Resuming needs frequent checkpoints. Those would slow the jobs whose times matter, which get another service.
    check.run_steps(small, STENCIL_CHECKPOINT_SECONDS=_CHECKPOINT_SECONDS, **settings)
    if large:
        check.run_steps(large, **settings)


def _commit() -> str:
    command = ["git", "describe", "--always", "--dirty", "--exclude=*"]
    try:
        return subprocess.check_output(command, cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):  # a copy of the files, or a machine with no git
        return "unknown"


if __name__ == "__main__":
    sys.exit(main())
