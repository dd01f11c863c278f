"""What Windows lacks, emulated on Linux."""

import subprocess
import sys

import pytest

from stencil_cli.main import cli

# Modules and calls of POSIX are gone, text needs its encoding, and a file that is open cannot be renamed or removed.
CLIENT = """
import os, sys
from pathlib import Path

sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios", "pwd", "grp", "uvloop"]))
for name in "fork", "register_at_fork", "killpg", "pread", "preadv", "getuid", "nice", "O_TMPFILE", "statvfs":
    delattr(os, name)

def audit(event, arguments):
    if event in ("os.rename", "os.remove") and Path(arguments[0]).parent == Path(sys.argv[1]):
        held = [os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")]
        assert str(arguments[0]) not in held

sys.addaudithook(audit)

import stencil_cli.main  # which must get as far as its message
from types import SimpleNamespace
from stencil_client import Tables
from stencil_client.exports import save_export

folder = Path(sys.argv[1])
(folder / "café.csv").write_bytes(b"a,b\\r\\n1,2\\r\\n")
mapping = {"tables": [{"file": "data\\\\café.csv", "source": "a", "target": "b"}]}
with Tables(mapping, {"café.csv": folder / "café.csv"}).form() as parts:
    assert parts[1][1][1].read() == b"a,b\\r\\n1,2\\r\\n"
service = SimpleNamespace(download=lambda route, file: file.write(b"node"))
assert save_export(service, "/export", folder / "café.csv", {}).read_bytes() == b"node"
"""


@pytest.mark.parametrize("arguments", [[], ["--help"], ["train", "shop.yaml"]])
def test_the_command_says_to_use_wsl(monkeypatch, arguments):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        with pytest.raises(SystemExit, match="Run it in WSL"):
            cli(arguments)


def test_the_client_needs_nothing_of_posix(tmp_path):
    options = "-X", "warn_default_encoding", "-W", "error::EncodingWarning"
    ended = subprocess.run([sys.executable, *options, "-c", CLIENT, tmp_path], capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr
