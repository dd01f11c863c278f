"""Keeps a child process that needs too much memory from harming its parent."""

import resource
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def be_killed_first() -> None:
    """When the machine runs out of memory, Linux should end this process and not the one that started it."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def limit_growth(extra_bytes: int) -> None:
    """Past this much more memory, allocations raise `MemoryError`. Only Linux enforces it."""
    limit = psutil.Process().memory_info().vms + extra_bytes
    soft, hard = resource.getrlimit(resource.RLIMIT_AS)
    if sys.platform == "linux" and (soft == resource.RLIM_INFINITY or limit < soft):
        resource.setrlimit(resource.RLIMIT_AS, (limit, hard))
