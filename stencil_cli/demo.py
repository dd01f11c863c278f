"""`stencil demo`: the whole product in one run, over HTTP."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from stencil_core.graph.example import example_job

_SCORES = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1", "nmi": "NMI", "ari": "ARI"}

console = Console(highlight=False, markup=False)


def run_demo() -> None:
    body = example_job()
    paper = body["graph"]["nodes"]["paper"]["ids"][0]
    console.print("A synthetic graph of papers, authors and venues. Its scores say nothing about real data.")
    with _service() as client:
        job_id = client.post("/jobs", json=body).raise_for_status().json()["id"]
        _follow(client, job_id)

        def ask(path: str) -> Any:
            console.print(f"\nGET {path}", style="bold")
            return client.get(path).raise_for_status().json()

        metrics = ask(f"/jobs/{job_id}/metrics")
        console.print("  ".join(f"{title} {metrics[key]:.1%}" for key, title in _SCORES.items()))
        console.print(f"Metapath weights: {_shares(metrics['metapath_weights'])}")

        answer = ask(f"/embeddings/{paper}")
        start = ", ".join(f"{number:.3f}" for number in answer["vector"][:4])
        console.print(f"{answer['name']}: [{start}, …], {len(answer['vector'])} dimensions")

        table = Table("node", "name", "label", "cosine", box=None, pad_edge=False)
        for other in ask(f"/neighbors/{paper}?k=5")["neighbors"]:
            table.add_row(other["node"], other["name"], other["label"], f"{other['score']:.3f}")
        console.print(table)

        answer = ask(f"/classify/{paper}")
        console.print(f"{_shares(answer['probabilities'])} (its own label is {answer['known_label']})")
    console.print("\nFor your own graph, start `stencil serve` and open http://127.0.0.1:8000/docs")


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{name} {share:.0%}" for name, share in shares.items())


def _follow(client: httpx.Client, job_id: str) -> None:
    with Progress(console=console) as bar, client.stream("GET", f"/jobs/{job_id}/events") as events:
        task = bar.add_task("queued")
        for line in events.iter_lines():
            if line.startswith("data:"):
                job = json.loads(line.removeprefix("data:"))
                progress = job["progress"]
                bar.update(task, description=progress["phase"], completed=progress["step"], total=progress["steps"])
    if job["status"] != "succeeded":
        sys.exit(f"The job ended as {job['status']}: {job['error']}")


@contextmanager
def _service() -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The user's own settings could point at a real database.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("STENCIL_")}
    with (
        tempfile.TemporaryDirectory(prefix="stencil-demo-") as folder,
        (log_path := Path(folder, "log")).open("wb") as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        command = [sys.executable, "-P", "-m", "stencil_cli", "serve", "--port", str(port), "--data-dir", folder]
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            while not _answers(client):
                if server.poll() is not None:
                    sys.exit(f"The service did not start:\n{log_path.read_text()}")
                time.sleep(0.2)
            yield client
        finally:
            server.terminate()
            server.wait()


def _answers(client: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return client.get("/ready").is_success
    return False
