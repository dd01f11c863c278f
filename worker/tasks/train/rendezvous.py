"""Brings the workers of one attempt together in a `torch.distributed` group: on Gloo, and on NCCL among GPUs."""

import errno
import logging
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import psutil
import torch
import torch.distributed as dist
from torch.distributed import TCPStore  # type: ignore[attr-defined]

from stencil_service.errors import UnavailableError
from stencil_service.scheduler.gangs import LOST_WORKER, announce_rendezvous, rendezvous_of
from stencil_service.scheduler.leases import Lease
from stencil_service.store.models import Job
from stencil_service.store.store import Store
from worker.runner.outages import through_outages

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.05
_LEASES_TO_MEET = 2
_BOUND_GLOO = "bound_gloo"


@contextmanager
def joined(store: Store, lease: Lease[Job], device: str) -> Iterator[str]:
    """Gives the device to work on, which is the CPU unless every worker has a GPU."""
    if lease.size == 1:
        yield device
        return
    host = _own_address(store)
    patience = timedelta(seconds=_LEASES_TO_MEET * store.settings.lease_seconds)
    interface = _interface_led_by(host)
    if device != "cpu" and interface is None:
        logger.warning("NCCL cannot listen on %s, which is no interface's first address, so the CPU is used", host)
        device = "cpu"
    try:
        meeting = _connect(store, lease, patience) if lease.rank else _listen(store, lease, host, patience)
        meeting.set(f"device{lease.rank}", device)
        on_gpus = all(meeting.get(f"device{rank}").startswith(b"cuda") for rank in range(lease.size))
        # With no timeout of its own, since a step may take long. The runners notice a worker that has gone silent.
        limit = timedelta(seconds=store.settings.max_job_seconds)
        backend = _nccl_on(interface, device) if interface and on_gpus else _gloo_at(host)
        dist.init_process_group(backend, store=meeting, rank=lease.rank, world_size=lease.size, timeout=limit)
    except RuntimeError as error:
        logger.warning("The workers did not meet: %s", error)
        raise UnavailableError(
            "The job's workers could not reach one another. Set STENCIL_WORKER_HOST on each, and let TCP through "
            "between them."
        ) from None
    try:
        yield device if on_gpus else "cpu"
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or "gloo" in str(error).lower():  # which raises no type of its own
            logger.warning("The group broke up: %s", error)
            raise UnavailableError(LOST_WORKER) from None
        raise


def _gloo_at(host: str) -> str:
    """Gives a backend's name. torch's own can be told only an interface, and listens on that one's first address."""

    def create(meeting: TCPStore, rank: int, size: int, timeout: timedelta) -> Any:
        gloo: Any = dist.ProcessGroupGloo
        options = gloo._Options()
        options._devices = [gloo.create_device(hostname=host)]
        options._timeout = timeout
        return gloo(meeting, rank, size, options)

    dist.Backend.register_backend(_BOUND_GLOO, create, devices=["cpu"])
    return _BOUND_GLOO


def _nccl_on(interface: str, device: str) -> str:
    """Gives the backends' names."""
    torch.cuda.set_device(torch.device(device).index or 0)
    os.environ["GLOO_SOCKET_IFNAME"] = interface
    os.environ["NCCL_SOCKET_IFNAME"] = f"={interface}"  # or eth1 would also match eth10
    return "cpu:gloo,cuda:nccl"


def _listen(store: Store, lease: Lease[Job], host: str, patience: timedelta) -> TCPStore:
    """On a socket of ours, since the store's own would listen on every interface."""
    try:
        listener = socket.create_server((host, store.settings.worker_port))
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        listener = socket.create_server((host, 0))  # another worker on this host is leading a job
    port = listener.getsockname()[1]
    meeting = TCPStore(
        host, port, lease.size, True, patience, wait_for_workers=False, master_listen_fd=listener.detach()
    )
    through_outages(store, lambda: announce_rendezvous(store, lease, f"{host}:{port}"))
    return meeting


def _connect(store: Store, lease: Lease[Job], patience: timedelta) -> TCPStore:
    while not (address := through_outages(store, lambda: rendezvous_of(store, lease))):
        time.sleep(_POLL_SECONDS)
    host, _, port = address.rpartition(":")
    return TCPStore(host, int(port), lease.size, False, patience)


def _own_address(store: Store) -> str:
    name = store.settings.worker_host
    try:
        host = socket.gethostbyname(socket.gethostname() if name == "hostname" else name)
    except OSError:
        raise UnavailableError("STENCIL_WORKER_HOST has no IPv4 address. Give this worker's own.") from None
    if not any(host in addresses for addresses in _addresses_by_interface().values()):
        raise UnavailableError("STENCIL_WORKER_HOST is the address of none of this worker's interfaces. Give its own.")
    return host


def _interface_led_by(host: str) -> str | None:
    return next((name for name, addresses in _addresses_by_interface().items() if addresses[:1] == [host]), None)


def _addresses_by_interface() -> dict[str, list[str]]:
    return {
        name: [one.address for one in addresses if one.family == socket.AF_INET]
        for name, addresses in psutil.net_if_addrs().items()
    }
