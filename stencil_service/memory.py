"""Keeps a child process that needs much memory or time from harming its parent."""

import ctypes
import os
import resource
import signal
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from stencil_core import system
from stencil_core.linalg.scratch import Scratch
from stencil_service.settings import Settings

PARSING_MEND = "Send a smaller graph, or give the server more memory and raise STENCIL_MAX_PARSE_BYTES."

_NICENESS = 15
_HEAD_START_SECONDS = 2.0  # of the processor's time
_MOST_BUDGET_SHARE = 0.5
_WATCH_SECONDS = 0.02
# macOS's `rusage_info_v0` as 64-bit words, and the place of its `ri_phys_footprint`.
_USAGE_VERSION, _USAGE_WORDS, _FOOTPRINT = 0, 12, 9
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_for_jobs(settings: Settings) -> int:
    """The least of the machine's memory, its container's, and the setting."""
    limits = [psutil.virtual_memory().total, *filter(None, [settings.max_job_memory_bytes])]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)


def budget_of(settings: Settings) -> int:
    """What a task's large arrays may take of memory. The rest of them go to its scratch file."""
    return min(settings.memory_budget_bytes, int(_MOST_BUDGET_SHARE * memory_for_jobs(settings)))


def scratch_for(settings: Settings) -> Scratch:
    """On one machine, in the data folder, since the temporary one is often in memory itself."""
    beside_database = settings.data_dir if settings.database_url is None else None
    return Scratch(budget_of(settings), settings.scratch_dir or beside_database)


def private_bytes(process: psutil.Process) -> int:
    """What is resident, less the pages of files, which the system can take back: Linux's `RssAnon`."""
    if system.IS_MACOS:
        return _footprint(process.pid)
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


def _footprint(pid: int) -> int:
    """What Activity Monitor shows, or 0 once the process has ended. psutil's figure counts mapped files."""
    usage = (ctypes.c_uint64 * _USAGE_WORDS)()
    has_failed = _libproc().proc_pid_rusage(pid, _USAGE_VERSION, usage)
    return 0 if has_failed else int(usage[_FOOTPRINT])


@cache
def _libproc() -> ctypes.CDLL:
    return ctypes.CDLL("/usr/lib/libproc.dylib")


def give_way(*, is_awaited: bool = False) -> None:
    """Let queries have the processor first. When memory runs out, Linux should end this process and not its parent.

    Work that `is_awaited` ranks with the queries at first, so that a short one need not share with a long fit.
    """
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    if is_awaited:
        limit = time.process_time() + _HEAD_START_SECONDS
        threading.Thread(target=_lower_priority_past, args=(limit,), daemon=True).start()
    else:
        _lower_priority()


def _lower_priority_past(cpu_seconds: float) -> None:
    while (left := cpu_seconds - time.process_time()) > 0:
        time.sleep(max(left / (os.cpu_count() or 1), _WATCH_SECONDS))
    _lower_priority()


def _lower_priority() -> None:
    # On Linux each thread has a priority of its own, and is named like a process.
    members = [os.getpid()] if system.IS_MACOS else [thread.id for thread in psutil.Process().threads()]
    for member in members:
        with suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, member, max(_NICENESS, os.getpriority(os.PRIO_PROCESS, member)))


def limit_growth(extra_bytes: int) -> None:
    """Past this much more memory, allocations raise `MemoryError`. On macOS, the process is killed soon after."""
    if system.IS_MACOS:  # whose RLIMIT_DATA covers only `sbrk`, which its `malloc` does not use
        limit = _footprint(os.getpid()) + extra_bytes
        threading.Thread(target=_die_past, args=(limit,), daemon=True).start()
        return
    # This limit leaves out the scratch file, which the one on address space would count.
    limit = psutil.Process().memory_info().data + extra_bytes
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if soft == resource.RLIM_INFINITY or limit < soft:
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))


def _die_past(limit: int) -> None:
    """As Linux would end it, so that the parent gives the same reason."""
    while _footprint(os.getpid()) <= limit:
        time.sleep(_WATCH_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)
