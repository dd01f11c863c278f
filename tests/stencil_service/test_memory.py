import os
import threading

from stencil_service import memory
from tests.processes import wait_for
from worker.tasks import INDEX, KINDS, PREDICTOR, TRAIN


def test_awaited_work_gives_way_only_later_and_then_in_all_its_threads(monkeypatch, tmp_path):
    lowered_by = {}

    def lower(_kind, member, _niceness):  # in place of the real call, which could not be undone
        lowered_by[member] = threading.get_native_id()

    monkeypatch.setattr(os, "setpriority", lower)
    monkeypatch.setattr(memory, "Path", lambda _: tmp_path / "oom_score_adj")
    monkeypatch.setattr(memory, "_HEAD_START_SECONDS", 0)
    memory.give_way(is_awaited=True)
    timer = wait_for(lambda: lowered_by.get(os.getpid()))
    assert timer != threading.get_native_id()
    wait_for(lambda: timer not in {thread.native_id for thread in threading.enumerate()})
    assert timer in lowered_by or memory.system.IS_MACOS
    memory.give_way()
    assert lowered_by[os.getpid()] == threading.get_native_id()


def test_a_change_goes_before_the_work_that_follows_a_job():
    assert KINDS["worker.tasks.extend.task"].is_awaited
    assert not any(kind.is_awaited for kind in (TRAIN, PREDICTOR, INDEX))
