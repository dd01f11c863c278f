import socket
from types import SimpleNamespace

import psutil
import pytest
import torch
import torch.distributed as dist

from worker.tasks.train import rendezvous

SECOND_ADDRESS = "127.0.0.2"


def listening():
    return {one.laddr for one in psutil.Process().net_connections("tcp") if one.status == psutil.CONN_LISTEN}


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_workers_listen_only_on_the_given_address(monkeypatch, device):
    """Linux's loopback answers at both addresses, though it lists only the first."""
    addresses = [SimpleNamespace(family=socket.AF_INET, address=one) for one in ("127.0.0.1", SECOND_ADDRESS)]
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: {"lo": addresses})
    monkeypatch.setattr(rendezvous, "through_outages", lambda *_: None)
    # The leader of two, in a group that waits for no other.
    join = dist.init_process_group
    monkeypatch.setattr(dist, "init_process_group", lambda *given, **named: join(*given, **named | {"world_size": 1}))
    listen = rendezvous._listen

    def listen_with_helper(*arguments):
        meeting = listen(*arguments)
        meeting.set("device1", device)
        return meeting

    monkeypatch.setattr(rendezvous, "_listen", listen_with_helper)
    settings = SimpleNamespace(worker_host=SECOND_ADDRESS, worker_port=0, lease_seconds=10, max_job_seconds=60)
    before = listening()
    with rendezvous.joined(SimpleNamespace(settings=settings), SimpleNamespace(rank=0, size=2), device) as used:
        try:
            dist.all_reduce(torch.ones(1))
            opened = listening() - before
        finally:
            dist.destroy_process_group()
    assert used == "cpu"
    assert len(opened) >= 2
    assert {address.ip for address in opened} == {SECOND_ADDRESS}
