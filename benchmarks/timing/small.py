"""A small job on a service that is already up."""

import subprocess
import sys
import time
from statistics import median
from typing import Any

from benchmarks.service import Service, running_service
from benchmarks.timing import report
from benchmarks.timing.jobs import setting
from benchmarks.timing.plan import Plan
from benchmarks.timing.watching import wait_until_idle
from stencil_core.graph.example import example_job

_NODES = 300
_REPEATS = 5
_IMPORT_TORCH = "import time; start = time.perf_counter(); import torch; print(time.perf_counter() - start)"


def run(plan: Plan) -> str:
    body = example_job(_NODES) | {"config": {"device": "cpu"}}
    with running_service(plan.database_url) as service:
        rows = [
            ["Job, on an idle service", *_time_jobs(service, body, rest=True)],
            ["Job, straight after another", *_time_jobs(service, body, rest=False)],
        ]
    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT_TORCH])) for _ in range(_REPEATS)]
    return report.section(
        f"A job of {_NODES} nodes",
        f"{setting(plan)}. The default preset on the synthetic example, upload to `succeeded`; {_REPEATS} runs each.",
        report.table(
            ["", "Median seconds", "Longest", report.SCORES],
            [*rows, ["`import torch` in a fresh process", *_summary(imports), report.DASH]],
        ),
    )


def _time_jobs(service: Service, body: dict[str, Any], *, rest: bool) -> list[str]:
    times = []
    for _ in range(_REPEATS):
        if rest:
            wait_until_idle(service.pid)
        start = time.perf_counter()
        job = service.train(body)
        times.append(time.perf_counter() - start)
    return [*_summary(times), report.scores(service.metrics(job["id"]))]


def _summary(times: list[float]) -> list[str]:
    return [report.seconds(median(times)), report.seconds(max(times))]
