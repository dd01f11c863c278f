"""A large generated graph: uploaded, trained and stored."""

from functools import partial

from benchmarks.generated import planted
from benchmarks.service import running_service
from benchmarks.timing import report
from benchmarks.timing.graph_files import GraphFile, saved
from benchmarks.timing.jobs import TimedJob, setting, upload_and_train
from benchmarks.timing.plan import Plan

PRESETS = ("fast", "default")


def run(plan: Plan) -> str:
    columns = []
    with saved(partial(planted, plan.nodes)) as file:
        size = file.path.stat().st_size
        for preset in PRESETS:
            report.note(f"million: {preset}")
            with running_service(plan.database_url) as service:
                columns.append(_figures(upload_and_train(service, file, preset=preset), file))
    # The last preset trains, so it has every row.
    rows = [[label, *(column.get(label, report.DASH) for column in columns)] for label in columns[-1]]
    return report.section(
        f"{plan.nodes:,} nodes",
        f"{setting(plan)}. A generated graph with {file.edges:,} edges, in a file of {report.gigabytes(size)} GB. "
        "The service's memory is the sampled sum over its processes, without a database server.",
        report.table(["", *(f"`{preset}`" for preset in PRESETS)], rows),
    )


def _figures(job: TimedJob, file: GraphFile) -> dict[str, str]:
    phases = job.metrics["phase_seconds"]
    assert file.raw_micro_f1 is not None
    return {
        "Seconds, upload to `succeeded`": report.seconds(job.seconds),
        "… uploading, checking and waiting": report.seconds(job.seconds - sum(phases.values())),
        **{f"… {phase}": report.seconds(seconds) for phase, seconds in phases.items()},
        "Steps": str(len(job.metrics["loss"])),
        "Peak GB, the job": report.gigabytes(job.metrics["peak_memory_bytes"]),
        "Peak GB, the whole service": report.gigabytes(job.service_memory),
        report.SCORES: report.scores(job.metrics),
        "Micro-F1 of the raw features": f"{100 * file.raw_micro_f1:.1f}",
    }
