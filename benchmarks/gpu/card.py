"""What `nvidia-smi` says of the machine's cards."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

_PROGRAM = "nvidia-smi"
_FORMAT = "--format=csv,noheader,nounits"
_SAMPLE_MILLISECONDS = 100
_SAMPLE = re.compile(r"(\d+), *(\d+)")
_NO_CARD = "No devices were found"


def card_names() -> list[str]:
    """The driver is asked, and not torch, since a torch that cannot see the card is one of the faults to find."""
    if shutil.which(_PROGRAM) is None:
        return [f"{device} (there is no {_PROGRAM})" for device in sorted(Path("/dev").glob("nvidia[0-9]*"))]
    asked = subprocess.run([_PROGRAM, "--query-gpu=name", _FORMAT], capture_output=True, text=True, check=False)
    said = (asked.stdout + asked.stderr).strip()
    if _NO_CARD in said:
        return []
    if asked.returncode != 0:
        raise RuntimeError(f"{_PROGRAM} ended with code {asked.returncode}: {said}")
    return asked.stdout.strip().splitlines()


class _Sample(NamedTuple):
    moment: float
    card: str
    percent: int


class BusyWatch:
    """Samples `utilization.gpu`: the share of the driver's last period, of 1/6 s to 1 s, in which a kernel ran."""

    def __init__(self) -> None:
        self._samples: list[_Sample] = []

    def share(self, start: float, end: float) -> float | None:
        """Of the busiest card, between two readings of `time.monotonic`. None if no sample fell between them."""
        percents = defaultdict(list)
        for sample in self._samples.copy():
            if start <= sample.moment <= end:
                percents[sample.card].append(sample.percent)
        if not percents:
            return None
        return max(map(fmean, percents.values())) / 100

    @contextmanager
    def sampling(self) -> Iterator[None]:
        if shutil.which(_PROGRAM) is None:
            yield
            return
        # Into a pipe, a program may hold its lines back. Into a terminal, each arrives when it is measured.
        ours, theirs = os.openpty()
        command = [_PROGRAM, "--query-gpu=index,utilization.gpu", _FORMAT, "-lms", str(_SAMPLE_MILLISECONDS)]
        sampler = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=subprocess.DEVNULL)
        os.close(theirs)
        threading.Thread(target=self._read, args=[ours], daemon=True).start()
        try:
            yield
        finally:
            sampler.kill()
            sampler.wait()

    def _read(self, terminal: int) -> None:
        # A terminal whose writer has gone ends with an error.
        with suppress(OSError), os.fdopen(terminal) as lines:
            for line in lines:
                found = _SAMPLE.fullmatch(line.strip())
                if found:  # a card that is split by MIG says "[N/A]"
                    self._samples.append(_Sample(time.monotonic(), found[1], int(found[2])))
