"""Waits for a job or a graph, with a progress bar on a terminal or in a notebook."""

import time
from collections.abc import Callable
from typing import Any

from stencil_client.errors import JobFailedError

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 1.0


def wait_for(kind: str, read: Callable[[], dict[str, Any]], *, progress: bool, timeout: float | None) -> dict[str, Any]:
    """Polls, since that outlasts a restart of the service and any proxy's patience."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console, started = Console(stderr=True), time.monotonic()
    is_shown = progress and (console.is_terminal or console.is_jupyter)
    columns = TimeElapsedColumn(), BarColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=console, transient=True, disable=not is_shown) as bar:
        row = bar.add_task("", total=None)
        while (task := read())["status"] in ("queued", "running"):
            state = task.get("progress", {"phase": "reading"})
            bar.update(row, description=_describe(state), completed=state.get("step"), total=state.get("steps") or None)
            waited = time.monotonic() - started
            if timeout is not None and waited >= timeout:
                raise TimeoutError(f"{kind} {task['id']} is still {task['status']} after {timeout:g} s. It goes on.")
            time.sleep(min(_SHORTEST_PAUSE + waited / 50, _LONGEST_PAUSE))
    if task["status"] == "cancelled":
        raise JobFailedError(f"{kind} {task['id']} was cancelled.")
    if task["status"] != "succeeded":
        raise JobFailedError(f"{kind} {task['id']} failed. {task['error']}")
    return task


def _describe(state: dict[str, Any]) -> str:
    if state.get("waiting_for"):
        return f"waiting for {state['waiting_for']}"
    if state["phase"] == "training" and state["loss"] is not None:
        left = "" if state["seconds_left"] is None else f", at most {state['seconds_left']:.0f} s left"
        return f"training: step {state['step']}, loss {state['loss']:.3f}{left}"
    if state["phase"] in ("factorising", "ranking") and state["steps"]:
        return f"{state['phase']}: step {state['step']:,} of {state['steps']:,}"
    return str(state["phase"])
