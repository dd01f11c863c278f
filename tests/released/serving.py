"""A service reached as its users reach it, by the `stencil` command and HTTP. Nothing here imports the product."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import pyarrow.parquet

from tests.processes import Process, free_port, wait_for

STENCIL = Path(sys.executable).with_name("stencil")
ARCHIVES = Path(__file__).parents[1] / "data"


def environment(**variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("STENCIL_")}
    return inherited | {"OMP_NUM_THREADS": "1", "STENCIL_DEVICE": "cpu", "no_proxy": "127.0.0.1"} | variables


def run_python(code, folder, **variables):
    """What the code prints."""
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=environment(**variables), cwd=folder, text=True)


@contextmanager
def running(folder, *arguments, **variables):
    """A command on `folder/data`, which is killed at the end as a crash would."""
    variables = environment(STENCIL_DATA_DIR=str(folder / "data"), **variables)
    process = Process([STENCIL, *arguments], folder / f"{arguments[0]}.log", env=variables, cwd=folder)
    try:
        yield process
    finally:
        process.kill()


@contextmanager
def serving(folder, command="serve", **variables):
    port = free_port()
    with (
        running(folder, command, "--port", port, **variables) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        api = Api(client)
        process.wait_until(api.is_up)
        yield api


class Api:
    def __init__(self, client):
        self.client = client

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.client.get("/health").is_success
        return False

    def ask(self, method, url, **options):
        """The answer as plain data, whatever its format."""
        reply = self.client.request(method, url, **options)
        assert reply.is_success, f"{method} {url}: {reply.text}"
        export_format = reply.url.params.get("format")
        return _EXPORT_READERS[export_format](reply.content) if export_format else reply.content and reply.json()

    def get(self, url):
        return self.ask("GET", url)

    def ended(self, url):
        """The job, graph or analysis at `url`, once it has ended."""
        return wait_for(lambda: (task := self.get(url))["status"] not in ("queued", "running") and task, seconds=600)

    def succeeded(self, url):
        task = self.ended(url)
        assert task["status"] == "succeeded", task["error"]
        return task

    def vectors(self, job_id, node_type=None):
        rows = self.get(f"/jobs/{job_id}/embeddings?format=jsonl" + (f"&type={node_type}" if node_type else ""))
        return {row["node"]: row["vector"] for row in rows}


def _read_csv(content):
    rows = csv.reader(io.StringIO(content.decode()))
    return [
        [float(cell) if re.fullmatch(r"-?\d+(\.\d+|(\.\d+)?e-\d+)", cell) else cell for cell in row] for row in rows
    ]


_EXPORT_READERS = {
    "jsonl": lambda content: [json.loads(line) for line in content.splitlines()],
    "csv": _read_csv,
    "npz": lambda content: {name: array.tolist() for name, array in np.load(io.BytesIO(content)).items()},
    "parquet": lambda content: pyarrow.parquet.read_table(io.BytesIO(content)).to_pylist(),
}
