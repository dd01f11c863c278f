"""Which device a task runs on, and in which kind of process. The worker's own process decides, without torch.

A process that is forked after the CUDA driver was opened can never use it, and any library may open it as it is
imported. So work on a GPU runs in a process that is started afresh, and all other work in a fork that sees no GPU.
"""

import logging
from contextlib import AbstractContextManager
from dataclasses import dataclass

from sqlalchemy import select

from stencil_core import ConfigError
from stencil_service.errors import UnavailableError
from stencil_service.processes import Child, ChildDiedError, FreshProcess, bare_child, child, start_fork_server
from stencil_service.scheduler.leases import Lease
from stencil_service.settings import Settings
from stencil_service.store.models import Job, StoredGraph, StoredLabelSet, StoredPredictor, Task
from stencil_service.store.store import Store
from worker.tasks import INDEX, PREDICTOR, TRAIN, TaskKind

logger = logging.getLogger(__name__)

FEWEST_NODES_FOR_GPU = 50_000
"""A smaller type's predictor is ready on the CPU before a fresh process has done its imports."""

_OPENING_SECONDS = 300
_NO_TORCH = "torch or PyTorch Geometric did not load. Install Stencil again."


class GpuUnusableError(UnavailableError):
    """The task cannot use its GPU, and is to run on the CPU instead."""


@dataclass(frozen=True)
class Device:
    name: str = "cpu"
    memory_bytes: int | None = None
    """Of a GPU."""
    gpu_fault: str | None = None
    """Why this is the CPU, where there is a GPU."""

    @property
    def is_gpu(self) -> bool:
        return self.name != "cpu"


class TaskProcesses:
    """Starts each task's process. On a GPU, one always waits for the next job, with its CUDA context open.

    Without `loads_torch` it starts seconds sooner, and uses no GPU. A task that needs torch then imports it itself.
    """

    def __init__(self, settings: Settings, *, loads_torch: bool = True) -> None:
        self._settings = settings
        self._waiting: FreshProcess | None = None
        # A child imports the main script again, which needs `worker.runner.lanes` and `stencil_cli.main`.
        modules = "worker.runner.without_gpu", "worker.runner.lanes", "stencil_cli.main"
        start_fork_server(settings, *modules, "worker.runner.preload" if loads_torch else "worker.runner.child")
        if not loads_torch:
            self.device = Device()
            return
        self.device = self._find_device()
        try:
            with child("worker.runner.child:check_imports") as probe:
                probe.answer()
        except (ChildDiedError, EOFError, ConnectionError):  # the last two, if the fork server itself died
            raise UnavailableError(_NO_TORCH) from None

    def start(self, kind: TaskKind, lease: Lease[Task], *, is_for_gpu: bool) -> AbstractContextManager[Child]:
        call = "worker.runner.child:attempt", self._settings, kind.module, lease
        if kind is INDEX:  # Faiss and torch each bring an OpenMP, and on macOS two in one process crash it
            return bare_child(*call)
        if kind not in (TRAIN, PREDICTOR):
            return child(*call)
        if not is_for_gpu:
            return child(*call, Device())
        if self._waiting is None:
            return child(*call, self.device)
        # A predictor leaves the waiting process to the next job.
        process = self._take_waiting() if kind is TRAIN else _fresh_process(self._settings)
        return process.call(*call, self.device)

    def start_on_cpu(self, kind: TaskKind, lease: Lease[Task], gpu_fault: str) -> AbstractContextManager[Child]:
        return child("worker.runner.child:attempt", self._settings, kind.module, lease, Device(gpu_fault=gpu_fault))

    def _find_device(self) -> Device:
        settings = self._settings
        if settings.device == "cpu" and not settings.fresh_processes:
            return Device()
        process = _fresh_process(settings)
        try:
            device = _opened_device(process)
        except ConfigError as error:
            process.close()
            if settings.device != "auto":
                raise UnavailableError(f"STENCIL_DEVICE cannot be used. {error}") from None
            logger.warning("The GPU cannot be used, so jobs train on the CPU. %s", error)
            return Device(gpu_fault=str(error))
        if device.is_gpu or settings.fresh_processes:
            self._waiting = process
        else:
            process.close()
        return device

    def _take_waiting(self) -> FreshProcess:
        assert self._waiting is not None
        process = self._waiting
        if process.has_failed():  # the card may have been full then
            process.close()
            process = _fresh_process(self._settings)
        self._waiting = _fresh_process(self._settings)
        return process


def wants_gpu(store: Store, kind: TaskKind, task_id: str) -> bool:
    """Whether the task would use its worker's GPU, if there is one."""
    if kind not in (TRAIN, PREDICTOR):
        return False
    with store.database.read() as session:
        if kind is TRAIN:
            config = session.scalar(select(Job.config).where(Job.id == task_id))
            return config is not None and config["device"] != "cpu"
        found = session.execute(
            select(Job.config, StoredGraph.summary, StoredLabelSet.node_type)
            .join(StoredGraph, StoredGraph.id == Job.graph_id)
            .join(StoredLabelSet, StoredLabelSet.job_id == Job.id)
            .join(StoredPredictor, StoredPredictor.label_set_id == StoredLabelSet.id)
            .where(StoredPredictor.id == task_id)
        ).first()
    if found is None:
        return False
    node_count: int = found.summary["nodes"][found.node_type]["count"]
    return found.config["device"] != "cpu" and node_count >= FEWEST_NODES_FOR_GPU


def _fresh_process(settings: Settings) -> FreshProcess:
    return FreshProcess("worker.runner.gpu:open_device", settings)


def _opened_device(process: FreshProcess) -> Device:
    try:
        device: Device = process.preparation(timeout=_OPENING_SECONDS)
    except ChildDiedError as error:
        raise ConfigError(f"Opening the device crashed. {error} The worker's log may have the details.") from None
    except TimeoutError:
        raise ConfigError(f"The device did not answer in {_OPENING_SECONDS} seconds. See if nvidia-smi does.") from None
    return device
