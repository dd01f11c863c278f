"""A whole default job against one full-batch step."""

import time

from benchmarks.peers.full_batch import FullBatch
from benchmarks.service import running_service
from benchmarks.timing import report
from benchmarks.timing.children import in_child, peak_memory
from benchmarks.timing.graph_files import saved
from benchmarks.timing.jobs import setting, upload_and_train
from benchmarks.timing.library import scores_of, tiny
from benchmarks.timing.plan import Loader, Plan


def run(plan: Plan) -> str:
    rows = []
    for name, load in plan.among("dblp").items():
        report.note(f"step: {name}")
        with saved(load) as file, running_service(plan.database_url) as service:
            job = upload_and_train(service, file)
        figures = report.seconds(job.seconds), report.gigabytes(job.metrics["peak_memory_bytes"])
        label = f"{name}, default job: upload to `succeeded`, {len(job.metrics['loss'])} steps"
        rows.append([label, *figures, report.scores(job.metrics)])
        rows.append([f"{name}, full-batch `GATConv`: one step", *in_child(_one_step, load)])
    return report.section(
        "A whole job against one full-batch step",
        f"{setting(plan)}. The step is forward, all-pairs loss, backward and optimiser, over views that are already "
        "built; its scores are those after that step. Memory is that of the process that trains.",
        report.table(["", "Seconds", "Peak GB", report.SCORES], rows),
    )


def _one_step(load: Loader) -> list[str]:
    FullBatch(tiny()).step()
    dataset = load()
    model = FullBatch(dataset)
    start = time.perf_counter()
    model.step()
    seconds, peak = time.perf_counter() - start, peak_memory()
    return [report.seconds(seconds), report.gigabytes(peak), report.scores(scores_of(model.embed(), dataset))]
