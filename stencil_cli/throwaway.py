"""A `stencil serve` of its own, on a free port and in a temporary folder."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

_SECONDS_TO_STOP = 15


class Throwaway(NamedTuple):
    url: str
    pid: int
    folder: Path


@contextmanager
def throwaway_service(**settings: str) -> Iterator[Throwaway]:
    """`settings` are environment variables. It is gone, with all that it stored, when the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The user's other settings could point at a real database.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("STENCIL_") or _is_safe(name)
    }
    with tempfile.TemporaryDirectory(prefix="stencil-") as folder, (log_path := Path(folder, "log")).open("wb") as log:
        command = [sys.executable, "-P", "-m", "stencil_cli", "serve", "--port", str(port), "--data-dir", folder]
        server = subprocess.Popen(command, env=environment | settings, stdout=log, stderr=log)
        try:
            while not ("The worker is ready" in log_path.read_text() and _answers(port)):
                if server.poll() is not None:
                    sys.exit(f"The service did not start:\n{log_path.read_text()}")
                time.sleep(0.1)
            yield Throwaway(f"http://127.0.0.1:{port}", server.pid, Path(folder))
        finally:
            _stop(server)


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    try:
        server.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        server.kill()  # its worker ends with it
        server.wait()


def _is_safe(name: str) -> bool:
    return name == "STENCIL_DEVICE" or name.startswith("STENCIL_MAX_")


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
