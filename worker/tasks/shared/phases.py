"""The time and the peak memory of each phase of an attempt."""

import threading
import time
from typing import Any

import psutil

from stencil_core.linalg import scratch
from stencil_service.memory import private_bytes

_SAMPLE_SECONDS = 0.05


class Phases:
    """For a process that makes one attempt and ends, since its thread is never stopped."""

    def __init__(self, first: str) -> None:
        self.current = first
        self._started = time.monotonic()
        self._process = psutil.Process()
        self._seconds: dict[str, float] = {}
        self._memory: dict[str, int] = {}
        threading.Thread(target=self._watch, daemon=True).start()

    def begin(self, phase: str) -> None:
        self._sample()
        now = time.monotonic()
        self._seconds[self.current] = self._seconds.get(self.current, 0) + now - self._started
        self.current = phase
        self._started = now

    def metrics(self) -> dict[str, Any]:
        self.begin(self.current)
        return {
            "seconds": sum(self._seconds.values()),
            "phase_seconds": dict(self._seconds),
            "phase_memory_bytes": dict(self._memory),
            "peak_memory_bytes": max(self._memory.values()),
            "scratch_disk_bytes": scratch.disk_bytes(),
        }

    def _watch(self) -> None:
        while True:
            time.sleep(_SAMPLE_SECONDS)
            self._sample()

    def _sample(self) -> None:
        phase = self.current
        self._memory[phase] = max(self._memory.get(phase, 0), private_bytes(self._process))
