"""With this folder on PYTHONPATH, every Python process on Linux meets the ways in which macOS differs.

What macOS lacks is removed, what it refuses raises, and what would crash there ends the process.
"""

import ctypes
import errno
import mmap
import os
import resource
import sys
import types
from pathlib import Path

CRASHED = 70
OPENMP_BRINGERS = {"torch", "faiss", "lightgbm"}
MISSING_PATHS = "/proc/self/fd", "/proc/self/oom", "/sys/fs/cgroup", "/dev/fd"

sys.modules["stencil_core.system"] = types.SimpleNamespace(IS_MACOS=True)
del os.O_TMPFILE, os.posix_fallocate, os.posix_fadvise, mmap.MADV_REMOVE, mmap.MADV_HUGEPAGE

if "STARTED_AS_MACOS" not in os.environ:  # children inherit what their parent has made of it
    os.environ["STARTED_AS_MACOS"] = "1"
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def audit(event, arguments):
    if event in ("open", "os.link") and str(arguments[0]).startswith(MISSING_PATHS):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])
    if event == "os.fork":
        crash("a forked child")
    if event == "import" and arguments[0] in OPENMP_BRINGERS and (OPENMP_BRINGERS - {arguments[0]}) & set(sys.modules):
        crash(f"a second OpenMP, from {arguments[0]}")
    if event == "resource.setrlimit" and arguments[0] == resource.RLIMIT_DATA:
        crash("a limit that has no effect")
    if event == "os.killpg" and status_of(arguments[0]).get("State", "").startswith("Z"):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))


def crash(cause):
    print(f"macOS would not bear {cause}", file=sys.stderr, flush=True)
    os._exit(CRASHED)


def status_of(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def proc_pid_rusage(pid, version, usage):
    """`rusage_info_v0`, in <sys/resource.h>, is 16 bytes and ten 64-bit numbers. The eighth is the footprint."""
    assert (version, ctypes.sizeof(usage)) == (0, 96)
    status = status_of(pid)
    if "RssAnon" not in status:
        return -1
    ctypes.c_uint64.from_buffer(usage, 16 + 7 * 8).value = int(status["RssAnon"].split()[0]) * 1024
    return 0


class Library(ctypes.CDLL):
    def __init__(self, name, *arguments, **options):
        is_libproc = name == "/usr/lib/libproc.dylib"
        super().__init__(None if is_libproc else name, *arguments, **options)
        if is_libproc:
            self.proc_pid_rusage = proc_pid_rusage


ctypes.CDLL = Library
sys.addaudithook(audit)
