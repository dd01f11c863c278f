"""`stencil demo`: the whole product in one run, over HTTP."""

import json
import sys
from typing import Any

import httpx
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from stencil_cli.throwaway import throwaway_service
from stencil_core.graph.example import example_job

_SCORES = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1", "nmi": "NMI", "ari": "ARI"}

console = Console(highlight=False, markup=False)


def run_demo() -> None:
    body = example_job()
    paper = body["graph"]["nodes"]["paper"]["ids"][0]
    console.print("A synthetic graph of papers, authors and venues. Its scores say nothing about real data.")
    with throwaway_service() as service, httpx.Client(base_url=service.url, timeout=120, trust_env=False) as client:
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
