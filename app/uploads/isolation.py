"""Spools an upload to disk and handles it in a child process.

Parsing a large graph takes gigabytes and holds the GIL for seconds, which would stall every query.
"""

import hashlib
import multiprocessing
import multiprocessing.forkserver
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.reduction import DupFd
from tempfile import TemporaryFile
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

import anyio
from fastapi import Depends, Request
from starlette.requests import ClientDisconnect

from app.deps import StoreDep
from app.errors import InvalidError, ServiceError, TooLargeError
from app.logs import configure_logs
from app.memory import be_killed_first, limit_growth
from app.settings import Settings
from app.store.store import Store
from stencil_core import StencilError

P = ParamSpec("P")
T = TypeVar("T")

_LARGE_BYTES = 2**26
_OUT_OF_MEMORY = (
    "Reading the graph took more memory than the server has, or than STENCIL_MAX_PARSE_BYTES allows. "
    "Send a smaller graph, or raise those."
)
_processes = multiprocessing.get_context("forkserver")


@dataclass(frozen=True)
class Upload:
    """A spooled body. Its file has no name, so that no crash can leave it behind."""

    descriptor: int
    digest: str

    def read(self) -> bytes:
        with open(self.descriptor, "rb", closefd=False) as file:
            file.seek(0)
            return file.read()

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (DupFd(self.descriptor), self.digest)


def _received(descriptor: Any, digest: str) -> Upload:
    return Upload(descriptor.detach(), digest)


class Readers:
    """Large uploads take turns, to bound memory; small ones do not wait behind them."""

    def __init__(self) -> None:
        self.small, self.large = anyio.CapacityLimiter(4), anyio.CapacityLimiter(1)
        _processes.set_forkserver_preload(
            ["app.preload", "app.main", "s3fs", "sqlalchemy.dialects.postgresql", "typer"]
        )
        multiprocessing.forkserver.ensure_running()


@dataclass(frozen=True)
class Reader:
    settings: Settings
    upload: Upload
    turn: anyio.CapacityLimiter

    async def run(self, handle: Callable[Concatenate[Store, Upload, P], T], *args: P.args, **_: P.kwargs) -> T:
        """The result of `handle(store, upload, *args)`, called in a process of its own."""
        outcome = await anyio.to_thread.run_sync(self._wait_for_child, handle, args, limiter=self.turn)
        if isinstance(outcome, Exception):
            raise outcome
        result: T = outcome
        return result

    def _wait_for_child(self, handle: Callable[..., Any], args: tuple[Any, ...]) -> Any:
        receiver, sender = _processes.Pipe(duplex=False)
        child = _processes.Process(target=_serve, args=(sender, self.settings, handle, self.upload, args), daemon=True)
        with receiver:
            with sender:
                child.start()
            try:
                return receiver.recv()
            except EOFError:
                child.join()
                if child.exitcode == -signal.SIGKILL:
                    return TooLargeError(_OUT_OF_MEMORY)
                return RuntimeError(f"The process that read the upload ended with code {child.exitcode}.")


def _serve(
    sender: Connection, settings: Settings, handle: Callable[..., Any], upload: Upload, args: tuple[Any, ...]
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    configure_logs()
    be_killed_first()
    try:
        with closing(Store(settings)) as store:
            limit_growth(settings.max_parse_bytes)
            sender.send(handle(store, upload, *args))
    except (ServiceError, StencilError) as error:
        sender.send(error)
    except MemoryError:
        sender.send(TooLargeError(_OUT_OF_MEMORY))


async def _reader(request: Request, store: StoreDep) -> AsyncIterator[Reader]:
    digest = hashlib.sha256()
    with TemporaryFile() as file:

        def keep(piece: bytes) -> None:
            digest.update(piece)
            file.write(piece)
            file.flush()

        try:
            async for piece in request.stream():
                await anyio.to_thread.run_sync(keep, piece)
        except ClientDisconnect:
            raise InvalidError("The upload was cut short. Send it again.") from None
        readers: Readers = request.app.state.readers
        turn = readers.large if file.tell() > _LARGE_BYTES else readers.small
        yield Reader(store.settings, Upload(file.fileno(), digest.hexdigest()), turn)


ReaderDep = Annotated[Reader, Depends(_reader, scope="function")]
