"""Time limits that interrupt whatever the main thread is waiting for."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTimeError(Exception):
    """Not a `TimeoutError`, which an HTTP client would take for its socket's."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    @contextmanager
    def limit(self, seconds: float) -> Iterator[None]:
        """Gives the block so long, or what is left if that is less. So a step that hangs leaves time for the rest."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise OutOfTimeError("It was not begun, since the deadline had passed.")
        cause = "The deadline passed." if left < seconds else f"It took over {seconds:g} seconds."

        def interrupt(*_: object) -> None:
            raise OutOfTimeError(cause)

        earlier = signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, min(seconds, left))
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, earlier)
