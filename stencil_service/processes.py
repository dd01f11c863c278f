"""Runs a function in a child process: one forked from a server that has done its imports, or one started afresh.

So no call waits for an import, and ending a child gives back all its memory. On macOS, a forked child can crash in
the system's libraries, so there every child is started afresh, ahead of its call.
"""

import multiprocessing
import multiprocessing.forkserver
import os
import pickle
import pkgutil
import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from stencil_core import StencilError, system
from stencil_service.errors import ServiceError
from stencil_service.memory import private_bytes
from stencil_service.settings import Settings

_processes = multiprocessing.get_context("forkserver")
_fresh_processes = multiprocessing.get_context("spawn")

_OPEN_FILES = 10_240
"""The most that every macOS allows. Its default is 256, and each upload, mapped file and connection takes one."""


class ChildDiedError(Exception):
    """The child ended without an answer."""


@dataclass(frozen=True)
class Child:
    process: BaseProcess
    _answers: Connection

    @property
    def was_killed(self) -> bool:
        """Which is what Linux does when memory runs out."""
        return self.process.exitcode == -signal.SIGKILL

    def memory_bytes(self) -> int:
        try:
            return private_bytes(psutil.Process(self.process.pid))
        except psutil.NoSuchProcess:
            return 0

    def answer(self) -> Any:
        """Wait for the function's result. A `ServiceError` or `StencilError` that it raised is raised here."""
        try:
            # Unpickled as it streams in, so that other threads get the interpreter's lock between its frames.
            with open(self._answers.fileno(), "rb", closefd=False) as stream:
                outcome = pickle.load(stream)
        except (EOFError, pickle.UnpicklingError):
            self.process.join()
            raise ChildDiedError(f"The child process ended with code {self.process.exitcode}.") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


def start_fork_server(settings: Settings, *modules: str) -> None:
    """Once in a process. It imports `modules` in the background, and the first child waits for that."""
    # Threads that spin while they wait make training many times slower whenever a query takes one of its cores.
    # A short spin still spares most of the wake-ups between one product and the next, which take a quarter of a fit.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    _allow_open_files()
    preloaded = ["stencil_service.preload", *settings.store_modules, *modules]
    if system.IS_MACOS:
        _spare.keep_ready(preloaded)
    else:
        _processes.set_forkserver_preload(preloaded)
        multiprocessing.forkserver.ensure_running()


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if system.IS_MACOS and soft < _OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard), hard))


def child(function: str, *args: object) -> AbstractContextManager[Child]:
    """Call `function(*args)`. The process is gone when the block ends.

    The function is named as `module:name`, so that the parent need not import it.
    """
    return _spare.take().call(function, *args) if system.IS_MACOS else _forked(function, *args)


def bare_child(function: str, *args: object) -> AbstractContextManager[Child]:
    """As `child`, in a new interpreter that has none of the fork server's libraries."""
    return _importing(["stencil_service.preload"]).call(function, *args)


@contextmanager
def _forked(function: str, *args: object) -> Iterator[Child]:
    receiver, sender = _processes.Pipe(duplex=False)
    process = _processes.Process(target=_call, args=(sender, function, *args), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            yield Child(process, receiver)
        finally:
            process.kill()
            process.join()


class FreshProcess:
    """A new interpreter, which calls `prepare(*args)` at once, and then waits for one `call`."""

    def __init__(self, prepare: str, *args: object) -> None:
        self._prepared, prepared = _fresh_processes.Pipe(duplex=False)
        calls, self._calls = _fresh_processes.Pipe(duplex=False)
        self._answers, answers = _fresh_processes.Pipe(duplex=False)
        arguments = prepared, calls, answers, prepare, *args
        self._process = _fresh_processes.Process(target=_prepare_and_call, args=arguments, daemon=True)
        with prepared, calls, answers:
            self._process.start()

    def preparation(self, timeout: float) -> Any:
        """Wait for the result of `prepare`, as `Child.answer` does. It can be read once."""
        if not self._prepared.poll(timeout):
            raise TimeoutError
        return Child(self._process, self._prepared).answer()

    def has_failed(self) -> bool:
        """Whether it has died, or `prepare` has raised an error that nobody has read yet."""
        try:
            self.preparation(timeout=0)
        except TimeoutError:
            return False
        except (ChildDiedError, ServiceError, StencilError):
            return True
        return not self._process.is_alive()

    @contextmanager
    def call(self, function: str, *args: object) -> Iterator[Child]:
        """As `child`. The function is called once `prepare` has ended, however that went."""
        try:
            with suppress(BrokenPipeError):  # it has died, which the caller learns as of any child
                self._calls.send((function, *args))
            yield Child(self._process, self._answers)
        finally:
            self.close()

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        for connection in self._prepared, self._calls, self._answers:
            connection.close()


class _Spare:
    """Stands in for the fork server: a fresh process that has done the imports, replaced whenever it is taken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._modules: list[str] = []
        self._waiting: FreshProcess | None = None

    def keep_ready(self, modules: list[str]) -> None:
        with self._lock:
            self._modules = modules
            self._waiting = self._waiting or _importing(modules)

    def take(self) -> FreshProcess:
        with self._lock:
            taken, self._waiting = self._waiting, _importing(self._modules)
        if taken and taken.has_failed():
            taken.close()
            taken = None
        return taken or _importing(self._modules)


_spare = _Spare()


def _importing(modules: list[str]) -> FreshProcess:
    return FreshProcess(f"{__name__}:_import_all", *modules)


def _import_all(*modules: str) -> None:
    for module in modules:
        import_module(module)


def _call(answer: Connection, function: str, *args: object) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _send_outcome(answer, function, *args)


def _prepare_and_call(prepared: Connection, calls: Connection, answer: Connection, prepare: str, *args: object) -> None:
    _call(prepared, prepare, *args)
    try:
        function, *arguments = calls.recv()
    except EOFError:  # the parent has ended
        return
    _send_outcome(answer, function, *arguments)


def _send_outcome(answer: Connection, function: str, *args: object) -> None:
    try:
        outcome = pkgutil.resolve_name(function)(*args)
    except (ServiceError, StencilError) as error:
        outcome = error
    with open(answer.fileno(), "wb", closefd=False) as stream:
        pickle.dump(outcome, stream, pickle.HIGHEST_PROTOCOL)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
