"""Calls functions in one other process, which is started on first use and lives as long as this one.

It is a plain subprocess, since `multiprocessing` would import the caller's main script again, with all its libraries.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from stencil_core.errors import StencilError

T = TypeVar("T")

_PARENT_CHECK_SECONDS = 1


class HelperProcess:
    def __init__(self) -> None:
        self._forget()
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, function: Callable[..., T], *args: object) -> T:
        """The result of `function(*args)`, or its error. Calls take turns."""
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self._process = _start()
            outcome = _ask(self._process, function, args)
        if isinstance(outcome, Exception):
            raise outcome
        result: T = outcome
        return result


def _start() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({os.getpid()})"],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the caller to act on
    )


def _ask(process: subprocess.Popen[bytes], function: Callable[..., Any], args: tuple[object, ...]) -> Any:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        pickle.dump((function, args), process.stdin, pickle.HIGHEST_PROTOCOL)
        process.stdin.flush()
        return pickle.load(process.stdout)
    except BaseException as error:
        process.kill()  # or the next call would get this one's answer
        code = process.wait()
        if isinstance(error, EOFError | BrokenPipeError):
            raise StencilError(f"A helper process ended with code {code}. It may have run out of memory.") from None
        raise


def serve(parent: int) -> None:
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for an answer
    with suppress(EOFError, BrokenPipeError):
        while True:
            function, args = pickle.load(sys.stdin.buffer)
            try:
                outcome = function(*args)
            except Exception as error:
                outcome = error
            pickle.dump(outcome, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()


def _end_with(parent: int) -> None:
    """Even in the middle of a call."""
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_SECONDS)
    os._exit(1)
